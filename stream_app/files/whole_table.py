"""Tables that are read whole, and in which a bad row is refused, since its neighbours depend on it."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from stream_app.compiled import Array
from stream_app.errors import InputError, shorten
from stream_app.features.columns import MAX_CATEGORIES, Column, level_key
from stream_app.files.coded import JOINER, Coded, joined
from stream_app.files.numbers import NumberColumn
from stream_app.files.options import ReadOptions
from stream_app.files.table import Table
from stream_app.files.time_column import TimeColumn
from stream_app.records.times import NO_TIME

MAX_CELLS = 50_000_000
_NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"}
_STRAY_TEXT = 0.05  # of the cells of a column of numbers


class WholeTable:
    def __init__(self, table: Table, columns: Iterable[int]) -> None:
        self.table, self.rows = table, 0
        self._blocks: dict[int, list[pa.Array]] = {column: [] for column in sorted(set(columns))}
        for arrays, _ in table.blocks(list(self._blocks)):
            self.rows += len(arrays[0])
            if self.rows * len(arrays) > MAX_CELLS:
                raise InputError(f"{table.name} has more than {MAX_CELLS:,} cells. Give fewer rows or columns.")
            for blocks, array in zip(self._blocks.values(), arrays, strict=True):
                blocks.append(array)
        if not self.rows:
            raise InputError(f"{table.name} has a header and no rows.")
        misshapen = [record for record, _ in table.misshapen]
        self._records = np.delete(np.arange(self.rows + len(misshapen)), misshapen)
        table.locate([])  # refuses a file in which a stray quote has swallowed rows
        for record, text in table.misshapen:
            if text and record < self._records[-1]:  # after the last row it is a footer
                raise InputError(
                    f"{table.name}, {table.locate([record])[0]}: {shorten(text)} has more or fewer cells than the "
                    "header. Mend the row."
                )

    def text(self, *columns: int) -> Coded:
        """Spellings that differ only by padding share a code."""
        blocks = zip(*(self._blocks[column] for column in columns), strict=True)
        coded = Coded.of([joined(parts, JOINER).dictionary_encode() for parts in blocks])
        values, codes = np.unique(np.array(coded.values, object), return_inverse=True)
        return Coded(codes[coded.codes], values.tolist())

    def numbers(self, column: int) -> Array:
        """NaN for what is no finite number."""
        numbers = NumberColumn(self.table.name, self.table.columns[column], self.table.decimal)
        for block in self._blocks[column]:
            numbers.add(block)
        values = numbers.settle()
        return np.where(np.abs(values) < 1e150, values, np.nan)

    def is_blank(self, column: int) -> Array:
        return self.text(column).rows_where(lambda cell: cell.casefold() in _NO_VALUE)

    def times(self, columns: Sequence[int], options: ReadOptions, usable: Array) -> Array:
        times = TimeColumn(self.table.name, options)
        for parts in zip(*(self._blocks[column] for column in columns), strict=True):
            times.add_parts(parts)
        settled = times.settle()
        self.refuse(usable & (settled == NO_TIME), "has no time that can be read. Mend it, or give --time-format")
        return settled

    def column(self, position: int, rows: Array) -> Column:
        """As numbers if nothing is lost by that but a few stray words, else as text."""
        name, numbers = self.table.columns[position], self.numbers(position)[rows]
        if not np.isnan(numbers).any():
            return Column(name, numbers)
        stray = np.isnan(numbers) & ~self.is_blank(position)[rows]
        if not stray.any() or (stray.mean() < _STRAY_TEXT and len(np.unique(numbers)) > MAX_CATEGORIES + 1):
            return Column(name, numbers)
        return self.as_text(position, rows)

    def as_text(self, position: int, rows: Array | slice) -> Column:
        text = self.text(position)
        levels = merged_spellings(Coded(text.codes[rows], text.values))
        return Column(self.table.columns[position], levels.codes.astype(np.float64), levels.values)

    def refuse(self, bad: Array, problem: str) -> None:
        if bad.any():
            place, more = self.table.locate([int(self._records[bad.argmax()])])[0], int(bad.sum()) - 1
            raise InputError(f"{self.table.name}, {place}{f' (and {more:,} more)' * bool(more)} {problem}.")


def merged_spellings(text: Coded) -> Coded:
    """With just the values in use, sorted, each in its most common spelling."""
    counts, keys = np.bincount(text.codes), [str(level_key(value)) for value in text.values]
    spellings: dict[str, str] = {}
    for code in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        spellings.setdefault(keys[code], text.values[code])
    numbers = {key: number for number, key in enumerate(sorted(spellings))}
    return Coded(np.array([numbers.get(key, 0) for key in keys])[text.codes], [spellings[key] for key in numbers])
