"""The whole plant as the broker has it, whichever worker is asked.

The console shares an interpreter with the stream. So it reads only while somebody looks, rests after its work, and
skips ahead when it cannot keep up.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from itertools import islice

from stream_app.console.feed import Feed
from stream_app.console.plant import Catalogue, Lag, News, NotReady, Scene
from stream_app.console.recent_readings import RecentReadings
from stream_app.console.service import measure_lag, read_catalogue
from stream_app.errors import InputError
from stream_app.kafka.avro import AvroReader
from stream_app.kafka.clients import TRANSIENT, Clients
from stream_app.kafka.registry import Registry
from stream_app.kafka.settings import Connection, InputSettings
from stream_app.records.messages import Output
from stream_app.records.readings import ReadingBatch

IDLE_SECONDS = 120
"""After so long without a request, reading stops and the memory is given back."""

SHARE, FIRST_SHARE = 0.1, 0.5
"""Of one core: while following, and while the first viewer waits."""

_WAIT_SECONDS, _STOP_SECONDS = 10, 3
_NOTICED_BEHIND, _HOPELESSLY_BEHIND = 50_000, 500_000
_NOTICED_BATCHES = 1000
_KEPT_FOR_STREAMS = 20_000

logger = logging.getLogger("forewarn")


class _Over(Exception):
    """Nobody looks any more, or the worker is stopping."""


class LivePlant:
    def __init__(self, connection: Connection, avro: AvroReader | None, idle_seconds: float = IDLE_SECONDS) -> None:
        self._connection, self._idle_seconds = connection, idle_seconds
        self._readings = RecentReadings(connection, avro)
        self._state = threading.Condition()
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self._looked_at = self._rested_at = 0.0
        self._feed: Feed | None = None
        self._catalogue, self._inputs = Catalogue(), InputSettings()
        self._lag: Lag | None = None
        self._fault: str | None = None
        self._latest: deque[Output] = deque(maxlen=_KEPT_FOR_STREAMS)
        self._count = self._version = 0

    @property
    def is_reading(self) -> bool:
        return self._thread is not None

    def close(self) -> None:
        self._stop.set()
        if thread := self._thread:
            thread.join(_STOP_SECONDS)  # it may be waiting for a broker that is gone

    @contextmanager
    def scene(self, at: datetime | None) -> Iterator[Scene]:
        if at:
            raise InputError("`at` is for replays. A live console shows the present.")
        with self._looking() as feed:
            problems = [f"Out of date. {self._fault}"] if self._fault else self._problems(feed)
            yield Scene(
                feed.clock.now(), feed.board, feed.alarms, self._catalogue, feed.since, problems=problems, lag=self._lag
            )

    def readings(self, source: str) -> ReadingBatch | None:
        with self._looking():
            if self._fault or not source:
                return None
        return self._readings.of(source, self._inputs)

    def follow(self, at: datetime | None, speed: float) -> Callable[[], News]:
        with self.scene(at):
            seen = self._count

        def news() -> News:
            nonlocal seen
            with self._looking() as feed:
                new, seen = self._count - seen, self._count
                messages = list(islice(reversed(self._latest), new))[::-1]
                return News(feed.clock.now(), self._version, messages, new - len(messages))

        return news

    @contextmanager
    def _looking(self) -> Iterator[Feed]:
        with self._state:
            self._looked_at = time.monotonic()
            if not self._thread and not self._stop.is_set():
                self._thread = threading.Thread(target=self._run, name="console", daemon=True)
                self._thread.start()
            self._state.wait_for(lambda: self._feed or self._fault or self._stop.is_set(), _WAIT_SECONDS)
            if not self._feed:
                raise NotReady(self._fault or "Reading the latest messages from Kafka.")
            yield self._feed

    def _problems(self, feed: Feed) -> list[str]:
        problems, lag, model = [], self._lag, self._catalogue.model
        if not model:
            problems.append("No model is in force yet, so nothing is predicted.")
        if lag and not lag.workers:
            problems.append("No worker is processing the plant's events.")
        elif lag and (lag.intake > _NOTICED_BEHIND or lag.processor > _NOTICED_BATCHES):
            problems.append("The workers are catching up on a backlog, so predictions come late.")
        if lag and lag.console > _NOTICED_BEHIND:
            problems.append(f"The console is {lag.console:,} messages behind: it gives way to the stream.")
        if model and feed.since:
            windows = 1 + max((forecast.horizon.last for forecast in model.forecasts), default=0)
            if (time.time() - feed.since.timestamp()) * 1e6 < windows * model.window:
                problems.append("There were too many predictions to read back. Older open ones may be missing.")
        return problems

    def _run(self) -> None:
        self._rested_at = time.thread_time()
        while True:
            with suppress(_Over):
                self._keep_reading()
            self._readings.forget()
            with self._state:
                if self._is_over():  # else somebody has come meanwhile
                    self._thread = self._feed = self._fault = self._lag = None
                    self._catalogue = Catalogue()
                    self._latest.clear()
                    self._state.notify_all()
                    return

    def _keep_reading(self) -> None:
        while True:
            # New each time: after a broker's restart, an old admin client may never find a group's coordinator again.
            clients = Clients(self._connection)
            try:
                with ExitStack() as closers:
                    self._read(Feed(clients, closers), closers.enter_context(closing(Registry(clients))))
            except _Over:
                raise
            except Exception as error:  # the console must outlive any fault, and show it
                fault = f"Cannot read from Kafka: {clients.explain(error)}."
                if not isinstance(error, TRANSIENT) and fault != self._fault:
                    logger.exception("The console failed, and starts afresh")
                with self._state:
                    self._fault, self._version = fault, self._version + 1
                    self._state.notify_all()
                self._stop.wait(1)
                self._rest(SHARE)

    def _read(self, feed: Feed, registry: Registry) -> None:
        """Until a fresh start would be quicker. The earlier feed is shown until this one has caught up."""
        registry.sync()
        for outputs in feed.past_outputs():
            feed.board.take(outputs)
            self._rest(SHARE if self._feed else FIRST_SHARE)
        lag = self._survey(feed, registry)
        with self._state:
            if self._feed:  # streams are told of a gap
                self._count += max(1, lag.console)
                self._latest.clear()
            self._feed, self._fault, self._version = feed, None, self._version + 1
            self._state.notify_all()
        self._rested_at, surveyed_at = time.thread_time(), time.monotonic()
        while lag.console < _HOPELESSLY_BEHIND:
            if outputs := feed.read_outputs(0.2):
                with self._state:
                    feed.board.take(outputs)
                    self._latest += outputs
                    self._count, self._version = self._count + len(outputs), self._version + 1
            if time.monotonic() - surveyed_at > 2:
                lag, surveyed_at = self._survey(feed, registry), time.monotonic()
            self._rest(SHARE)

    def _survey(self, feed: Feed, registry: Registry) -> Lag:
        registry.refresh()
        self._catalogue, self._inputs = read_catalogue(registry), registry.current.settings.inputs
        self._version += feed.read_alarms()
        self._lag = lag = measure_lag(feed.clients, self._inputs, feed.behind())
        return lag

    def _rest(self, share: float) -> None:
        self._stop.wait((time.thread_time() - self._rested_at) * (1 / share - 1))
        self._rested_at = time.thread_time()
        if self._is_over():
            raise _Over

    def _is_over(self) -> bool:
        return self._stop.is_set() or time.monotonic() - self._looked_at > self._idle_seconds
