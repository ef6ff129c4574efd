"""Reading output topics outside any group, as a subscriber sees them."""

from collections.abc import Sequence

from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, KafkaException, TopicPartition

from stream_app.kafka.clients import Clients
from stream_app.kafka.topics import partition_counts


class Follower:
    def __init__(self, clients: Clients, roles: Sequence[str], only_new: bool) -> None:
        counts, start = partition_counts(clients), OFFSET_END if only_new else OFFSET_BEGINNING
        topics = [clients.connection.name(role) for role in roles]
        self._consumer = clients.consumer(fetch_wait_max_ms=100)
        self._consumer.assign(
            [TopicPartition(topic, partition, start) for topic in topics for partition in range(counts[topic])]
        )

    def read(self, seconds: float) -> list[bytes]:
        """What comes within so long."""
        messages = self._consumer.consume(20_000, seconds)
        if error := next(filter(None, (message.error() for message in messages)), None):
            raise KafkaException(error)
        return [value for message in messages if (value := message.value())]

    def close(self) -> None:
        self._consumer.close()
