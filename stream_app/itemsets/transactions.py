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
        _refuse_text(lists[:1])  # bytes would pass for numbers
        with suppress(TypeError, OverflowError):
            rows = _as_numbers(lists)
            size = int(rows.values.view(np.uint32).max(initial=0)) + 1
            if len(rows.values) == rows.starts[-1] and size <= len(rows.values) + _SPARE_NUMBERS:
                return cls.of_rows(rows, range(size))
        _refuse_text(lists)
        lengths = np.fromiter(map(len, lists), np.int64, len(lists))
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


def _refuse_text(lists: Sequence[object]) -> None:
    if any(issubclass(kind, str | bytes) for kind in set(map(type, lists))):
        raise TypeError("a transaction is text")


def _as_numbers(lists: Sequence[Collection[Any]]) -> Rows:
    """Items that are small whole numbers can be their own codes, which is several times faster than looking them up."""
    lengths, numbers = array.array("I"), array.array("I")
    for first in range(0, len(lists), _ROWS_AT_ONCE):
        some = lists[first : first + _ROWS_AT_ONCE]
        numbers.fromlist(functools.reduce(operator.iconcat, some, []))
        lengths.fromlist(list(map(len, some)))
    return Rows.of_lengths(np.frombuffer(lengths, np.uint32), np.frombuffer(numbers, np.int32))
