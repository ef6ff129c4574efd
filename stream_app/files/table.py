"""What the reader needs of a file or a data frame."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Protocol, TypeAlias

import pyarrow as pa

from stream_app.errors import InputError
from stream_app.files.numbers import typed_decimal_mark

if TYPE_CHECKING:
    import pandas as pd

SAMPLE_ROWS = 200

FieldPath: TypeAlias = tuple[str, ...]


class Table(Protocol):
    name: str
    stem: str
    form: str
    """What kind of table it is, for people."""
    columns: list[str]
    sample: list[list[str]]
    """The first rows, as text."""
    decimal: str | None
    """The decimal mark, where the table as a whole shows it: for `NumberColumn`."""
    misshape: str
    """What is wrong with a misshapen record."""
    misshapen: list[tuple[int, str]]
    """After reading: the records that are in no block, each with its number from 0 and its text."""

    def blocks(self, columns: Sequence[int]) -> Iterator[tuple[list[pa.Array], float]]:
        """These columns, a run of rows at a time, each with the share of the table read so far."""

    def locate(self, records: Sequence[int]) -> list[str]:
        """After reading: where users find these records."""


def column_names(fields: list[FieldPath]) -> list[str]:
    """Nested names are joined with points, but a reading's `values` keep their own, as they do on Kafka."""
    top = {field[0] for field in fields}
    return [".".join(f[1:] if f[0] == "values" and f[1:] and f[1] not in top else f) for f in fields]


def sample_of(blocks: Iterable[list[pa.Array]]) -> list[list[str]]:
    """The first rows that are not empty, as text."""
    sample: list[list[str]] = []
    for block in islice(blocks, SAMPLE_ROWS):
        columns = (column[:SAMPLE_ROWS].cast(pa.string()).to_pylist() for column in block)
        sample += filter(any, ([(cell or "").strip() for cell in row] for row in zip(*columns, strict=True)))
        if len(sample) >= SAMPLE_ROWS:
            break
    return sample[:SAMPLE_ROWS]


class FrameTable:
    """A pandas frame. A named index counts as columns."""

    form, misshape = "data frame", ""

    def __init__(self, frame: "pd.DataFrame") -> None:
        self._labels = frame.index
        named = [name for name in frame.index.names if name is not None and name not in frame.columns]
        self._frame = frame.reset_index(named) if named else frame
        self.name = self.stem = "frame"
        self.columns = [str(name) for name in self._frame.columns]
        head = self._frame.head(SAMPLE_ROWS).astype(object)
        self.sample = [[str(cell) for cell in row] for row in head.where(head.notna(), "").to_numpy()]
        self.decimal = typed_decimal_mark(self.sample)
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
