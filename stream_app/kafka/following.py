"""Reading output topics outside any group, as a subscriber sees them."""

from collections.abc import Sequence
from datetime import datetime

from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, KafkaException, TopicPartition

from stream_app.kafka.clients import PATIENCE, Clients
from stream_app.kafka.topics import partition_counts


class Follower:
    """Starts at the beginning, unless it is moved first."""

    def __init__(self, clients: Clients, roles: Sequence[str]) -> None:
        counts, topics = partition_counts(clients), map(clients.connection.name, roles)
        self._places = [(topic, partition) for topic in topics for partition in range(counts.get(topic, 0))]
        self._consumer = clients.consumer(fetch_wait_max_ms=100)
        self._consumer.assign(self._all_at(OFFSET_BEGINNING))

    def move_to_end(self) -> None:
        self._consumer.assign(self._all_at(OFFSET_END))

    def move_to(self, moment: datetime, most: int) -> None:
        """To what was written from then on, but no more than the last `most` of each partition."""
        places = self._consumer.offsets_for_times(self._all_at(int(moment.timestamp() * 1000)), timeout=PATIENCE)
        for place in places:
            end = self._consumer.get_watermark_offsets(place, timeout=PATIENCE)[1]
            place.offset = end if place.offset < 0 else max(place.offset, end - most)
        self._consumer.assign(places)

    def read(self, seconds: float) -> list[bytes]:
        """What comes within so long."""
        messages = self._consumer.consume(20_000, seconds)
        if error := next(filter(None, (message.error() for message in messages)), None):
            raise KafkaException(error)
        return [value for message in messages if (value := message.value())]

    def close(self) -> None:
        self._consumer.close()

    def _all_at(self, offset: int) -> list[TopicPartition]:
        return [TopicPartition(*place, offset) for place in self._places]
