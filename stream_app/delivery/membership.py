"""A place in a consumer group, for readers that choose for themselves when to fetch and from where."""

from collections.abc import Sequence
from typing import Any

from confluent_kafka import Consumer, KafkaException, Message, TopicPartition

from stream_app.kafka.clients import Clients


class Membership:
    """After a rebalance nothing is fetched until the owner assigns offsets to `consumer`."""

    def __init__(self, clients: Clients, name: str, roles: Sequence[str]) -> None:
        self.consumer = clients.consumer(
            f"delivery.{name}",
            session_timeout_ms=8000,
            heartbeat_interval_ms=1000,
            partition_assignment_strategy="roundrobin",
            auto_offset_reset="error",
            fetch_wait_max_ms=100,
            queued_max_messages_kbytes=4096,
        )
        self.places: list[TopicPartition] = []
        self.generation = 0  # changes whenever `places` are given or taken
        self.consumer.subscribe(
            [clients.connection.name(role) for role in roles], on_assign=self._given, on_revoke=self._taken
        )

    def poll(self, most: int, seconds: float) -> list[Message]:
        """Keeps the membership alive. Gives nothing if there was a rebalance meanwhile."""
        generation = self.generation
        messages = self.consumer.consume(most, seconds)
        if error := next(filter(None, (message.error() for message in messages)), None):
            raise KafkaException(error)
        return messages if generation == self.generation else []

    def close(self) -> None:
        self.consumer.close()

    def _given(self, consumer: Consumer, places: list[TopicPartition]) -> None:
        consumer.assign([])
        self.places = places
        self.generation += 1

    def _taken(self, *_: Any) -> None:
        self.places = []
        self.generation += 1
