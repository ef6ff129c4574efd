"""Columns of text as codes into their distinct values."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.compiled import Array
from stream_app.records.names import tidy
from stream_app.records.times import to_numpy

JOINER = "\x1f"


@dataclass(frozen=True)
class Coded:
    """A column of text: each row's index into its distinct values."""

    codes: Array
    values: list[str]

    @classmethod
    def of(cls, blocks: list[pa.DictionaryArray]) -> "Coded":
        column = pa.chunked_array(blocks, pa.dictionary(pa.int32(), pa.string())).combine_chunks()
        values = [" ".join(filter(None, map(_unquoted, text.split(JOINER)))) for text in column.dictionary.to_pylist()]
        if all(re.fullmatch(r"(\d+\.0)?", value) for value in values):  # whole numbers that were saved as fractions
            values = [value.removesuffix(".0") for value in values]
        return cls(to_numpy(column.indices), values)

    def first_for(self, keys: "Coded", usable: Array) -> list[str]:
        """For each value of `keys`, the first that is not blank here."""
        rows = np.flatnonzero(usable & self.rows_where(bool))
        first = dict(zip(*(part.tolist() for part in np.unique(keys.codes[rows], return_index=True)), strict=True))
        return [self.values[self.codes[rows[first[key]]]] if key in first else "" for key in range(len(keys.values))]

    def rows_where(self, test: Callable[[str], object]) -> Array:
        return np.asarray(np.array([bool(test(value)) for value in self.values], bool)[self.codes])


def joined(columns: Sequence[pa.Array], joiner: str) -> pa.Array:
    texts = [column.cast(pa.string()) for column in columns]
    texts = [text.fill_null("") if text.null_count else text for text in texts]
    return texts[0] if len(texts) == 1 else pc.binary_join_element_wise(*texts, _scalar(joiner))


def _scalar(text: str) -> pa.Scalar:
    """Arrow's own way imports pandas, which takes longer than reading a small log."""
    buffers = [None, pa.py_buffer(np.array([0, len(text.encode())], np.int32)), pa.py_buffer(text.encode())]
    return pa.Array.from_buffers(pa.string(), 1, buffers)[0]


def _unquoted(cell: str) -> str:
    """Quotes that follow a space after the separator reach us as text."""
    name = tidy(cell)
    return tidy(name[1:-1]) if cell.startswith(' "') and name.endswith('"') else name
