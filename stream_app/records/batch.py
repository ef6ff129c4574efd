"""Events in columns: alarms, and among them signals, readings and symptoms."""

from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from typing import Self

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.records.names import areas_of, compact, encode, unite
from stream_app.records.packing import FAR, is_column
from stream_app.records.readings import ReadingBatch, Values


class Signal(StrEnum):
    """What a row can say in place of an alarm. No alarm's name starts with NUL."""

    QUIET = "\0quiet"  # the source, and its area, raised nothing more up to this time
    INSPECTED = "\0inspected"
    OUT_OF_SERVICE = "\0out of service"
    IN_SERVICE = "\0in service"
    REPLACED = "\0replaced"
    FAILED = "\0failed"
    READING = "\0reading"


SYMPTOM = "\0:"
"""Starts the name of what sensors show, which rules may ask for but never predict."""


def is_signal(name: str) -> bool:
    """Whether it is anything but an alarm."""
    return name.startswith("\0")


def is_symptom(name: str) -> bool:
    return name.startswith(SYMPTOM)


class AlarmBatch(msgspec.Struct, frozen=True, eq=False):
    """Alarm onsets in arrival order. `source` and `alarm` index the two lists of names."""

    time: np.ndarray  # int64 microseconds since the epoch, UTC
    source: np.ndarray  # int32
    alarm: np.ndarray  # int32
    source_names: list[str]
    alarm_names: list[str]
    source_areas: list[str] = []  # beside `source_names`, or empty if none has an area
    values: Values | None = None  # by row, if any is a reading

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: slice | Array) -> Self:
        values = None if self.values is None else self.values.take(rows)
        return msgspec.structs.replace(
            self, time=self.time[rows], source=self.source[rows], alarm=self.alarm[rows], values=values
        )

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
        return self.rows_where(names.__contains__)

    def rows_where(self, test: Callable[[str], bool]) -> Array:
        """A mask of the rows whose alarm or signal passes."""
        return np.asarray(np.array(list(map(test, self.alarm_names)), bool)[self.alarm])

    def readings(self) -> tuple[ReadingBatch, Array]:
        """The readings, and their rows."""
        rows = np.flatnonzero(self.rows_of(Signal.READING))
        part = self if len(rows) == len(self) else self.take(rows)
        values = Values.none(len(rows)) if part.values is None else part.values
        return ReadingBatch(part.time, part.source, self.source_names, values, self.source_areas), rows

    def is_whole(self) -> bool:
        """For what was unpacked: kernels check no bounds."""
        rows = self.time.size
        return (
            self.time.dtype == np.int64
            and is_column(self.time, rows, -FAR, FAR)
            and is_column(self.source, rows, 0, len(self.source_names))
            and is_column(self.alarm, rows, 0, len(self.alarm_names))
            and len(self.source_areas) in (0, len(self.source_names))
            and (self.values is None or self.values.is_whole(rows))
        )

    def without_values(self) -> Self:
        return msgspec.structs.replace(self, values=None)

    def compact(self) -> "AlarmBatch":
        """With just the names in use."""
        source, source_names = compact(self.source, self.source_names)
        alarm, alarm_names = compact(self.alarm, self.alarm_names)
        areas = areas_of(source_names, [(self.source_names, self.source_areas)])
        values = self.values.compact() if self.values is not None and Signal.READING in alarm_names else None
        return AlarmBatch(self.time, source, alarm, source_names, alarm_names, areas, values)

    @classmethod
    def of_readings(cls, readings: ReadingBatch) -> Self:
        alarm, names = np.zeros(len(readings), np.int32), [Signal.READING.value]
        return cls(
            readings.time, readings.source, alarm, readings.source_names, names, readings.source_areas, readings.values
        )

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
        areas = areas_of(source_names, [(part.source_names, part.source_areas) for part in parts])
        values = None
        if any(part.values is not None for part in parts):
            values = Values.join([Values.none(len(part)) if part.values is None else part.values for part in parts])
        time = np.concatenate([part.time for part in parts])
        return cls(time, source, alarm, source_names, alarm_names, areas, values)
