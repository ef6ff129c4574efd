"""Every source in a line, those that need attention first."""

import re
from functools import lru_cache

import msgspec
import numpy as np

from stream_app.console.plant import Scene
from stream_app.console.query import Listing, Query
from stream_app.console.views.source import Raised
from stream_app.records.batch import is_signal
from stream_app.records.health import Health
from stream_app.records.messages import Anomaly, Prediction
from stream_app.records.times import to_datetime

_SEARCHED_ALARMS = 1_000_000


class SourceRow(msgspec.Struct):
    source: str
    area: str | None
    predictions: int
    prediction: Prediction | None  # the likeliest, of a new alarm if there is one
    anomaly: Anomaly | None
    flood: bool
    health: Health | None
    last_alarm: Raised | None


def sources(scene: Scene, query: Query) -> Listing[SourceRow]:
    board = scene.board
    predicted: dict[str, list[Prediction]] = {}
    for prediction in board.open.values():
        predicted.setdefault(prediction.source, []).append(prediction)
    anomalies = {anomaly.source: anomaly for anomaly in board.open_anomalies.values()}
    flooded = {flood.source for flood in board.open_floods.values()}
    known = _areas(scene)

    urgency = dict.fromkeys(known, 0.0)
    for prediction in board.open.values():
        weight = prediction.probability + (not prediction.repeat)
        urgency[prediction.source] = max(urgency[prediction.source], weight)
    for source in anomalies:
        urgency[source] += 2
    for source, area in known.items() if flooded else ():
        urgency[source] += 2 * ((area or source) in flooded)
    for source, health in board.health.items():
        urgency[source] += 4 * health.low_life

    names = [name for name, area in known.items() if query.finds(name, area)] if query.search else list(known)
    names.sort(key=_as_people_count)
    names.sort(key=urgency.__getitem__, reverse=True)
    page = query.page_of(names)
    raised = _last_alarms(scene, set(page.items))
    rows = [
        SourceRow(
            name,
            known[name] or None,
            len(predicted.get(name, ())),
            max(predicted.get(name, ()), key=lambda p: (not p.repeat, p.probability), default=None),
            anomalies.get(name),
            (known[name] or name) in flooded,
            board.health.get(name),
            raised.get(name),
        )
        for name in page.items
    ]
    return Listing(page.total, page.offset, rows)


def _areas(scene: Scene) -> dict[str, str]:
    """Of every source that is known; empty where it has none."""
    board = scene.board
    known = dict.fromkeys(board.health, "")
    for messages in (board.open.values(), board.open_anomalies.values(), board.past_anomalies):
        known |= {message.source: "" for message in messages}
    for batch in scene.alarms:
        known.update(zip(batch.source_names, batch.areas(), strict=True))
    return known


def _last_alarms(scene: Scene, names: set[str]) -> dict[str, Raised]:
    latest = {}
    for whole in scene.alarms:
        batch = whole.take(slice(-_SEARCHED_ALARMS, None))
        batch = batch.take(np.flatnonzero(np.array([name in names for name in batch.source_names], bool)[batch.source]))
        batch = batch.take(~batch.rows_where(is_signal)).take(slice(None, None, -1))
        for source, row in zip(*np.unique(batch.source, return_index=True), strict=True):
            latest[batch.source_names[source]] = Raised(
                to_datetime(batch.time[row]), batch.alarm_names[batch.alarm[row]]
            )
    return latest


@lru_cache(maxsize=1 << 16)
def _as_people_count(name: str) -> str:
    """pump-2 before pump-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold())
