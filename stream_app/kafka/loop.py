"""The one transactional loop: consume a batch, produce, and commit the offsets in the same transaction."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Protocol

from confluent_kafka import Consumer, Message, Producer, TopicPartition

from stream_app.kafka.clients import PATIENCE, TRANSIENT, Clients, Record, Unavailable, produce
from stream_app.kafka.metrics import Metrics

# A dead worker holds its partitions until its session ends, and its open transaction blocks readers until that
# times out and the broker's next sweep, every 10 s by default, aborts it.
SESSION_TIMEOUT_MS = 8_000
TRANSACTION_TIMEOUT_MS = 8_000
_POLL_SECONDS = 0.01

logger = logging.getLogger("forewarn")


@dataclass
class Transaction:
    records: list[Record] = field(default_factory=list)
    offsets: list[TopicPartition] = field(default_factory=list)
    after_commit: list[Callable[[], object]] = field(default_factory=list)


class Stage(Protocol):
    name: str
    batch_size: int
    consumer_settings: dict[str, object]

    def topics(self) -> list[str]:
        """What to subscribe to. Asked before each batch."""

    def resume(self, consumer: Consumer, committed: list[TopicPartition]) -> list[TopicPartition]:
        """Drop whatever was not committed. Gives where to read each partition from."""

    def handle(self, consumer: Consumer, messages: list[Message]) -> Iterator[Transaction]:
        """Also called with no messages. Each transaction is committed before the next is asked for."""


class TransactionalLoop:
    def __init__(self, stage: Stage, clients: Clients, metrics: Metrics) -> None:
        self.stage, self._clients, self._metrics = stage, clients, metrics
        self.assigned: list[TopicPartition] = []
        self.turned_at = time.monotonic()
        self.progressed_at: float | None = None
        self._transactional_id = f"{clients.connection.name(stage.name)}-{uuid.uuid4().hex}"
        self._producer: Producer | None = None
        self._membership: object = None
        self._subscribed: list[str] = []
        self._must_resume = False

    def run(self, stop: threading.Event) -> None:
        """Until `stop` is set; then the open transaction is finished and the group is left."""
        consumer = self._clients.consumer(
            self.stage.name,
            session_timeout_ms=SESSION_TIMEOUT_MS,
            heartbeat_interval_ms=1000,
            partition_assignment_strategy="roundrobin",  # eager: every new generation calls `_on_assign`
            topic_metadata_refresh_interval_ms=30_000,
            **self.stage.consumer_settings,
        )
        try:
            while not stop.is_set():
                self.turned_at = time.monotonic()
                try:
                    self._turn(consumer, stop)
                except TRANSIENT as error:
                    # A new producer with the same id makes the broker end the old one's transaction either way.
                    # The committed offsets then tell which way it went.
                    self._producer, self._must_resume = None, True
                    self._metrics.restarts.labels(self.stage.name).inc()
                    logger.warning(
                        f"Going back to the last commit: {self._clients.explain(error)}",
                        extra={"stage": self.stage.name},
                    )
                    stop.wait(0.5)
        finally:
            consumer.close()

    def _turn(self, consumer: Consumer, stop: threading.Event) -> None:
        producer = self._producer = self._producer or self._new_producer()
        if (topics := self.stage.topics()) != self._subscribed:
            consumer.subscribe(topics, on_assign=self._on_assign, on_revoke=self._on_revoke)
            self._subscribed = topics
        messages = consumer.consume(self.stage.batch_size, _POLL_SECONDS)
        if not self.assigned:
            if self._membership:  # a spare worker
                self.progressed_at = time.monotonic()
        elif self._must_resume:
            # The batch may span two generations. It is dropped, and read again from the committed offsets.
            consumer.assign(self.stage.resume(consumer, consumer.committed(self.assigned, timeout=PATIENCE)))
            self._must_resume = False
        else:
            for transaction in self.stage.handle(consumer, messages):
                self._commit(producer, transaction)
                if stop.is_set():
                    return

    def _commit(self, producer: Producer, transaction: Transaction) -> None:
        if transaction.offsets:
            # 1. Outputs stay hidden from read_committed subscribers...
            producer.begin_transaction()
            produce(producer, transaction.records)
            # 2. ...the broker refuses the offsets if these partitions have since gone to another worker...
            within_patience(producer.send_offsets_to_transaction, transaction.offsets, self._membership, PATIENCE)
            # 3. ...and both take effect together, or neither.
            producer.commit_transaction(PATIENCE)
        self.progressed_at = self.turned_at = time.monotonic()
        for action in transaction.after_commit:
            action()

    def _new_producer(self) -> Producer:
        producer = self._clients.producer(
            transactional_id=self._transactional_id,
            transaction_timeout_ms=TRANSACTION_TIMEOUT_MS,
            message_timeout_ms=TRANSACTION_TIMEOUT_MS,
        )
        producer.init_transactions(PATIENCE)
        return producer

    def _on_assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        # Taken now, not at each commit: a consumer that has lost its session reports no generation at all,
        # and the broker lets such offsets pass unchecked.
        self._membership = consumer.consumer_group_metadata()
        self.assigned, self._must_resume = partitions, True
        consumer.assign([])  # until the stage has said where to start
        names = [f"{partition.topic}[{partition.partition}]" for partition in partitions]
        logger.info("Partitions assigned", extra={"stage": self.stage.name, "partitions": names})

    def _on_revoke(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self.assigned, self._membership = [], None


def within_patience(call: Callable[..., object], *arguments: Any) -> None:
    """librdkafka ignores the timeout of sending offsets if their coordinator goes away, and may never return.

    The call is then left behind. It can do no harm: the next producer fences its own.
    """
    outcome: Future[object] = Future()

    def run() -> None:
        try:
            outcome.set_result(call(*arguments))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        outcome.result(PATIENCE)
    except TimeoutError:
        raise Unavailable("the group's coordinator did not answer") from None
