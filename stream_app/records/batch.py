"""Alarms in columns."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import Self

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.records.names import compact, encode, unite


class Signal(StrEnum):
    """What a row can say in place of an alarm. No alarm's name starts with NUL."""

    QUIET = "\0quiet"  # the source, and its area, raised nothing more up to this time
    MAINTAINED = "\0maintained"
    OUT_OF_SERVICE = "\0out of service"
    IN_SERVICE = "\0in service"


def is_signal(name: str) -> bool:
    return name.startswith("\0")


class AlarmBatch(msgspec.Struct, frozen=True, eq=False):
    """Alarm onsets in arrival order. `source` and `alarm` index the two lists of names."""

    time: np.ndarray  # int64 microseconds since the epoch, UTC
    source: np.ndarray  # int32
    alarm: np.ndarray  # int32
    source_names: list[str]
    alarm_names: list[str]
    source_areas: list[str] = []  # beside `source_names`, or empty if none has an area

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: slice | Array) -> Self:
        return msgspec.structs.replace(self, time=self.time[rows], source=self.source[rows], alarm=self.alarm[rows])

    def slices(self, size: int) -> Iterator[Self]:
        return (self.take(slice(start, start + size)) for start in range(0, len(self), size))

    def in_time_order(self) -> Self:
        """Sorted by time; equal times keep their order."""
        if (self.time[1:] >= self.time[:-1]).all():
            return self
        return self.take(np.argsort(self.time, kind="stable"))

    def areas(self) -> list[str]:
        """Each source's area; an empty name is none."""
        return self.source_areas or [""] * len(self.source_names)

    def rows_of(self, *names: str) -> Array:
        """A mask of the rows with one of these alarms or signals."""
        return np.asarray(np.array([name in names for name in self.alarm_names], bool)[self.alarm])

    def compact(self) -> "AlarmBatch":
        """With just the names in use."""
        source, source_names = compact(self.source, self.source_names)
        alarm, alarm_names = compact(self.alarm, self.alarm_names)
        return AlarmBatch(self.time, source, alarm, source_names, alarm_names, _areas_of(source_names, [self]))

    @classmethod
    def from_names(cls, times: Sequence[int] | Array, sources: Sequence[str], alarms: Sequence[str]) -> Self:
        """A batch from one name a row."""
        (source, source_names), (alarm, alarm_names) = encode(sources), encode(alarms)
        return cls(np.asarray(times, np.int64), source, alarm, source_names, alarm_names)

    @classmethod
    def join(cls, batches: Sequence["AlarmBatch"]) -> Self:
        """One batch after the other, with just the names in use, sorted."""
        parts = [batch.compact() for batch in batches] or [cls.from_names([], [], [])]
        source, source_names = unite([(part.source, part.source_names) for part in parts])
        alarm, alarm_names = unite([(part.alarm, part.alarm_names) for part in parts])
        return cls(
            np.concatenate([part.time for part in parts]),
            source,
            alarm,
            source_names,
            alarm_names,
            _areas_of(source_names, parts),
        )


def _areas_of(sources: list[str], batches: Sequence[AlarmBatch]) -> list[str]:
    """The first that any batch gives for each."""
    pairs = (pair for batch in reversed(batches) for pair in zip(batch.source_names, batch.source_areas, strict=False))
    known = {source: area for source, area in pairs if area}
    return [known.get(source, "") for source in sources] if known else []
