"""A source's latest readings, from the ends of the input topics. Nothing is read until a page asks."""

import re
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from operator import methodcaller

import numpy as np

from stream_app.console.plant import NotReady
from stream_app.kafka.avro import AvroReader
from stream_app.kafka.clients import TRANSIENT, Clients
from stream_app.kafka.decoding import Decoder
from stream_app.kafka.following import Tail
from stream_app.kafka.settings import Connection, InputSettings
from stream_app.records.readings import ReadingBatch

MOST_MESSAGES, MOST_BYTES, MOST_OF_A_SOURCE = 200_000, 48 << 20, 5000
_REST = 20  # times as long as the reading took
_KEPT_SOURCES = 20


class RecentReadings:
    """The messages are kept as they came, and only those that mention the source are decoded."""

    def __init__(self, connection: Connection, avro: AvroReader | None) -> None:
        self._connection, self._avro, self._lock = connection, avro, threading.RLock()
        self._tail: Tail | None = None
        self._messages: deque[tuple[bytes, bytes]] = deque()  # keys and values
        self._topics: list[str] = []
        self._size = 0
        self._decoded: dict[str, ReadingBatch | None] = {}
        self._fresh_until = 0.0

    def of(self, source: str, settings: InputSettings) -> ReadingBatch | None:
        with self._lock, self._starting_afresh_on_faults():
            started = time.thread_time()
            if time.monotonic() > self._fresh_until:
                self._catch_up(settings)
                self._fresh_until = time.monotonic() + 1
            if source not in self._decoded:
                if len(self._decoded) >= _KEPT_SOURCES:
                    self._decoded.clear()
                self._decoded[source] = self._decode(source, settings)
            rest = _REST * (time.thread_time() - started)
            self._fresh_until = min(self._fresh_until + rest, time.monotonic() + 60)
            return self._decoded[source]

    def forget(self) -> None:
        with self._lock:
            if self._tail:
                self._tail.close()
            self._tail, self._messages, self._size, self._decoded, self._fresh_until = None, deque(), 0, {}, 0.0

    @contextmanager
    def _starting_afresh_on_faults(self) -> Iterator[None]:
        try:
            yield
        except TRANSIENT as error:
            self.forget()
            raise NotReady(f"Cannot read the readings: {error}.") from None

    def _catch_up(self, settings: InputSettings) -> None:
        topics = [topic for topic, role in settings.roles(self._connection).items() if role == "readings"]
        if topics != self._topics:
            self.forget()
        self._tail = self._tail or Tail(Clients(self._connection), topics, MOST_MESSAGES, MOST_BYTES)
        self._topics = topics
        for message in sorted(self._tail.read(), key=methodcaller("timestamp")):
            self._messages.append(kept := (message.key() or b"", message.value() or b""))
            self._size += sum(map(len, kept))
            self._decoded.clear()
        while len(self._messages) > MOST_MESSAGES or self._size > MOST_BYTES:
            self._size -= sum(map(len, self._messages.popleft()))

    def _decode(self, source: str, settings: InputSettings) -> ReadingBatch | None:
        # The longest part of the name that no JSON writer spells with escapes.
        mention = max(re.findall(r"[\w.:#-]*", source, re.ASCII), key=len).encode()
        chosen = [(key, value) for key, value in self._messages if mention in value or mention in key]
        decoder, parts = Decoder(settings, self._avro, "readings"), list[ReadingBatch]()
        while chosen and sum(map(len, parts)) < MOST_OF_A_SOURCE:
            keys, values = map(list, zip(*chosen[-MOST_OF_A_SOURCE:], strict=True))
            del chosen[-MOST_OF_A_SOURCE:]
            decoded = decoder.decode(values, keys.copy, time.time_ns() // 1000)
            own = np.array([name == source for name in decoded.batch.source_names])[decoded.batch.source]
            if (rows := own & decoded.accepted).any():
                parts.insert(0, decoded.batch.take(rows).readings()[0])
        return ReadingBatch.join(parts) if parts else None
