"""Intake: decode, validate and route the plant's messages into the journal. It keeps no state of its own."""

import logging
import time
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import compress

import msgspec
import numpy as np
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from stream_app.compiled import Array
from stream_app.kafka.avro import AvroReader
from stream_app.kafka.clients import PATIENCE, Clients, Record
from stream_app.kafka.decoding import Decoded, Decoder
from stream_app.kafka.history import history_records
from stream_app.kafka.journal import Entry, Report
from stream_app.kafka.loop import Transaction
from stream_app.kafka.merge import ranked_times
from stream_app.kafka.metrics import Increments, Metrics
from stream_app.kafka.registry import Registry
from stream_app.kafka.rejects import RejectWriter
from stream_app.kafka.settings import InputSettings
from stream_app.kafka.topics import partition_counts
from stream_app.records.batch import AlarmBatch, Signal
from stream_app.records.durations import SECOND
from stream_app.records.messages import Origin
from stream_app.records.times import NO_TIME

REPORT_SECONDS = 1.0
_EVERYWHERE = -1

logger = logging.getLogger("forewarn")


@dataclass
class _Input:
    """One input partition that this worker reads."""

    number: int
    position: int
    end_at_start: int
    end_seen: int = -1  # it may lie past the last message: transactions leave gaps
    caught_up: bool = False
    reached: int | None = None
    heard: bool = False


@dataclass(frozen=True)
class _Rows:
    """Accepted events, each with its journal partition and its origin."""

    batch: AlarmBatch
    route: Array
    input: Array
    offset: Array


class Intake:
    name = "intake"
    batch_size = 40_000

    def __init__(
        self, clients: Clients, registry: Registry, avro: AvroReader | None, rejects: RejectWriter, metrics: Metrics
    ) -> None:
        self.consumer_settings: dict[str, object] = {"enable_partition_eof": True, "fetch_wait_max_ms": 20}
        self._clients, self._registry, self._avro, self._rejects, self._metrics = (
            clients,
            registry,
            avro,
            rejects,
            metrics,
        )
        self._journal, self._history = map(clients.connection.name, ("journal", "history"))
        self._journal_partitions = partition_counts(clients)[self._journal]
        self._settings: InputSettings | None = None
        self._model = ""
        self._areas: Mapping[str, str] = {}
        self._inputs: dict[tuple[str, int], _Input] = {}
        self._all_inputs: list[tuple[str, int]] = []
        self._reported_at = 0.0

    def topics(self) -> list[str]:
        self._registry.refresh()
        self._activation = self._registry.current
        if (model := self._activation.model) and model != self._model:
            self._model, self._areas = model, self._registry.load(model).areas
        if (settings := self._activation.settings.inputs) != self._settings:
            self._settings = settings
            self._roles = settings.roles(self._clients.connection)
            self._decoders = {role: Decoder(settings, self._avro, role) for role in set(self._roles.values())}
        return list(self._roles)

    def resume(self, consumer: Consumer, committed: list[TopicPartition]) -> list[TopicPartition]:
        counts = partition_counts(self._clients)
        everywhere = {(topic, partition) for topic in self.topics() for partition in range(counts.get(topic, 0))}
        self._all_inputs = sorted(everywhere | {(place.topic, place.partition) for place in committed})
        self._inputs = {}
        for place in committed:
            low, high = consumer.get_watermark_offsets(place, timeout=PATIENCE)
            if 0 <= place.offset < low:
                lost = f"offsets {place.offset} to {low - 1} of {place.topic}[{place.partition}]"
                logger.error(f"Retention removed {lost} before they were read.")
            key = (place.topic, place.partition)
            self._inputs[key] = _Input(self._all_inputs.index(key), max(low, place.offset), high)
        self._reported_at = 0.0
        return self._positions()

    def handle(self, consumer: Consumer, messages: list[Message]) -> Iterator[Transaction]:
        transaction, counts, parts = Transaction(), Counter[tuple[str, str]](), []
        messages = self._without_notices(messages)
        topics = list(map(Message.topic, messages))
        for topic in dict.fromkeys(topics):
            chosen = list(compress(messages, map(topic.__eq__, topics)))
            parts.append(self._take(topic or "", chosen, transaction, counts))

        behind = self._offsets_behind(consumer)
        changed = any(input_.caught_up != (behind[key] == 0) for key, input_ in self._inputs.items())
        if not (messages or changed or time.monotonic() - self._reported_at >= REPORT_SECONDS):
            return
        produced_at = messages[0].timestamp()[1] / 1000 if messages else None
        transaction.records += self._journal_records(parts, self._reports(behind), produced_at)
        transaction.offsets = self._positions()
        transaction.after_commit.append(lambda: self._metrics.count(counts))
        self._metrics.lag.labels(self.name).set(sum(behind.values()))
        yield transaction

    def _positions(self) -> list[TopicPartition]:
        return [TopicPartition(*key, max(input_.position, input_.end_seen)) for key, input_ in self._inputs.items()]

    def _without_notices(self, messages: list[Message]) -> list[Message]:
        errors = list(map(Message.error, messages))
        for notice in compress(messages, errors):
            if notice.error().code() != KafkaError._PARTITION_EOF:  # type: ignore[union-attr]
                raise KafkaException(notice.error())
            self._inputs[notice.topic(), notice.partition()].end_seen = notice.offset()  # type: ignore[index, assignment]
        return (
            [message for message, error in zip(messages, errors, strict=True) if not error] if any(errors) else messages
        )

    def _take(self, topic: str, messages: list[Message], transaction: Transaction, counts: Increments) -> _Rows:
        values = list(map(Message.value, messages))
        partition, offset = (
            np.fromiter(map(field, messages), np.int64, len(messages)) for field in (Message.partition, Message.offset)
        )
        role = self._roles[topic]
        decoded = self._decoders[role].decode(
            values, lambda: list(map(Message.key, messages)), time.time_ns() // 1000, self._areas
        )

        input_numbers, ranks = np.empty(len(messages), np.int32), ranked_times(decoded.batch)
        for number in np.unique(partition).tolist():
            rows, input_ = partition == number, self._inputs[topic, number]
            times = ranks[rows & decoded.accepted]
            input_.position, input_.heard = int(offset[rows][-1]) + 1, role == "alarms"
            input_.reached = int(times.min()) if len(times) else None
            input_numbers[rows] = input_.number

        for row, fault in sorted(decoded.unusable.items()):
            origin, source = (
                Origin(topic, int(partition[row]), int(offset[row])),
                decoded.batch.source_names[decoded.batch.source[row]],
            )
            transaction.records.append(self._rejects.record(origin, source, fault.reason, fault.detail, values[row]))
            counts["rejects", fault.reason] += 1
        counts.update({("skipped", reason): count for reason, count in decoded.skipped.items()})
        counts["inputs", "accepted"] += int(decoded.accepted.sum())
        counts["inputs", "skipped"] += decoded.skipped.total()
        counts["inputs", "rejected"] += len(decoded.unusable)
        if role != "readings" and decoded.accepted.any():
            transaction.records += history_records(self._history, decoded.batch.take(decoded.accepted))

        batch, rows = _with_quiet_rows(decoded)
        routes = np.array([zlib.crc32(name.encode()) % self._journal_partitions for name in decoded.route_names])
        # Maintenance need not name its source's area, so it goes wherever the source may be.
        routes = np.full_like(routes, _EVERYWHERE) if role == "maintenance" else routes
        return _Rows(batch, routes[decoded.routes[rows]], input_numbers[rows], offset[rows])

    def _offsets_behind(self, consumer: Consumer) -> dict[tuple[str, int], int]:
        behind = {}
        for place, (key, input_) in zip(self._positions(), self._inputs.items(), strict=True):
            end_by_last_fetch = consumer.get_watermark_offsets(place, cached=True)[1]
            behind[key] = max(0, max(end_by_last_fetch, input_.end_at_start) - place.offset)
        return behind

    def _reports(self, behind: dict[tuple[str, int], int]) -> list[Report]:
        now = time.monotonic()
        # A longer gap is a fault here or at the broker, not silence in the plant.
        elapsed = int(min(now - self._reported_at, 2 * REPORT_SECONDS) * SECOND)
        self._reported_at = now
        reports = []
        for key, input_ in self._inputs.items():
            caught_up = behind[key] == 0
            reports.append(
                Report(
                    input_.number, input_.reached, caught_up, elapsed * (caught_up and input_.caught_up), input_.heard
                )
            )
            input_.caught_up, input_.reached, input_.heard = caught_up, None, False
        return reports

    def _journal_records(
        self, parts: list[_Rows], reports: list[Report], produced_at: float | None
    ) -> Iterator[Record]:
        """Every journal partition gets the reports, with or without rows."""
        batch = parts[0].batch if len(parts) == 1 else AlarmBatch.join([part.batch for part in parts])
        route, input_numbers, offset = (
            np.concatenate([np.empty(0, np.int32), *(getattr(part, name) for part in parts)])
            for name in ("route", "input", "offset")
        )
        for partition in range(self._journal_partitions):
            rows = np.flatnonzero((route == partition) | (route == _EVERYWHERE))
            entry = Entry(
                self._activation.number,
                self._all_inputs,
                reports,
                produced_at,
                batch.take(rows).compact(),
                input_numbers[rows],
                offset[rows],
            )
            yield from (Record(self._journal, value, None, partition) for value in entry.to_messages())


def _with_quiet_rows(decoded: Decoded) -> tuple[AlarmBatch, Array]:
    """The accepted rows, each followed by a QUIET one if it has `quiet_until`; and the message of each."""
    has_quiet = decoded.quiet_until != NO_TIME
    rows = np.repeat(np.arange(len(has_quiet)), decoded.accepted.astype(np.int8) + has_quiet)
    batch, is_quiet = decoded.batch.take(rows), np.diff(rows, prepend=-1) == 0
    batch.time[is_quiet], batch.alarm[is_quiet] = decoded.quiet_until[has_quiet], len(batch.alarm_names)
    return msgspec.structs.replace(batch, alarm_names=[*batch.alarm_names, Signal.QUIET.value]), rows
