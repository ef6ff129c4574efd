"""The processor: journal entries through their shards to the output topics, with snapshots and recovery."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import msgspec
from confluent_kafka import Consumer, KafkaException, Message, TopicPartition

from stream_app.errors import InputError
from stream_app.kafka.blobs import Pointer, read_blob, write_blob
from stream_app.kafka.clients import PATIENCE, Clients, Unavailable
from stream_app.kafka.effects import EffectWriter
from stream_app.kafka.journal import Entry
from stream_app.kafka.loop import Transaction
from stream_app.kafka.metrics import Metrics
from stream_app.kafka.registry import Registry
from stream_app.kafka.settings import WorkerSettings
from stream_app.kafka.shard import Shard
from stream_app.records.durations import SECOND, parse_duration

_MAX_RECORDS = 50_000  # a transaction must end well within its timeout
_MAX_UNSAVED_BYTES = 16 << 20  # about a second of re-reading

logger = logging.getLogger("forewarn")


class Checkpoint(msgspec.Struct, frozen=True):
    """Committed with each journal offset: the latest snapshot, and the offset from which to re-read."""

    start: int = 0
    snapshot: Pointer | None = None


@dataclass
class _Partition:
    shard: Shard
    checkpoint: Checkpoint
    position: int  # the shard has applied all before it
    committed: int  # outputs before it are already out
    snapshot_bytes: int = 0
    unsaved_bytes: int = 0
    saved_at: float = field(default_factory=time.monotonic)


class Processor:
    name = "processor"
    batch_size = 200

    def __init__(
        self, clients: Clients, registry: Registry, settings: WorkerSettings, writer: EffectWriter, metrics: Metrics
    ) -> None:
        self.consumer_settings: dict[str, object] = {
            "auto_offset_reset": "error",
            "fetch_wait_max_ms": 100,
            "queued_max_messages_kbytes": 16_000,
        }
        self._clients, self._registry, self._settings, self._writer, self._metrics = (
            clients,
            registry,
            settings,
            writer,
            metrics,
        )
        self._journal, self._snapshots = map(clients.connection.name, ("journal", "snapshots"))
        self._snapshot_seconds = parse_duration(settings.snapshot_every) / SECOND
        self._partitions: dict[int, _Partition] = {}

    def topics(self) -> list[str]:
        return [self._journal]

    def resume(self, consumer: Consumer, committed: list[TopicPartition]) -> list[TopicPartition]:
        kept, self._partitions = self._partitions, {}
        for place in committed:
            partition = kept.get(place.partition)
            checkpoint = msgspec.json.decode(place.metadata or "{}", type=Checkpoint)
            # A shard that stands at the committed offset is right, whoever committed it.
            if partition and partition.position == place.offset:
                partition.checkpoint, partition.committed = checkpoint, place.offset
            else:
                partition = self._recover(consumer, place, checkpoint)
            self._partitions[place.partition] = partition
        return [
            TopicPartition(self._journal, number, partition.position) for number, partition in self._partitions.items()
        ]

    def handle(self, consumer: Consumer, messages: list[Message]) -> Iterator[Transaction]:
        transaction, counts, produced = Transaction(), Counter[tuple[str, str]](), []
        for count, message in enumerate(messages, 1):
            if message.error():
                raise KafkaException(message.error())
            number, offset, appended_at = (
                message.partition() or 0,
                message.offset() or 0,
                message.timestamp()[1] * 1000,
            )
            partition, entry = self._partitions[number], self._read(message)
            partition.position = -1  # until the entry is wholly applied
            effects = partition.shard.apply(entry, appended_at)
            partition.position, partition.unsaved_bytes = offset + 1, partition.unsaved_bytes + len(message)
            if offset >= partition.committed:
                transaction.records += self._writer.records(
                    effects, partition.shard, number, offset, appended_at, counts
                )
                produced += [entry.produced_at] if entry.produced_at and len(entry.batch) else []
            if count == len(messages) or len(transaction.records) >= _MAX_RECORDS:
                self._add_offsets(transaction)
                transaction.after_commit.append(partial(self._measure, consumer, counts, produced))
                yield transaction
                transaction, counts, produced = Transaction(), Counter(), []

    def _read(self, message: Message) -> Entry:
        try:
            return Entry.from_bytes(message.value() or b"")
        except InputError as error:
            raise InputError(
                f"Cannot read offset {message.offset()} of {self._journal}[{message.partition()}]: {error}."
            ) from None

    def _add_offsets(self, transaction: Transaction) -> None:
        for number, partition in self._partitions.items():
            if partition.position <= partition.committed:
                continue
            overdue = time.monotonic() - partition.saved_at >= self._snapshot_seconds
            if overdue or partition.unsaved_bytes >= max(_MAX_UNSAVED_BYTES, partition.snapshot_bytes):
                self._save(number, partition, transaction)
            partition.committed = partition.position
            metadata = msgspec.json.encode(partition.checkpoint).decode()
            transaction.offsets.append(TopicPartition(self._journal, number, partition.position, metadata))

    def _save(self, number: int, partition: _Partition, transaction: Transaction) -> None:
        """The snapshot is written outside the transaction, which commits only its pointer."""
        content = partition.shard.to_bytes()
        pointer = write_blob(self._clients, self._snapshots, number, content)
        partition.checkpoint = Checkpoint(partition.position, pointer)
        partition.snapshot_bytes, partition.unsaved_bytes, partition.saved_at = (len(content), 0, time.monotonic())
        obsolete = [
            TopicPartition(self._journal, number, partition.position),
            TopicPartition(self._snapshots, number, pointer.first),
        ]
        transaction.after_commit.append(partial(self._trim, obsolete))
        logger.debug("Snapshot written", extra={"partition": number, "bytes": len(content)})

    def _trim(self, obsolete: list[TopicPartition]) -> None:
        try:
            for deletion in self._clients.admin.delete_records(obsolete, request_timeout=PATIENCE).values():
                deletion.result()
        except KafkaException as error:
            logger.warning(f"Could not trim the journal; the next snapshot tries again: {self._clients.explain(error)}")

    def _recover(self, consumer: Consumer, place: TopicPartition, checkpoint: Checkpoint) -> _Partition:
        low, high = consumer.get_watermark_offsets(place, timeout=PATIENCE)
        try:
            if place.offset < 0 < low:
                raise InputError("the group's committed offsets have expired or were deleted")
            if checkpoint.start < low or place.offset > high:
                raise InputError(f"offsets from {checkpoint.start} on are needed, but it holds {low} to {high}")
            pointer = checkpoint.snapshot
            stored = read_blob(self._clients, self._snapshots, place.partition, pointer) if pointer else None
            shard = Shard(self._registry, stored)
        except InputError as error:
            if (
                consumer.committed([TopicPartition(place.topic, place.partition)], timeout=PATIENCE)[0].offset
                != place.offset
            ):
                raise Unavailable("another worker has taken over the partition") from None
            loss = f"Cannot recover {place.topic}[{place.partition}]: {error}."
            if not self._settings.accept_lost_state:
                raise InputError(
                    f"{loss} With --accept-lost-state the worker goes on without its open predictions."
                ) from None
            logger.error(f"{loss} Going on without its open predictions.")
            start = high if place.offset < 0 else min(max(low, place.offset), high)
            return _Partition(Shard(self._registry), Checkpoint(start), start, start)
        return _Partition(shard, checkpoint, checkpoint.start, max(place.offset, 0), len(stored or b""))

    def _measure(self, consumer: Consumer, counts: Counter[tuple[str, str]], produced: list[float]) -> None:
        metrics, shards = self._metrics, [partition.shard for partition in self._partitions.values()]
        metrics.count(counts)
        for produced_at in produced:
            metrics.latency.observe(time.time() - produced_at)
        # The marker that ends intake's last transaction takes an offset, but is never read.
        ends = {
            number: consumer.get_watermark_offsets(TopicPartition(self._journal, number), cached=True)[1] - 1
            for number in self._partitions
        }
        metrics.lag.labels(self.name).set(
            sum(max(0, end - self._partitions[number].position) for number, end in ends.items())
        )
        engines = [shard.plant.engine for shard in shards]
        metrics.sources.set(sum(len(engine.sources) for engine in engines))
        metrics.pending.set(sum(engine.pending for engine in engines))
        metrics.held.set(sum(shard.memory.merge.held for shard in shards))
        metrics.feed_silent.set(any(shard.memory.feed_is_dead for shard in shards))
