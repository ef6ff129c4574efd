"""A recorded log into the input topics, as the plant would have sent it."""

import math
import time
from collections.abc import Iterator
from datetime import UTC

import msgspec
import numpy as np
from confluent_kafka import KafkaError, KafkaException, Message

from stream_app.compiled import Array
from stream_app.errors import InputError
from stream_app.kafka.clients import Clients, Record, produce
from stream_app.kafka.history import history_records
from stream_app.kafka.settings import Role
from stream_app.kafka.topics import INPUTS, ensure_topics
from stream_app.progress import Progress
from stream_app.records.batch import AlarmBatch, Signal, is_signal
from stream_app.records.durations import SECOND
from stream_app.records.maintenance import ACTION_OF
from stream_app.records.names import encode
from stream_app.records.states import is_return_to_normal
from stream_app.records.times import to_datetime

_CHUNK = 20_000


def input_messages(batch: AlarmBatch, **more: object) -> Iterator[bytes]:
    areas, values = batch.areas(), batch.values
    if values is not None:
        starts, cycles, numbers = values.starts.tolist(), values.cycle.tolist(), values.value.tolist()
        channels = list(map(values.channel_names.__getitem__, values.channel.tolist()))
    columns = (column.tolist() for column in (batch.time.astype("datetime64[us]"), batch.source, batch.alarm))
    for row, (moment, source, alarm) in enumerate(zip(*columns, strict=True)):
        name = batch.alarm_names[alarm]
        fields = {"time": moment.replace(tzinfo=UTC), "source": batch.source_names[source]}
        if name == Signal.READING:
            cells = slice(starts[row], starts[row + 1])
            fields["values"] = dict(zip(channels[cells], numbers[cells], strict=True))
            fields |= {} if math.isnan(cycles[row]) else {"cycle": cycles[row]}
        else:
            fields |= _content(name)
        yield msgspec.json.encode(fields | ({"area": areas[source]} if areas[source] else {}) | more)


def role_of(alarm: str) -> Role:
    """The topic of an alarm or signal."""
    return "readings" if alarm == Signal.READING else "maintenance" if alarm in ACTION_OF else "alarms"


def _content(alarm: str) -> dict[str, str]:
    if is_signal(alarm):
        return {"action": ACTION_OF.get(alarm, "")}
    return {"alarm": alarm} | ({"state": "raised"} if is_return_to_normal(alarm) else {})


def publish_log(log: AlarmBatch, clients: Clients, speed: float | None, progress: Progress) -> None:
    """With a `speed`, that many times faster than the log was recorded."""
    ensure_topics(clients, INPUTS)
    _send(clients, _paced(log, clients, speed, progress))


def seed_history(log: AlarmBatch, clients: Clients) -> None:
    if log.values is not None:
        raise InputError("The history keeps no readings. With --history, give only alarm and maintenance logs.")
    ensure_topics(clients, ["history"])
    _send(clients, iter([list(history_records(clients.connection.name("history"), log))]))


def _send(clients: Clients, chunks: Iterator[list[Record]]) -> None:
    failures: list[KafkaError] = []

    def note(error: KafkaError, message: Message) -> None:
        failures.append(error)

    producer = clients.producer(delivery_report_only_error=True, on_delivery=note)
    for records in chunks:
        produce(producer, records)
        producer.poll(0)
        if failures:
            break
    producer.flush()
    if failures:
        raise KafkaException(failures[0])


def _paced(log: AlarmBatch, clients: Clients, speed: float | None, progress: Progress) -> Iterator[list[Record]]:
    is_last = _last_alarms(log)
    encoder, started, done = _Encoder(log, clients), time.monotonic(), 0
    while done < len(log):
        end = min(done + _CHUNK, len(log))
        if speed:
            due = int(log.time[0]) + min((time.monotonic() - started) * speed * SECOND, 2.0**62)
            end = done + int(np.searchsorted(log.time[done:end], int(due), side="right"))
            if end == done:
                time.sleep(min(0.2, (log.time[done] - due) / speed / SECOND + 0.001))
        yield encoder.records(log.take(slice(done, end)), is_last[done:end])
        done = end
        progress("Publishing", done / len(log))


def _last_alarms(log: AlarmBatch) -> Array:
    """A mask of the alarms and readings after which their area, or else their source, has no event."""
    key = encode(_keys(log))[0][log.source]
    last = np.full(len(log.source_names), -1)
    np.maximum.at(last, key, np.arange(len(log)))
    is_last = np.zeros(len(log), bool)
    is_last[last[last >= 0]] = True
    return is_last & ~log.rows_of(*ACTION_OF)


def _keys(log: AlarmBatch) -> list[str]:
    return [area or name for name, area in zip(log.source_names, log.areas(), strict=True)]


class _Encoder:
    """Joins each message from ready parts, made once for each name. Readings are written whole."""

    def __init__(self, log: AlarmBatch, clients: Clients) -> None:
        self._quiet_until = to_datetime(log.time[-1])
        self._keys = [key.encode() for key in _keys(log)]
        self._topics = [clients.connection.name(role_of(name)) for name in log.alarm_names]
        areas = [{"area": area} if area else {} for area in log.areas()]
        self._sources = [
            b'Z",' + msgspec.json.encode({"source": name, **area})[1:-1]
            for name, area in zip(log.source_names, areas, strict=True)
        ]
        self._endings = [b"," + msgspec.json.encode(_content(name))[1:] for name in log.alarm_names]

    def records(self, batch: AlarmBatch, is_last: Array) -> list[Record]:
        unit = "us" if (batch.time % SECOND).any() else "s"
        times = batch.time.view("datetime64[us]").astype(f"datetime64[{unit}]").astype("S26").tolist()
        records = [
            Record(
                self._topics[alarm],
                b'{"time":"' + time + self._sources[source] + self._endings[alarm],
                self._keys[source],
            )
            for time, source, alarm in zip(times, batch.source.tolist(), batch.alarm.tolist(), strict=True)
        ]
        # A source's last event says when the log ends, so that its last predictions get their outcomes at once.
        for chosen, more in ((batch.rows_of(Signal.READING), {}), (is_last, {"quiet_until": self._quiet_until})):
            rows = np.flatnonzero(chosen)
            for row, value in zip(rows.tolist(), input_messages(batch.take(rows), **more), strict=True):
                records[row] = Record(records[row].topic, value, records[row].key)
        return records
