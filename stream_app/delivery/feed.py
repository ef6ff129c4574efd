"""One receiver's reading of the output topics, in a consumer group of its own."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from confluent_kafka import KafkaException, Message, TopicPartition

from stream_app.delivery.endpoints import Receiver
from stream_app.delivery.membership import Membership
from stream_app.delivery.notices import Notice
from stream_app.delivery.selection import Alert, Selection, fingerprint
from stream_app.kafka.clients import PATIENCE, Clients
from stream_app.records.messages import Origin

BATCH = 100
"""The next batch is read once this is delivered and committed, so a crash repeats no more than one."""

_TURN_SECONDS = 0.2
_decode = msgspec.json.Decoder(Alert).decode

logger = logging.getLogger("forewarn")


@dataclass
class _Place:
    selection: Selection
    position: int  # the next offset to read
    delivered: int  # what lies before this is read only to remember it
    remembered: int  # where to read from, to remember all that matters at `delivered`

    def after(self, first_waiting: int | None) -> tuple[int, int]:
        """`delivered` and `remembered`, now that all but what waits has been taken."""
        if first_waiting is not None:
            return first_waiting, self.remembered
        return self.position, self.position if self.selection.oldest is None else self.selection.oldest


class Feed:
    """A receiver that has no offsets yet starts with what was written from the epoch time `since`."""

    def __init__(self, clients: Clients, receiver: Receiver, since: float) -> None:
        self._receiver, self._since, self._filters = receiver, since, fingerprint(receiver)
        self._group = Membership(clients, receiver.name, receiver.topics)
        self._consumer = self._group.consumer
        self._places: dict[tuple[str, int], _Place] = {}
        self._fetching = False
        self.generation = 0  # when it changes, what was read and not committed will be read again

    def read(self, wanted: bool) -> list[Notice]:
        """The next notices. While none are wanted, this only keeps the place in the group."""
        if wanted != self._fetching:
            places = [TopicPartition(*key, place.position) for key, place in self._places.items()]
            self._consumer.assign(places if wanted else [])
            self._fetching = wanted
        deadline = time.monotonic() + _TURN_SECONDS
        notices: list[Notice] = []
        while True:
            room = BATCH - len(notices)
            messages = self._group.poll(room, 0.05)
            if self.generation != self._group.generation:
                self._take_over()
                return []
            notices += [notice for message in messages if (notice := self._notice(message))]
            is_caught_up = len(messages) < room
            if (notices and is_caught_up) or len(notices) >= BATCH // 2 or time.monotonic() > deadline:
                return notices

    def commit(self, waiting: Sequence[Notice]) -> None:
        """All that was read has been delivered, but for these, which are in the order read."""
        first = {(notice.origin.topic, notice.origin.partition): notice.origin.offset for notice in reversed(waiting)}
        offsets = {key: place.after(first.get(key)) for key, place in self._places.items()}
        self._commit({key: pair for key, pair in offsets.items() if pair[0] > self._places[key].delivered})

    def close(self) -> None:
        self._group.close()

    def _commit(self, offsets: dict[tuple[str, int], tuple[int, int]]) -> None:
        commits = [
            TopicPartition(*key, delivered, f"{self._filters} {remembered}")
            for key, (delivered, remembered) in offsets.items()
        ]
        if commits:
            _raise_errors(self._consumer.commit(offsets=commits, asynchronous=False))
        for key, pair in offsets.items():
            self._places[key].delivered, self._places[key].remembered = pair

    def _take_over(self) -> None:
        self._places, self._fetching, self.generation, new = {}, False, self._group.generation, {}
        commits = self._consumer.committed(self._group.places, PATIENCE) if self._group.places else []
        _raise_errors(commits)
        for commit in commits:
            key = commit.topic, commit.partition
            first, end = self._consumer.get_watermark_offsets(commit, PATIENCE)
            if not 0 <= commit.offset <= end:  # past the end if the topic was made anew
                start = self._first_since(key, end)
                self._places[key], new[key] = _Place(Selection(self._receiver), start, start, start), (start, start)
                continue
            if commit.offset < first:
                logger.error(
                    f"Offsets {commit.offset} to {first - 1} of {commit.topic} partition {commit.partition} "
                    f"expired before they were delivered to {self._receiver.name}"
                )
            filters, _, oldest = (commit.metadata or "").partition(" ")
            start = max(first, int(oldest) if filters == self._filters else commit.offset)
            self._places[key] = _Place(Selection(self._receiver), start, commit.offset, start)
        self._commit(new)

    def _first_since(self, key: tuple[str, int], end: int) -> int:
        asked = TopicPartition(*key, max(0, int(self._since * 1000)))
        found = self._consumer.offsets_for_times([asked], PATIENCE)
        _raise_errors(found)
        return end if found[0].offset < 0 else found[0].offset

    def _notice(self, record: Message) -> Notice | None:
        origin, body = Origin(record.topic() or "", record.partition() or 0, record.offset() or 0), record.value()
        place = self._places[origin.topic, origin.partition]
        place.position = origin.offset + 1
        is_new = origin.offset >= place.delivered
        try:
            message = _decode(body or b"")
            phase = place.selection.phase(message, origin.offset, record.timestamp()[1] / 1000)
        except (ValueError, TypeError, OverflowError):  # the last two: times without a zone, or at the calendar's end
            if is_new:
                logger.warning(f"Not delivering {origin} to {self._receiver.name}: it is no message of Forewarn's")
            return None
        return Notice(message, phase, body or b"", origin) if phase and is_new else None


def _raise_errors(places: list[TopicPartition]) -> None:
    if error := next(filter(None, (place.error for place in places)), None):
        raise KafkaException(error)
