"""Rows of integers of any length in two flat arrays, and the kernels that count, copy and index them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array, inlined, kernel, subkernel, unsigned


class Rows(NamedTuple):
    """Row `i` is `values[starts[i]:starts[i + 1]]`."""

    starts: Array  # int64
    values: Array  # int32

    @classmethod
    def of_lengths(cls, lengths: Array, values: Array) -> "Rows":
        starts = np.zeros(len(lengths) + 1, np.int64)
        np.cumsum(lengths, out=starts[1:])
        return cls(starts, np.ascontiguousarray(values, np.int32))

    @classmethod
    def of_table(cls, table: Array) -> "Rows":
        return cls.of_lengths(np.full(len(table), table.shape[1]), table.ravel())


@inlined
def row(rows: Rows, index: int) -> Array:
    return rows.values[rows.starts[index] : rows.starts[index + 1]]


def first_twins(rows: Rows) -> Array:
    """For each row, the index of the first row that equals it."""
    count = len(rows.starts) - 1
    twins = np.empty(count, np.int32)
    _find_twins(rows, np.full(2 << count.bit_length(), -1, np.int32), twins)
    return twins


def distinct(rows: Rows) -> tuple[Array, Rows]:
    """Taking rows as sets: each one's index among the distinct ones, and those, followed by an empty row.

    It sorts each row in place.
    """
    sort_rows(rows)
    twins = first_twins(rows)
    is_first = twins == np.arange(len(twins), dtype=np.int32)
    sets = gather(rows, np.flatnonzero(is_first).astype(np.int32))
    return (np.cumsum(is_first, dtype=np.int32) - 1)[twins], Rows(np.append(sets.starts, sets.starts[-1]), sets.values)


def merged(rows: Rows, weights: Array) -> tuple[Rows, Array]:
    """Each distinct row, and the total weight of those that equal it."""
    twins = first_twins(rows)
    firsts = np.flatnonzero(twins == np.arange(len(twins), dtype=np.int32)).astype(np.int32)
    if len(firsts) == len(twins):
        return rows, weights
    return gather(rows, firsts), np.bincount(twins, weights)[firsts].astype(np.int64)


def drop_repeats(rows: Rows, size: int) -> Rows:
    """Each row with the first of its equal values, all below `size`. It overwrites `rows`."""
    _drop_repeats(rows, np.full(size, -1, np.int64))
    return Rows(rows.starts, rows.values[: rows.starts[-1]])


def joined_rows(parts: Sequence[Rows]) -> Rows:
    return Rows.of_lengths(
        np.concatenate([np.diff(part.starts) for part in parts]), np.concatenate([part.values for part in parts])
    )


def gather(rows: Rows, chosen: Array) -> Rows:
    """A copy of the chosen rows, side by side in memory."""
    starts = np.zeros(len(chosen) + 1, np.int64)
    _measure(rows, chosen, starts)
    copy = Rows(starts, np.empty(starts[-1], np.int32))
    _copy(rows, chosen, copy.values)
    return copy


def tally(rows: Rows, weights: Array, size: int) -> Array:
    """For each value below `size`, the total weight of the rows that hold it."""
    counts = np.zeros(size, np.int64)
    _tally(rows, weights, counts)
    return counts


def renumber(rows: Rows, kept: Array, size: int) -> Rows:
    """Each value replaced by its position in `kept`, or left out if it has none."""
    position = np.full(size, -1, np.int32)
    position[kept] = np.arange(len(kept))
    result = Rows(np.zeros_like(rows.starts), np.empty_like(rows.values))
    _renumber(rows, position, result)
    return Rows(result.starts, result.values[: result.starts[-1]])


def transpose(rows: Rows, chosen: Array, size: int) -> Rows:
    """For each value below `size`, the ascending positions in `chosen` of the rows that hold it."""
    counts = tally(rows, np.bincount(chosen, minlength=len(rows.starts) - 1), size)
    index = Rows.of_lengths(counts, np.empty(counts.sum(), np.int32))
    _transpose(rows, chosen, index.starts.copy(), index.values)
    return index


def to_bitmaps(rows: Rows, size: int) -> Array:
    """For each value below `size`, one bit a row: set where the row holds it."""
    bitmaps = np.zeros((size, (len(rows.starts) + 62) // 64), np.uint64)
    _set_bits(rows, bitmaps)
    return bitmaps


@subkernel
def sort(values: Array) -> None:
    """Shell's sort: numba's own allocates."""
    gap = len(values)
    while gap > 1:
        gap = 1 if gap < 16 else gap * 3 // 10 | 1
        for position in range(gap, len(values)):
            value, place = values[position], position
            while place >= gap and values[place - gap] > value:
                values[place] = values[place - gap]
                place -= gap
            values[place] = value


@subkernel
def set_bit(words: Array, start: int, bit: int) -> None:
    """In the bitmap that begins at `words[start]`."""
    words[unsigned(start + (bit >> 6))] |= np.uint64(1) << np.uint64(bit & 63)


@kernel
def sort_rows(rows: Rows) -> None:
    for index in range(len(rows.starts) - 1):
        sort(row(rows, index))


@subkernel
def _equal(first: Array, second: Array) -> bool:
    if len(first) != len(second):
        return False
    same = 0
    while same < len(first) and first[same] == second[same]:
        same += 1
    return same == len(first)


@kernel
def _find_twins(rows: Rows, table: Array, twins: Array) -> None:
    for index in range(len(twins)):
        code = np.uint64(0)
        for value in row(rows, index):
            code = (code + np.uint64(value + 1)) * np.uint64(0x9E3779B97F4A7C15)
            code ^= code >> np.uint64(29)
        slot = np.int64(code >> np.uint64(8)) & (len(table) - 1)
        while table[slot] >= 0 and not _equal(row(rows, table[slot]), row(rows, index)):
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot] = index
        twins[index] = table[slot]


@kernel
def _drop_repeats(rows: Rows, last_row: Array) -> None:
    start = end = 0
    for index in range(len(rows.starts) - 1):
        for value in rows.values[start : rows.starts[index + 1]]:
            rows.values[unsigned(end)] = value
            end += last_row[np.uint32(value)] != index
            last_row[np.uint32(value)] = index
        start, rows.starts[index + 1] = rows.starts[index + 1], end


@kernel
def _measure(rows: Rows, chosen: Array, starts: Array) -> None:
    for position in range(len(chosen)):
        starts[position + 1] = starts[position] + len(row(rows, chosen[position]))


@kernel
def _copy(rows: Rows, chosen: Array, values: Array) -> None:
    end = 0
    for index in chosen:
        for value in row(rows, index):
            values[end] = value
            end += 1


@kernel
def scatter(rows: Rows, places: Array, values: Array) -> None:
    """Copy each row into `values`, from its place on."""
    for index in range(len(places)):
        source, target = row(rows, index), values[places[index] :]
        for position in range(len(source)):
            target[position] = source[position]


@kernel
def _tally(rows: Rows, weights: Array, counts: Array) -> None:
    for index in range(len(weights)):
        for value in row(rows, index):
            counts[np.uint32(value)] += weights[index]


@kernel
def _renumber(rows: Rows, position: Array, result: Rows) -> None:
    end = 0
    for index in range(len(rows.starts) - 1):
        for value in row(rows, index):
            result.values[end] = position[value]
            end += position[value] >= 0
        result.starts[index + 1] = end


@kernel
def _transpose(rows: Rows, chosen: Array, ends: Array, values: Array) -> None:
    for position in range(len(chosen)):
        for value in row(rows, chosen[position]):
            end = ends[np.uint32(value)]
            values[unsigned(end)], ends[np.uint32(value)] = position, end + 1


@kernel
def _set_bits(rows: Rows, bitmaps: Array) -> None:
    for index in range(len(rows.starts) - 1):
        for value in row(rows, index):
            set_bit(bitmaps[value], 0, index)
