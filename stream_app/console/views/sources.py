"""Every source in a line, those that need attention first."""

import re
from functools import lru_cache

import msgspec

from stream_app.console.plant import Scene
from stream_app.console.query import Listing, Query
from stream_app.records.health import Health
from stream_app.records.messages import Anomaly, Prediction


class SourceRow(msgspec.Struct):
    source: str
    area: str | None
    predictions: int
    prediction: Prediction | None  # the likeliest, of a new alarm if there is one
    anomaly: Anomaly | None
    flood: bool
    health: Health | None


def sources(scene: Scene, query: Query) -> Listing[SourceRow]:
    board = scene.board
    predicted: dict[str, list[Prediction]] = {}
    for prediction in board.open.values():
        predicted.setdefault(prediction.source, []).append(prediction)
    anomalies = {anomaly.source: anomaly for anomaly in board.open_anomalies.values()}
    flooded = {flood.source for flood in board.open_floods.values()}
    known = areas(scene)

    urgency = dict.fromkeys(known, 0.0)
    for prediction in board.open.values():
        weight = prediction.probability + (not prediction.repeat)
        urgency[prediction.source] = max(urgency[prediction.source], weight)
    for source in anomalies:
        urgency[source] += 2
    for source, health in board.health.items():
        urgency[source] += 4 * health.low_life

    names = [name for name, area in known.items() if query.finds(name, area)] if query.search else list(known)
    names.sort(key=_as_people_count)
    names.sort(key=urgency.__getitem__, reverse=True)
    page = query.page_of(names)
    rows = [
        SourceRow(
            name,
            known[name] or None,
            len(predicted.get(name, ())),
            max(predicted.get(name, ()), key=lambda p: (not p.repeat, p.probability), default=None),
            anomalies.get(name),
            (known[name] or name) in flooded,
            board.health.get(name),
        )
        for name in page.items
    ]
    return Listing(page.total, page.offset, rows)


def areas(scene: Scene) -> dict[str, str]:
    """Of every source that is known; empty where it has none."""
    board = scene.board
    known = dict.fromkeys(scene.other_sources, "") | dict.fromkeys(board.health, "")
    for messages in (board.open.values(), board.open_anomalies.values(), board.past_anomalies):
        known |= {message.source: "" for message in messages}
    for batch in scene.alarms:
        known.update(zip(batch.source_names, batch.areas(), strict=True))
    return known


@lru_cache(maxsize=1 << 16)
def _as_people_count(name: str) -> str:
    """pump-2 before pump-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold())
