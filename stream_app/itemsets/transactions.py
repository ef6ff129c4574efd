"""Transactions with named items, from Python's collections or an alarm log."""

import array
import functools
import itertools
import operator
from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from stream_app.compiled import Array
from stream_app.records.batch import AlarmBatch
from stream_app.rules.rows import Rows, drop_repeats

_ROWS_AT_ONCE = 512  # their items stay in the cache between being listed and being read
_SPARE_NUMBERS = 1 << 16


@dataclass(frozen=True)
class Transactions:
    """Row `i` stands for `weights[i]` transactions. Its values are distinct, and are positions in `names`."""

    rows: Rows
    weights: Array
    names: Sequence[Any]

    @property
    def total(self) -> int:
        return int(self.weights.sum())

    @classmethod
    def of_rows(cls, rows: Rows, names: Sequence[Any]) -> "Transactions":
        """An item that a row repeats counts once. The rows are overwritten."""
        return cls(drop_repeats(rows, len(names)), np.ones(len(rows.starts) - 1, np.int64), names)

    @classmethod
    def of_lists(cls, lists: Sequence[Collection[Hashable]]) -> "Transactions":
        lengths = np.fromiter(map(len, lists), np.int64, len(lists))
        with suppress(TypeError, OverflowError):
            numbers = _whole_numbers(lists)
            size = int(numbers.max(initial=0)) + 1
            if len(numbers) == lengths.sum() and size <= len(numbers) + _SPARE_NUMBERS:
                return cls.of_rows(Rows.of_lengths(lengths, numbers), range(size))
        codes: dict[Hashable, int] = defaultdict(itertools.count().__next__)
        values = np.fromiter(map(codes.__getitem__, itertools.chain.from_iterable(lists)), np.int32, lengths.sum())
        return cls.of_rows(Rows.of_lengths(lengths, values), list(codes))

    @classmethod
    def of_pairs(cls, transactions: Array, items: Array, names: Sequence[Any], total: int) -> "Transactions":
        """From a transaction's number, below `total`, and an item's, in any order."""
        order = np.argsort(transactions, kind="stable")
        return cls.of_rows(Rows.of_lengths(np.bincount(transactions, minlength=total), items[order]), names)

    @classmethod
    def of_log(cls, log: AlarmBatch, window: int) -> "Transactions":
        """What one source raised in one window is a transaction."""
        windows = np.unique(log.time // max(window, 1), return_inverse=True)[1]
        observations, numbers = np.unique(windows * len(log.source_names) + log.source, return_inverse=True)
        return cls.of_pairs(numbers, log.alarm, log.alarm_names, len(observations))


def _whole_numbers(lists: Sequence[Collection[Any]]) -> Array:
    """Items that are small whole numbers can be their own codes, which is several times faster than looking them up."""
    numbers = array.array("I")
    for first in range(0, len(lists), _ROWS_AT_ONCE):
        numbers += array.array("I", functools.reduce(operator.iconcat, lists[first : first + _ROWS_AT_ONCE], []))
    return np.frombuffer(numbers, np.uint32)
