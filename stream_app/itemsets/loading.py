"""Loading in two passes, which keeps in memory only the frequent items of the distinct transactions.

The first pass counts in a table of fixed size, in which names share counters, so that memory does not depend on how
many rare items there are. A shared count is never too low: no frequent item is lost, and mining drops the others.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from stream_app.compiled import Array, kernel
from stream_app.itemsets.settings import ItemsetSettings
from stream_app.itemsets.transactions import Transactions
from stream_app.progress import Progress
from stream_app.rules.rows import Rows, drop_repeats, joined_rows, merged, renumber, sort_rows, tally
from stream_app.threads import one_ahead

_COUNTER_BITS = 22
_FULL = (1 << 32) - 1
_LEAST_TO_MERGE = 1 << 19  # rows and values


class Block(NamedTuple):
    """Some of the transactions. A row may repeat a name."""

    rows: Rows
    names: pa.StringArray
    done: float  # the share of all


Blocks: TypeAlias = Callable[[], Iterator[Block]]
"""Each call starts a pass."""


def load(blocks: Blocks, settings: ItemsetSettings, progress: Progress) -> Transactions:
    counters, total = np.zeros(1 << _COUNTER_BITS, np.uint32), 0
    for block in one_ahead(blocks()):
        _count(block.rows.values, _counters_of(block.names), counters)
        total += len(block.rows.starts) - 1
        progress("Counting items", block.done)
    is_hopeful = counters >= min(settings.least_count(total), _FULL)
    del counters
    codes: dict[str, int] = {}

    def encoded(step: str) -> Iterator[Rows]:
        for block in one_ahead(blocks()):
            yield _encode(block, is_hopeful, codes)
            progress(step, block.done)

    if settings.most_count(total) == total:
        return Transactions(*_merge_all(encoded("Reading")), list(codes))
    # Only an exact count can show that an item is too common, and that takes a pass of its own.
    counts = np.zeros(0, np.int64)
    for rows in encoded("Counting common items"):
        counts = tally(rows, _ones(rows), len(codes)) + np.pad(counts, (0, len(codes) - len(counts)))
    kept, names = np.flatnonzero(counts <= settings.most_count(total)), list(codes)
    parts = (renumber(rows, kept, len(names)) for rows in encoded("Reading"))
    return Transactions(*_merge_all(parts), [names[code] for code in kept.tolist()])


def _encode(block: Block, is_hopeful: Array, codes: dict[str, int]) -> Rows:
    """The names that may be frequent, by their codes. New ones are added to `codes`."""
    kept = np.flatnonzero(is_hopeful[_counters_of(block.names)])
    # pa.array would import pandas, which takes longer than mining a small file.
    names = block.names.take(pa.Array.from_buffers(pa.int64(), len(kept), [None, pa.py_buffer(kept)])).to_pylist()
    numbers = np.array([codes.setdefault(name, len(codes)) for name in names], np.int32)
    rows = renumber(block.rows, kept, len(block.names))
    return drop_repeats(Rows(rows.starts, numbers[rows.values]), len(codes))


def _merge_all(parts: Iterator[Rows]) -> tuple[Rows, Array]:
    """Merging only when the new rows are as large as the merged ones keeps the time in proportion to the input."""
    none = Rows.of_lengths(np.zeros(0, np.int64), np.zeros(0, np.int32))
    held, weights, unmerged = [none], [_ones(none)], 0
    for rows in parts:
        sort_rows(rows)
        held.append(rows)
        weights.append(_ones(rows))
        unmerged += len(rows.starts) + len(rows.values)
        if unmerged >= max(_LEAST_TO_MERGE, len(held[0].starts) + len(held[0].values)):
            held, weights = [joined_rows(held)], [np.concatenate(weights)]
            (held[0], weights[0]), unmerged = merged(held[0], weights[0]), 0
    return joined_rows(held), np.concatenate(weights)


def _ones(rows: Rows) -> Array:
    return np.ones(len(rows.starts) - 1, np.int64)


def _counters_of(names: pa.StringArray) -> Array:
    _, offsets, text = names.buffers()
    counters = np.empty(len(names), np.int64)
    if len(names):
        _hash(np.frombuffer(offsets, np.int32)[names.offset :], np.frombuffer(text, np.uint8), counters)
    return counters


@kernel
def _count(values: Array, places: Array, counters: Array) -> None:
    for value in values:
        counters[places[value]] += counters[places[value]] < _FULL


@kernel
def _hash(offsets: Array, text: Array, counters: Array) -> None:
    for name in range(len(counters)):
        code = np.uint64(0)
        for byte in text[offsets[name] : offsets[name + 1]]:
            code = (code ^ (code >> np.uint64(29)) ^ np.uint64(byte)) * np.uint64(0x9E3779B97F4A7C15)
        counters[name] = code >> np.uint64(64 - _COUNTER_BITS)
