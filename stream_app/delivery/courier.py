"""One receiver's loop: read, send until taken, and only then commit."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from confluent_kafka import KafkaException

from stream_app.delivery.endpoints import Receiver
from stream_app.delivery.feed import Feed
from stream_app.delivery.metrics import Gauges
from stream_app.delivery.notices import Notice, Sender
from stream_app.delivery.outbox import Outbox
from stream_app.kafka.clients import Clients, Record, deliver
from stream_app.kafka.topics import ensure_topics
from stream_app.records.durations import SECOND, parse_duration
from stream_app.records.messages import Reject

Result = TypeVar("Result")


class Courier:
    def __init__(self, clients: Clients, partitions: int, receiver: Receiver, sender: Sender, gauges: Gauges) -> None:
        self._clients, self._partitions, self._receiver, self._sender = clients, partitions, receiver, sender
        self._since = time.time() - parse_duration(receiver.backlog) / SECOND
        self._outbox = Outbox(receiver.name, sender, self._set_aside, gauges)
        self._thread = ThreadPoolExecutor(1)  # Kafka's calls block, and decoding would hold up the web server

    async def run(self, stop: threading.Event) -> None:
        """Until `stop` is set, or Kafka fails. It may then be run again."""
        await self._call(ensure_topics, self._clients, [*self._receiver.topics, "rejects"], self._partitions)
        feed = Feed(self._clients, self._receiver, self._since)
        try:
            while not stop.is_set():
                await self._turn(feed)
        finally:
            self._outbox.clear()
            await self._sender.close()
            await self._call(feed.close)

    async def _turn(self, feed: Feed) -> None:
        generation = feed.generation
        notices = await self._call(feed.read, self._outbox.has_room)
        if feed.generation != generation:
            self._outbox.clear()
        self._outbox.add(notices)
        await self._outbox.send_due()
        with suppress(KafkaException):  # the next turn tries again, or learns that the partitions have gone
            await self._call(feed.commit, self._outbox.waiting)

    async def _set_aside(self, notice: Notice, reason: str) -> None:
        name, source = self._receiver.name, notice.message.source
        detail = f"{name} refused it: {reason}"
        identity = f"{notice.key}-{name}"
        reject = Reject(identity, source, "undeliverable", detail, notice.origin, len(notice.body), notice.body)
        record = Record(self._clients.connection.name("rejects"), msgspec.json.encode(reject), source.encode())
        await self._call(deliver, self._clients.producer(), [record])

    async def _call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)
