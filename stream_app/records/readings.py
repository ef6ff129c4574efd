"""Sensor readings in columns."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.records.names import areas_of, compact, encode, respelt, unite
from stream_app.records.packing import is_column
from stream_app.records.rows import ranges

MAX_CYCLE = 1e15


def to_number(value: Any) -> float:
    """NaN for what is none, such as `Bad`."""
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def to_numbers(values: list[Any]) -> Array:
    try:
        return np.fromiter(values, np.float64, len(values))
    except (TypeError, ValueError, OverflowError):
        return np.fromiter(map(to_number, values), np.float64, len(values))


def to_cycles(numbers: Array) -> Array:
    """What no counter reaches is a placeholder, or noise."""
    return np.where(np.abs(numbers) <= MAX_CYCLE, numbers, np.nan)


class Values(msgspec.Struct, frozen=True, eq=False):
    """Row `i` has the finite values `value[starts[i]:starts[i + 1]]`, each of the `channel` beside it."""

    starts: np.ndarray  # int64
    channel: np.ndarray  # int32, indexing `channel_names`
    value: np.ndarray  # float64
    cycle: np.ndarray  # float64 by row; NaN where none is given
    channel_names: list[str]

    def __len__(self) -> int:
        return len(self.cycle)

    @classmethod
    def of_table(cls, table: Array, channel_names: Sequence[str], cycle: Array | None = None) -> Self:
        """From a column a channel. What is not finite is missing."""
        present = np.isfinite(table)
        starts = np.concatenate([[0], np.cumsum(present.sum(axis=1))])
        channel = np.broadcast_to(np.arange(table.shape[1], dtype=np.int32), table.shape)[present]
        cycle = np.full(len(table), np.nan) if cycle is None else to_cycles(np.asarray(cycle, np.float64))
        return cls(starts, channel, np.asarray(table[present], np.float64), cycle, list(channel_names))

    @classmethod
    def none(cls, rows: int) -> Self:
        return cls.of_table(np.empty((rows, 0)), [])

    def to_table(self, channel_names: Sequence[str]) -> Array:
        """A column for each of these channels, NaN where it has no value."""
        columns = {name: column for column, name in enumerate(channel_names)}
        column = np.array([columns.get(name, -1) for name in self.channel_names], np.int64)[self.channel]
        table = np.full((len(self), len(channel_names)), np.nan)
        rows = np.repeat(np.arange(len(self)), np.diff(self.starts))
        table[rows[column >= 0], column[column >= 0]] = self.value[column >= 0]
        return table

    def take(self, rows: slice | Array) -> Self:
        firsts, counts = self.starts[:-1][rows], self.starts[1:][rows] - self.starts[:-1][rows]
        starts = np.concatenate([[0], np.cumsum(counts)])
        cells: slice | Array
        if isinstance(rows, slice) and rows.step is None and len(firsts):
            cells = slice(firsts[0], firsts[0] + starts[-1])
        else:
            cells = ranges(firsts, counts)
        return type(self)(starts, self.channel[cells], self.value[cells], self.cycle[rows], self.channel_names)

    def is_whole(self, rows: int) -> bool:
        """For what was unpacked."""
        cells = self.value.size
        return (
            is_column(self.starts, rows + 1, 0, cells + 1)
            and (self.starts[0], self.starts[-1]) == (0, cells)
            and bool((self.starts[1:] >= self.starts[:-1]).all())
            and is_column(self.channel, cells, 0, len(self.channel_names))
            and (self.value.shape, self.cycle.shape) == ((cells,), (rows,))
            and self.value.dtype == self.cycle.dtype == np.float64
            and bool(np.isfinite(self.value).all())
        )

    def spelt_as(self, known: Iterable[str]) -> Self:
        """With its channels spelt as in `known`."""
        if (spelt := respelt(self.channel_names, known)) == self.channel_names:
            return self
        codes, names = encode(spelt)
        return msgspec.structs.replace(self, channel=codes[self.channel], channel_names=names)

    def compact(self) -> Self:
        """With just the names in use."""
        channel, names = compact(self.channel, self.channel_names)
        return msgspec.structs.replace(self, channel=channel, channel_names=names)

    @classmethod
    def join(cls, parts: Sequence["Values"]) -> Self:
        channel, names = unite([compact(part.channel, part.channel_names) for part in parts])
        starts = np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)]))
        value, cycle = (np.concatenate([getattr(part, name) for part in parts]) for name in ("value", "cycle"))
        return cls(starts, channel, value, cycle, names)


class ReadingBatch(msgspec.Struct, frozen=True, eq=False):
    """Readings in arrival order: what one source measured at one time, a row."""

    time: np.ndarray  # int64 microseconds since the epoch, UTC
    source: np.ndarray  # int32, indexing `source_names`
    source_names: list[str]
    values: Values
    source_areas: list[str] = []  # beside `source_names`, or empty if none has an area

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: slice | Array) -> Self:
        return msgspec.structs.replace(
            self, time=self.time[rows], source=self.source[rows], values=self.values.take(rows)
        )

    def slices(self, size: int) -> Iterator[Self]:
        return (self.take(slice(start, start + size)) for start in range(0, len(self), size))

    @classmethod
    def join(cls, parts: Sequence["ReadingBatch"]) -> Self:
        """One batch after the other, with just the names in use, sorted."""
        source, names = unite([compact(part.source, part.source_names) for part in parts])
        areas = areas_of(names, [(part.source_names, part.source_areas) for part in parts])
        values = Values.join([part.values for part in parts])
        return cls(np.concatenate([part.time for part in parts]), source, names, values, areas)
