"""What the views need of a plant, be it live or recorded."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Protocol

import msgspec

from stream_app.console.board import Board
from stream_app.engine.model import Model
from stream_app.records.batch import AlarmBatch
from stream_app.records.messages import Output
from stream_app.records.readings import ReadingBatch


class NotReady(Exception):
    """The plant cannot be shown yet. An empty page would pass for a quiet plant."""


class ModelEntry(msgspec.Struct, frozen=True):
    id: str
    active: bool
    registered: datetime | None
    origin: str
    window: str
    rules: int


class Change(msgspec.Struct, frozen=True):
    """An activation, or the result of a retraining."""

    time: datetime
    event: str
    detail: str


@dataclass(frozen=True)
class Catalogue:
    """The model in force, and how it came to be."""

    model: Model | None = None
    entries: Sequence[ModelEntry] = ()
    changes: Sequence[Change] = ()
    blocked: Sequence[str] = ()
    settings: dict[str, object] = field(default_factory=dict)


class Lag(msgspec.Struct, frozen=True):
    """Of the whole plant, in offsets not yet dealt with."""

    workers: int
    intake: int
    processor: int
    console: int


class Extent(msgspec.Struct, frozen=True):
    """Of a recording, seen from one moment in it."""

    first: datetime
    last: datetime
    previous: datetime | None  # when something new was last reported, and next will be
    next: datetime | None
    busiest: datetime
    activity: list[int]  # alarms in equal parts of the time


@dataclass(frozen=True)
class Scene:
    """The plant at one moment."""

    now: datetime
    board: Board
    alarms: Sequence[AlarmBatch]  # those up to now
    catalogue: Catalogue
    since: datetime | None = None  # messages before it were not read
    problems: Sequence[str] = ()
    lag: Lag | None = None
    recording: Extent | None = None


class News(NamedTuple):
    """What has happened since a follower last asked."""

    now: datetime
    version: int  # changes when the views may have
    messages: Sequence[Output]
    missed: int = 0
    ended: bool = False


class Plant(Protocol):
    """Called from any thread, and may block."""

    def scene(self, at: datetime | None) -> AbstractContextManager[Scene]:
        """It stays as it is within the block. Without a time, the latest."""

    def readings(self, source: str) -> ReadingBatch | None:
        """The source's recent ones, and maybe others'."""

    def follow(self, at: datetime | None, speed: float) -> Callable[[], News]:
        """From now on, or through a recording from `at`."""
