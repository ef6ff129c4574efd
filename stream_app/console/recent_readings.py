"""A source's latest readings, from the end of the input topic. Nothing is read until a page asks."""

import re
import threading
import time
from collections import deque
from operator import methodcaller

import numpy as np

from stream_app.kafka.avro import AvroReader
from stream_app.kafka.clients import Clients
from stream_app.kafka.decoding import Decoder
from stream_app.kafka.following import Tail
from stream_app.kafka.settings import InputSettings
from stream_app.records.readings import ReadingBatch

MOST_MESSAGES, MOST_BYTES, MOST_OF_A_SOURCE = 200_000, 48 << 20, 5000
_REST = 20  # times as long as the reading took
_KEPT_SOURCES = 20


class RecentReadings:
    """The messages are kept as they came, and only those that mention the source are decoded."""

    def __init__(self, clients: Clients, avro: AvroReader | None) -> None:
        self._clients, self._avro, self._lock = clients, avro, threading.Lock()
        self._tail: Tail | None = None
        self._messages: deque[bytes] = deque()
        self._size = 0
        self._decoded: dict[str, ReadingBatch | None] = {}
        self._fresh_until = 0.0

    def of(self, source: str, settings: InputSettings) -> ReadingBatch | None:
        with self._lock:
            started = time.thread_time()
            if time.monotonic() > self._fresh_until:
                self._catch_up()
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

    def _catch_up(self) -> None:
        topic = self._clients.connection.name("readings")
        self._tail = self._tail or Tail(self._clients, topic, MOST_MESSAGES, MOST_BYTES)
        messages = sorted(self._tail.read(), key=methodcaller("timestamp"))
        if values := [value for message in messages if (value := message.value())]:
            self._messages += values
            self._size += sum(map(len, values))
            self._decoded.clear()
        while len(self._messages) > MOST_MESSAGES or self._size > MOST_BYTES:
            self._size -= len(self._messages.popleft())

    def _decode(self, source: str, settings: InputSettings) -> ReadingBatch | None:
        # The longest part of the name that no JSON writer spells with escapes.
        mention = max(re.findall(r"[\w.:#-]*", source, re.ASCII), key=len).encode()
        values: list[bytes | None] = [value for value in self._messages if mention in value]
        decoder, parts = Decoder(settings, self._avro, "readings"), list[ReadingBatch]()
        while values and sum(map(len, parts)) < MOST_OF_A_SOURCE:
            values, last = values[:-MOST_OF_A_SOURCE], values[-MOST_OF_A_SOURCE:]
            decoded = decoder.decode(last, lambda: [None] * len(last), time.time_ns() // 1000)  # noqa: B023
            own = np.array([name == source for name in decoded.batch.source_names])[decoded.batch.source]
            if (rows := own & decoded.accepted).any():
                parts.insert(0, decoded.batch.take(rows).readings()[0])
        return ReadingBatch.join(parts) if parts else None
