"""The console over a replay, with no broker. Each viewer chooses a moment of the log's time, or plays it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from functools import cached_property

import numpy as np

from stream_app.console.plant import Catalogue, Change, Extent, ModelEntry, News, Scene
from stream_app.console.recording import Recording
from stream_app.console.server import free_port, serve
from stream_app.console.settings import ConsoleSettings
from stream_app.engine.model import Model
from stream_app.records.batch import AlarmBatch, Signal
from stream_app.records.durations import SECOND, format_duration
from stream_app.records.readings import ReadingBatch
from stream_app.records.times import EPOCH, from_datetime, to_datetime

_ACTIVITY_BARS = 160
_MOST_NEWS = 10_000


class OfflineConsole:
    """`log` is in time order, and may hold readings. A bad address is refused here, before the replay."""

    def __init__(self, model: Model, settings: ConsoleSettings, log: AlarmBatch) -> None:
        settings.check_exposure()
        free_port(settings)
        self._settings, self._log = settings, log.without_values()
        self._readings = None if log.values is None else log.readings()[0]
        if self._readings is not None:
            self._log = self._log.take(~log.rows_of(Signal.READING))
        self._models = [(EPOCH, model)]
        self._recording, self._lock = Recording(), threading.Lock()

    def feed(self, lines: bytes | memoryview, model: Model | None = None) -> None:
        """Whole JSON lines of output messages, with the model that made them if retraining may have changed it."""
        if model and model.id != self._models[-1][1].id:
            self._models.append((self._recording.latest, model))
        self._recording.add(bytes(lines))

    def serve(self, announce: Callable[[str], object]) -> None:
        """Until Ctrl-C or SIGTERM. `announce` gets the URL once it answers."""
        with closing(self._recording):
            serve(self, self._settings, announce)

    @contextmanager
    def scene(self, at: datetime | None) -> Iterator[Scene]:
        with self._lock:
            now = self._within(at)
            board, since = self._recording.board_at(now)
            yield Scene(
                to_datetime(now),
                board,
                [self._log.take(slice(np.searchsorted(self._log.time, now, side="right")))],
                self._catalogue(to_datetime(now)),
                since=None if since is None else to_datetime(since),
                recording=self._extent(now),
            )

    def readings(self, source: str) -> ReadingBatch | None:
        return self._readings

    def follow(self, at: datetime | None, speed: float) -> Callable[[], News]:
        with self._lock:
            start, started, last = self._within(at), time.monotonic(), self._ends[1]
            position = self._recording.position(start)

        def news() -> News:
            nonlocal position
            now = min(last, start + round((time.monotonic() - started) * speed * SECOND))
            with self._lock:
                before, position = position, self._recording.position(now)
                first = max(before, position - _MOST_NEWS)
                messages = self._recording.messages(slice(first, position))
            return News(to_datetime(now), position, messages, first - before, ended=now == last)

        return news

    @cached_property
    def _ends(self) -> tuple[int, int]:
        columns = [self._log.time, self._recording.times, *([self._readings.time] if self._readings else [])]
        ends = [int(end) for times in columns if len(times) for end in (times.min(), times.max())]
        return min(ends, default=0), max(ends, default=0)

    @cached_property
    def _outline(self) -> tuple[datetime, list[int]]:
        edges = np.linspace(self._ends[0], self._ends[1] + 1, _ACTIVITY_BARS + 1).astype(np.int64)
        activity = np.diff(np.searchsorted(self._log.time, edges)).tolist()
        return to_datetime(self._recording.busiest() or self._ends[1]), activity

    def _within(self, at: datetime | None) -> int:
        first, last = self._ends
        return min(max(from_datetime(at), first), last) if at else last

    def _extent(self, now: int) -> Extent:
        times, (first, last) = self._recording.beginnings, self._ends
        before, after = np.searchsorted(times, [now, now + 1])
        previous = to_datetime(times[before - 1]) if before else None
        following = to_datetime(times[after]) if after < len(times) else None
        return Extent(to_datetime(first), to_datetime(last), previous, following, *self._outline)

    def _catalogue(self, now: datetime) -> Catalogue:
        (_, given), *retrained = [(since, model) for since, model in self._models if since <= max(now, EPOCH)]
        active = retrained[-1][1] if retrained else given
        origins = [(None, given, "given to the replay"), *((since, model, "retrained") for since, model in retrained)]
        entries = [
            ModelEntry(model.id, model is active, since, origin, format_duration(model.window), len(model.rules))
            for since, model, origin in origins
        ]
        return Catalogue(active, entries, [Change(since, "activation", f"model {m.id}") for since, m in retrained])
