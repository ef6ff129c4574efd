"""One source: what it raised and measured lately, and what is expected of it."""

from datetime import datetime

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.console.drawing import extremes
from stream_app.console.plant import Scene
from stream_app.console.query import Query
from stream_app.console.views import plant
from stream_app.errors import InputError, shorten
from stream_app.records.batch import AlarmBatch, Signal, is_signal
from stream_app.records.durations import parse_duration
from stream_app.records.floods import Flood
from stream_app.records.health import Health
from stream_app.records.messages import Anomaly, Outcome, Prediction
from stream_app.records.readings import ReadingBatch
from stream_app.records.times import from_datetime, to_datetime

SPANS = ("10m", "1h", "6h", "1d", "7d", "30d", "365d")
MOST_ALARMS, MOST_SENSORS, MOST_POINTS = 1000, 50, 400
_MOST_READINGS = 200_000
_ACTIONS = (Signal.REPLACED, Signal.INSPECTED, Signal.OUT_OF_SERVICE, Signal.IN_SERVICE)


class UnknownSource(InputError):
    pass


class Raised(msgspec.Struct):
    time: datetime
    alarm: str


class Action(msgspec.Struct):
    time: datetime
    action: str


class Sensor(msgspec.Struct):
    name: str
    times: list[float]  # epoch seconds
    values: list[float]


class Source(msgspec.Struct):
    source: str
    area: str | None
    start: datetime
    now: datetime
    span: str
    predictions: list[Prediction]
    outcomes: list[Outcome]
    anomalies: list[Anomaly]
    floods: list[Flood]
    health: Health | None
    alarm_count: int
    alarms: list[Raised]  # the latest first
    maintenance: list[Action]
    sensor_count: int
    sensors: list[Sensor]


def source(scene: Scene, query: Query, readings: ReadingBatch | None) -> Source:
    if not (name := query.source):
        raise InputError("Name the source: ?source=NAME.")
    now, own = from_datetime(scene.now), Query(source=name, distinct=query.distinct, limit=query.limit)
    parts = [_rows_of(name, batch) for batch in scene.alarms if name in batch.source_names]
    area = next((part.areas()[0] for part in parts if part.areas()[0]), None)
    log = AlarmBatch.join(parts).in_time_order()
    is_alarm = ~log.rows_where(is_signal)
    measured = _readings_of(name, readings, now)
    predictions, outcomes = plant.predictions(scene, own).items, plant.outcomes(scene, own).items
    anomalies, health = plant.anomalies(scene, own).items, scene.board.health.get(name)
    if not (parts or measured is not None or predictions or outcomes or anomalies or health):
        raise UnknownSource(f"Nothing recent is known of a source {shorten(name)}.")

    span = query.span or _fitting_span(scene, log.time[is_alarm][-5:], *([measured.time[-30:]] if measured else []))
    start = now - parse_duration(span)
    alarms, maintenance = (log.take(rows & (log.time >= start)) for rows in (is_alarm, log.rows_of(*_ACTIONS)))
    actions = [Action(time, signal.lstrip("\0")) for time, signal in _latest(maintenance)]
    suspects = [part.sensor for anomaly in anomalies[:1] for part in anomaly.sensors] + (
        health.sensors if health else []
    )
    count, sensors = _sensors(measured.take(measured.time >= start), suspects) if measured else (0, [])
    floods = plant.floods(scene, Query(source=area or name, limit=query.limit)).items
    return Source(
        name, area, to_datetime(start), scene.now, span, predictions, outcomes, anomalies, floods, health,
        len(alarms), [Raised(*row) for row in _latest(alarms)], actions, count, sensors,
    )  # fmt: skip


def _rows_of(name: str, batch: AlarmBatch) -> AlarmBatch:
    code = batch.source_names.index(name)
    rows = batch.take(np.flatnonzero(batch.source == code))
    return AlarmBatch(
        rows.time, np.zeros_like(rows.source), rows.alarm, [name], rows.alarm_names, [batch.areas()[code]]
    )


def _readings_of(name: str, readings: ReadingBatch | None, now: int) -> ReadingBatch | None:
    if readings is None or name not in readings.source_names:
        return None
    rows = np.flatnonzero((readings.source == readings.source_names.index(name)) & (readings.time <= now))
    return readings.take(rows[np.argsort(readings.time[rows], kind="stable")][-_MOST_READINGS:])


def _latest(log: AlarmBatch) -> list[tuple[datetime, str]]:
    rows = zip(log.time[::-1][:MOST_ALARMS].tolist(), log.alarm[::-1][:MOST_ALARMS].tolist(), strict=True)
    return [(to_datetime(time), log.alarm_names[alarm]) for time, alarm in rows]


def _fitting_span(scene: Scene, *shown: Array) -> str:
    """The shortest that holds some windows and these times."""
    model, now = scene.catalogue.model, from_datetime(scene.now)
    needed = max([12 * model.window if model else 0, *(now - int(times[0]) for times in shown if len(times))])
    return next((span for span in SPANS if parse_duration(span) >= needed), SPANS[-1])


def _sensors(readings: ReadingBatch, suspects: list[str]) -> tuple[int, list[Sensor]]:
    """How many there are, and the first few: those that an anomaly or the health points at, then by name."""
    values = readings.values.compact()
    times = np.repeat(readings.time, np.diff(values.starts))
    rank = {name: place for place, name in enumerate(dict.fromkeys(suspects))}
    channels = sorted(enumerate(values.channel_names), key=lambda pair: (rank.get(pair[1], len(rank)), pair[1]))
    sensors = []
    for channel, name in channels[:MOST_SENSORS]:
        cells = np.flatnonzero(values.channel == channel)
        cells = cells[extremes(values.value[cells], MOST_POINTS)]
        sensors.append(Sensor(name, (times[cells] / 1e6).tolist(), values.value[cells].tolist()))
    return len(channels), sensors
