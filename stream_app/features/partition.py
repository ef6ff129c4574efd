"""Rows sorted into states by their features' codes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array

_KEYS_A_ROW = 16  # up to so many possible keys, a table of them is quicker than sorting


class Partition(NamedTuple):
    """Rows sorted into states, numbered from 0 without gaps."""

    state: Array
    size: int

    @classmethod
    def whole(cls, rows: int) -> "Partition":
        return cls(np.zeros(rows, np.int64), 1)

    @classmethod
    def of(cls, rows: int, parts: Iterable[tuple[Array, int]]) -> "Partition":
        """Each part is a code for every row, and the number of codes. States are in the order of their codes."""
        keys, size = np.zeros(rows, np.int64), 1
        for codes, count in parts:
            if size * count > _KEYS_A_ROW * rows:
                keys, size = _without_gaps(keys, size)
            keys *= count
            keys += codes
            size *= count
        return _without_gaps(keys, size)

    def split(self, codes: Array, code_count: int) -> "Partition":
        return _without_gaps(self.state * code_count + codes, self.size * code_count)


def _without_gaps(keys: Array, size: int) -> Partition:
    if size > _KEYS_A_ROW * len(keys):
        distinct, state = np.unique(keys, return_inverse=True)
        return Partition(state, len(distinct))
    is_used = np.zeros(size, np.bool_)
    is_used[keys] = True
    used, numbers = np.flatnonzero(is_used), np.empty(size, np.int64)
    numbers[used] = np.arange(len(used))
    return Partition(numbers.take(keys), len(used))
