"""Messages from an MQTT subscription into an input topic."""

import asyncio
import base64
import hashlib
import logging
import queue
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import msgspec
from confluent_kafka import KafkaException, TopicPartition
from paho.mqtt.client import MQTTMessage, topic_matches_sub

from stream_app.delivery.endpoints import MqttSource
from stream_app.delivery.membership import Membership
from stream_app.delivery.metrics import Gauges
from stream_app.delivery.mqtt import IN_FLIGHT, Link
from stream_app.delivery.notices import Failed
from stream_app.delivery.outbox import BackOff
from stream_app.kafka.clients import PATIENCE, Clients, Record, produce
from stream_app.kafka.loop import TRANSACTION_TIMEOUT_MS, within_patience
from stream_app.kafka.topics import ensure_topics

_LONGEST_PAUSE = 2.0  # the broker's queue is filling meanwhile
_MOST_BYTES = 512 << 10  # Kafka takes this much, and intake then rejects it as oversized
_MARKS = 3 * IN_FLIGHT  # the acknowledgements of earlier batches may still be on their way

logger = logging.getLogger("forewarn")


class Bridge:
    """One worker at a time holds the MQTT session: the one that its group gives the status topic's first partition."""

    def __init__(
        self, clients: Clients, partitions: int, source: MqttSource, role: str, source_field: str, gauges: Gauges
    ) -> None:
        self._clients, self._partitions, self._source, self._role = clients, partitions, source, role
        self._source_field, self._gauges, self._back_off = source_field, gauges, BackOff(_LONGEST_PAUSE)
        self._thread = ThreadPoolExecutor(1)
        self._fault = ""

    async def run(self, stop: threading.Event) -> None:
        """Until `stop` is set, or Kafka fails. It may then be run again."""
        await asyncio.get_running_loop().run_in_executor(self._thread, self._run, stop)

    def _run(self, stop: threading.Event) -> None:
        ensure_topics(self._clients, [self._role, "status"], self._partitions)
        with closing(Membership(self._clients, self._source.name, ["status"])) as group:
            while not stop.is_set():
                group.poll(1, 0.1)
                if not any(place.partition == 0 for place in group.places):
                    self._gauges.failing.set(0)
                elif self._back_off.is_due:
                    try:
                        self._carry(group, stop)
                    except Failed as failure:
                        self._note(failure)

    def _carry(self, group: Membership, stop: threading.Event) -> None:
        """While this worker has the turn. The broker sends again whatever is not acknowledged."""
        source, generation = self._source, group.generation
        session = self._clients.connection.name(f"delivery.{source.name}")
        arrived: queue.SimpleQueue[MQTTMessage] = queue.SimpleQueue()
        with closing(Link(source, session)) as link:
            link.client.on_message = lambda _client, _data, message: arrived.put(message)
            link.open()
            link.subscribe()
            writer = _Writer(self._clients, group, session)
            if writer.has_written and not link.is_resumed:
                logger.error(f"The MQTT broker has forgotten the session of {source.name}, and any messages in it")
            logger.info(f"Taking {self._role} from {source.name} at {source.host}:{source.port}")
            self._back_off, self._fault = BackOff(_LONGEST_PAUSE), ""
            self._gauges.failing.set(0)
            while not stop.is_set() and group.generation == generation:
                if messages := _take(arrived):
                    new = [message for message in messages if self._is_wanted(message) and not writer.has(message)]
                    writer.write(new, list(map(self._record, new)))
                    for message in messages:
                        link.client.ack(message.mid, message.qos)
                    self._gauges.delivered.inc(len(new))
                else:
                    link.check()
                self._gauges.waiting.set(arrived.qsize())
                group.poll(1, 0)

    def _is_wanted(self, message: MQTTMessage) -> bool:
        """A retained message is an old one, sent at each subscription. A session also keeps earlier filters."""
        return not message.retain and topic_matches_sub(self._source.topic, message.topic)

    def _record(self, message: MQTTMessage) -> Record:
        value, level = bytes(message.payload[:_MOST_BYTES]), self._source.source_level
        if level:
            with suppress(ValueError, IndexError, RecursionError):  # intake rejects it, with the reason
                fields = msgspec.json.decode(value, type=dict[str, msgspec.Raw])
                value = msgspec.json.encode({self._source_field: message.topic.split("/")[level - 1], **fields})
        return Record(self._clients.connection.name(self._role), value, message.topic.encode())

    def _note(self, failure: Failed) -> None:
        self._back_off.fail()
        self._gauges.failed.inc()
        self._gauges.failing.set(1)
        if str(failure) != self._fault:
            logger.warning(f"Cannot take {self._role} from {self._source.name}: {failure}. Trying again")
        self._fault = str(failure)


class _Writer:
    """Commits messages together with marks of the latest, so that one sent again after a crash is known."""

    def __init__(self, clients: Clients, group: Membership, name: str) -> None:
        self._consumer, self._topic = group.consumer, clients.connection.name("status")
        self._producer = clients.producer(
            transactional_id=name,
            transaction_timeout_ms=TRANSACTION_TIMEOUT_MS,
            message_timeout_ms=TRANSACTION_TIMEOUT_MS,
            linger_ms=0,
        )
        self._producer.init_transactions(PATIENCE)  # ends what the last holder left open
        (commit,) = self._consumer.committed([TopicPartition(self._topic, 0)], PATIENCE)
        if commit.error:
            raise KafkaException(commit.error)
        self._marks = deque((commit.metadata or "").split(), _MARKS)
        self.has_written = commit.offset >= 0

    def has(self, message: MQTTMessage) -> bool:
        return message.dup and _mark(message) in self._marks

    def write(self, messages: list[MQTTMessage], records: list[Record]) -> None:
        if not messages:
            return
        self._marks.extend(_mark(message) for message in messages if message.qos)
        marks = TopicPartition(self._topic, 0, 0, " ".join(self._marks))
        self._producer.begin_transaction()
        produce(self._producer, records)
        membership = self._consumer.consumer_group_metadata()
        within_patience(self._producer.send_offsets_to_transaction, [marks], membership, PATIENCE)
        self._producer.commit_transaction(PATIENCE)


def _mark(message: MQTTMessage) -> str:
    """Eight characters, so that all fit in the 4 KiB that Kafka keeps beside an offset."""
    content = f"{message.mid} {message.topic} ".encode() + message.payload
    return base64.b64encode(hashlib.blake2b(content, digest_size=6).digest()).decode()


def _take(arrived: "queue.SimpleQueue[MQTTMessage]") -> list[MQTTMessage]:
    """What has come, up to `IN_FLIGHT` that must be acknowledged."""
    messages: list[MQTTMessage] = []
    room = IN_FLIGHT
    with suppress(queue.Empty):
        while room and len(messages) < 10_000:
            messages.append(arrived.get(block=not messages, timeout=0.2))
            room -= bool(messages[-1].qos)
    return messages
