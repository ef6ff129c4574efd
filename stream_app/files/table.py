"""What the reader needs of a file or a data frame."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Protocol

import pyarrow as pa

from stream_app.errors import InputError
from stream_app.files.numbers import decimal_mark

if TYPE_CHECKING:
    import pandas as pd

SAMPLE_ROWS = 200


class Table(Protocol):
    name: str
    stem: str
    columns: list[str]
    sample: list[list[str]]
    """The first rows, as text."""
    decimal: str | None
    """The decimal mark, where the table as a whole shows it: for `NumberColumn`."""
    misshapen: list[tuple[int, str]]
    """After reading: the records that are in no block, each with its number from 0 and its text."""

    def blocks(self, columns: Sequence[int]) -> Iterator[tuple[list[pa.Array], float]]:
        """These columns, a run of rows at a time, each with the share of the table read so far."""

    def locate(self, records: Sequence[int]) -> list[str]:
        """After reading: where users find these records."""


class FrameTable:
    """A pandas frame. A named index counts as columns."""

    def __init__(self, frame: "pd.DataFrame") -> None:
        self._labels = frame.index
        named = [name for name in frame.index.names if name is not None and name not in frame.columns]
        self._frame = frame.reset_index(named) if named else frame
        self.name = self.stem = "frame"
        self.columns = [str(name) for name in self._frame.columns]
        head = self._frame.head(SAMPLE_ROWS).astype(object)
        self.sample = [[str(cell) for cell in row] for row in head.where(head.notna(), "").to_numpy()]
        self.decimal = decimal_mark(chain.from_iterable(self.sample), usual=".")
        self.misshapen: list[tuple[int, str]] = []

    def blocks(self, columns: Sequence[int]) -> Iterator[tuple[list[pa.Array], float]]:
        yield [self._column(column) for column in columns], 1.0

    def locate(self, records: Sequence[int]) -> list[str]:
        return [f"row {self._labels[record]}" for record in records]

    def _column(self, position: int) -> pa.Array:
        series = self._frame.iloc[:, position]
        try:
            column = pa.array(series.astype("string") if series.dtype == object else series, from_pandas=True)
        except (pa.ArrowException, UnicodeError) as error:
            raise InputError(
                f"Column {self.columns[position]} holds neither text, numbers nor times ({error})."
            ) from None
        column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
