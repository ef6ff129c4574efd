"""confluent-kafka clients with Forewarn's settings."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer
from confluent_kafka.admin import AdminClient

from stream_app.errors import InputError
from stream_app.kafka.settings import Connection

PATIENCE = 10.0
"""Seconds to wait for one answer from the broker."""

MAX_MESSAGE_BYTES = 8 << 20


class Unavailable(Exception):
    """Something outside did not answer. Trying again may work."""


TRANSIENT = (KafkaException, Unavailable)


class Record(NamedTuple):
    topic: str
    value: bytes
    key: bytes | None = None
    partition: int = -1


class Clients:
    """Makes clients, and remembers what last went wrong with their connections."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.last_error = ""
        protocol = "SSL" if connection.uses_tls else "PLAINTEXT"
        settings = {
            "bootstrap.servers": ",".join(connection.servers),
            "security.protocol": f"SASL_{protocol}" if connection.sasl_username else protocol,
            "sasl.mechanism": connection.sasl_username and connection.sasl_mechanism,
            "sasl.username": connection.sasl_username,
            "sasl.password": connection.sasl_password,
            "ssl.ca.location": connection.tls_ca,
            "ssl.certificate.location": connection.tls_cert,
            "ssl.key.location": connection.tls_key,
            "ssl.key.password": connection.tls_key_password,
        }
        self._common: dict[str, Any] = {name: value for name, value in settings.items() if value} | {
            "client.id": "forewarn",
            "log_level": 0,  # errors reach us through the callback
            "error_cb": self._note_error,
            "reconnect.backoff.max.ms": 1000,
            "socket.nagle.disable": True,
        }
        self.reconnect()

    def reconnect(self) -> None:
        """An admin client that has outlived a broker may wait for its group coordinator for ever."""
        try:
            self.admin = AdminClient(self._common)
        except KafkaException as error:
            raise InputError(f"Cannot use the TLS or SASL settings: {error.args[0].str()}") from None

    def consumer(self, group: str = "reader", **settings: Any) -> Consumer:
        """Reads only what is committed. Without a subscription it joins no group."""
        own = {
            "group.id": self.connection.name(group),
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "isolation.level": "read_committed",
            "auto.offset.reset": "earliest",
            "fetch.queue.backoff.ms": 5,
        }
        return Consumer(self._common | own | _dotted(settings))

    def producer(self, **settings: Any) -> Producer:
        own = {
            "enable.idempotence": True,
            "partitioner": "murmur2_random",  # as Java's clients do
            "compression.type": "lz4",
            "message.max.bytes": MAX_MESSAGE_BYTES,
            "batch.size": 900_000,
            "message.timeout.ms": 30_000,
            "retry.backoff.ms": 10,
        }
        return Producer(self._common | own | _dotted(settings))

    def explain(self, error: Exception) -> str:
        self.admin.poll(0)
        cause = (
            error.args[0].str()
            if isinstance(error, KafkaException) and isinstance(error.args[0], KafkaError)
            else str(error)
        )
        last_error, self.last_error = self.last_error, ""
        return f"{cause} ({last_error})" if last_error else cause

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """For commands, which fail where a worker would wait."""
        try:
            yield
        except TRANSIENT as error:
            raise InputError(
                f"Kafka at {self.connection.broker} failed: {self.explain(error)}. "
                "Check --broker and the TLS and SASL options."
            ) from None

    def _note_error(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self.last_error = error.str()


def produce(producer: Producer, records: Iterable[Record]) -> None:
    """Queue records, waiting whenever the queue is full."""
    send = producer.produce
    for record in records:
        while True:
            try:
                send(*record)
                break
            except BufferError:
                producer.poll(0.05)


def deliver(producer: Producer, records: Iterable[Record]) -> list[int]:
    """Write a few records outside any transaction. Gives their offsets once the broker has them."""
    results: list[tuple[KafkaError | None, Message]] = []
    for record in records:
        producer.produce(*record, on_delivery=lambda *result: results.append(result))
    producer.flush()
    if failure := next((error for error, _ in results if error), None):
        raise KafkaException(failure)
    return [message.offset() or 0 for _, message in results]


def read_until(consumer: Consumer, end: int) -> Iterator[Message]:
    """The messages of the one assigned partition before offset `end`. Needs `enable.partition.eof`."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        if (message := consumer.poll(0.2)) is None:
            continue
        deadline, error, offset = time.monotonic() + PATIENCE, message.error(), message.offset() or 0
        if error and error.code() != KafkaError._PARTITION_EOF:
            raise KafkaException(error)
        if not error and offset < end:
            yield message
        if offset + (not error) >= end:
            return
    raise Unavailable("no answer while reading a topic")


def _dotted(settings: dict[str, Any]) -> dict[str, Any]:
    return {name if callable(value) else name.replace("_", "."): value for name, value in settings.items()}
