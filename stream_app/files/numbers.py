"""Columns of numbers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.compiled import Array

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


class NumberColumn:
    """Takes a column block by block. What a single value leaves open, the whole column may settle."""

    def __init__(self, table_name: str, name: str) -> None:
        self._table_name, self._name = table_name, name
        self._blocks: list[Array] = [np.empty(0)]

    def add(self, column: pa.Array) -> None:
        try:
            numbers = column.cast(pa.float64(), safe=False)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            text = pc.utf8_trim_whitespace(column.cast(pa.string()))
            numbers = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None).cast(pa.float64())
        self._blocks.append(numbers.to_numpy(zero_copy_only=False))

    def settle(self) -> Array:
        """All values as float64; NaN where a cell is blank or no number."""
        return np.concatenate(self._blocks)
