"""Reading topics outside any group, as a subscriber sees them."""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing
from datetime import UTC, datetime
from typing import TypeAlias

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    IsolationLevel,
    KafkaException,
    Message,
    TopicPartition,
)
from confluent_kafka.admin import ConfigResource, OffsetSpec, ResourceType  # type: ignore[attr-defined]

from stream_app.kafka.clients import PATIENCE, Clients, read_until
from stream_app.kafka.topics import partition_counts

Place: TypeAlias = tuple[str, int]
"""A topic and a partition."""

_EARLIEST, _LATEST = OffsetSpec.earliest(), OffsetSpec.latest()  # type: ignore[no-untyped-call]


class Follower:
    """Starts at the beginning, unless it is moved first."""

    def __init__(self, clients: Clients, roles: Sequence[str]) -> None:
        self._clients = clients
        self._places = places_of(clients, map(clients.connection.name, roles))
        self._starts: dict[Place, int] = {}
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

    def move_to_last(self, most: Mapping[str, int], together: Collection[str]) -> datetime | None:
        """To about the last so many offsets of each role.

        The roles `together` start at one moment, from which none of them lacks anything. That moment is given,
        unless they are read whole.
        """
        name, spans = self._clients.connection.name, spans_of(self._clients, self._places)
        for role, count in most.items():
            own = {place: span for place, span in spans.items() if place[0] == name(role)}
            self._starts |= _last(own, count)
        joint = [place for place in self._places if place[0] in map(name, together)]
        cut = {p: range(self._starts[p], spans[p].stop) for p in joint if self._starts[p] > spans[p].start}
        trimmed = {topic for topic, partition in joint if spans[topic, partition].start}
        since = max([*_written_at(self._clients, cut), *_retained_from(self._clients, trimmed)], default=None)
        if since is not None:
            for found in self._consumer.offsets_for_times([TopicPartition(*p, since) for p in joint], timeout=PATIENCE):
                place = found.topic, found.partition
                self._starts[place] = spans[place].stop if found.offset < 0 else found.offset
        self._consumer.assign([TopicPartition(*place, start) for place, start in self._starts.items()])
        return None if since is None else datetime.fromtimestamp(since / 1000, UTC)

    def ends(self) -> dict[Place, int]:
        return _offsets(self._clients, self._places, _LATEST)

    def left_before(self, ends: Mapping[Place, int]) -> int:
        """How many offsets are still to be read, after `move_to_last`."""
        positions = self._consumer.position([TopicPartition(*place) for place in ends])
        return sum(
            max(0, end - max(position.offset, self._starts[place]))
            for (place, end), position in zip(ends.items(), positions, strict=True)
        )

    def read(self, seconds: float) -> list[bytes]:
        """What comes within so long."""
        return [value for message in self.messages(20_000, seconds) if (value := message.value())]

    def messages(self, most: int, seconds: float) -> list[Message]:
        messages = self._consumer.consume(most, seconds)
        if error := next(filter(None, map(Message.error, messages)), None):
            raise KafkaException(error)
        return messages

    def close(self) -> None:
        self._consumer.close()

    def _all_at(self, offset: int) -> list[TopicPartition]:
        return [TopicPartition(*place, offset) for place in self._places]


class Tail:
    """The end of some topics, however much is written to them."""

    def __init__(self, clients: Clients, topics: Iterable[str], most_offsets: int, most_bytes: int) -> None:
        self._clients, self._most_offsets, self._most_bytes = clients, most_offsets, most_bytes
        self._places = places_of(clients, topics)
        self._read_to: dict[Place, int] = {}
        self._consumer = clients.consumer(enable_partition_eof=True, fetch_wait_max_ms=10, queued_min_messages=100)

    def read(self) -> list[Message]:
        """The last of what has been written since the call before, in each partition's order."""
        unread = {
            place: range(max(span.start, self._read_to.get(place, 0)), span.stop)
            for place, span in spans_of(self._clients, self._places).items()
        }
        starts = _last({place: span for place, span in unread.items() if span}, self._most_offsets)
        messages = [
            message
            for place, start in starts.items()
            for message in self._backwards(place, start, unread[place].stop, self._most_bytes // len(starts))
        ]
        self._consumer.assign([])
        self._read_to = {place: span.stop for place, span in unread.items()}
        return messages

    def close(self) -> None:
        self._consumer.close()

    def _backwards(self, place: Place, first: int, end: int, room: int) -> list[Message]:
        """In stretches that the messages so far say will fit, since their size is not known beforehand."""
        messages: list[Message] = []
        stretch, used, last = 16, 0, end
        while end > first and stretch > 0:
            start = max(first, end - stretch)
            self._consumer.assign([TopicPartition(*place, start)])
            earlier = list(read_until(self._consumer, end))
            messages, end, used = earlier + messages, start, used + sum(map(len, earlier))
            stretch = min(16 * stretch, (room - used) * (last - end) // (used + 1))
            stretch *= stretch > (last - end) // 10  # a short one is not worth another request
        return messages


def places_of(clients: Clients, topics: Iterable[str]) -> list[Place]:
    counts = partition_counts(clients)
    return [(topic, partition) for topic in topics for partition in range(counts.get(topic, 0))]


def spans_of(clients: Clients, places: Sequence[Place]) -> dict[Place, range]:
    """The offsets that each holds, up to its first open transaction."""
    lows, ends = (_offsets(clients, places, spec) for spec in (_EARLIEST, _LATEST))
    return {place: range(lows[place], ends[place]) for place in places}


def _offsets(clients: Clients, places: Sequence[Place], spec: OffsetSpec) -> dict[Place, int]:
    if not places:
        return {}
    answers = clients.admin.list_offsets(
        {TopicPartition(*place): spec for place in places},
        isolation_level=IsolationLevel.READ_COMMITTED,
        request_timeout=PATIENCE,
    )
    return {(place.topic, place.partition): answer.result().offset for place, answer in answers.items()}


def _last(spans: Mapping[Place, range], count: int) -> dict[Place, int]:
    """Where the last `count` offsets start, shared by size, so that each partition goes back about as far."""
    share = min(1, count / (sum(map(len, spans.values())) or 1))
    return {
        place: max(span.start, span.stop - max(int(share * len(span)), count // 100)) for place, span in spans.items()
    }


def _written_at(clients: Clients, spans: Mapping[Place, range]) -> list[int]:
    """In milliseconds, of the first message of each that has any."""
    times = []
    with closing(clients.consumer(enable_partition_eof=True, fetch_wait_max_ms=10, queued_min_messages=1)) as consumer:
        for place, span in spans.items():
            consumer.assign([TopicPartition(*place, span.start)])
            if (first := next(read_until(consumer, span.stop), None)) is not None:
                times.append(first.timestamp()[1])
    return times


def _retained_from(clients: Clients, topics: Collection[str]) -> list[int]:
    """In milliseconds. Retention may have removed any part of what is older."""
    resources = [ConfigResource(ResourceType.TOPIC, topic) for topic in topics]
    answers = clients.admin.describe_configs(resources, request_timeout=PATIENCE).values() if topics else ()
    lengths = (int(answer.result()["retention.ms"].value) for answer in answers)
    return [max(0, int(time.time() * 1000) - length) for length in lengths if length >= 0]
