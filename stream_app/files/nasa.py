"""NASA's layout of the PHM08 challenge and of C-MAPSS: no header, and 26 numbers a line."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.compiled import Array
from stream_app.errors import InputError, shorten
from stream_app.files.delimited import DelimitedFile
from stream_app.files.table import SAMPLE_ROWS, Table
from stream_app.files.text import TextFile, explaining_errors

COLUMNS = ["unit", "cycle", *(f"setting_{n}" for n in range(1, 4)), *(f"sensor_{n}" for n in range(1, 22))]
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_BETWEEN, _PADDING = r"[ \t]*[,;][ \t]*|[ \t]+", " \t\r\n,;"
_FEWEST_COLUMNS = 6


def headerless_width(text: TextFile) -> int:
    """How many numbers the first line has, if it has several and nothing else; otherwise 0."""
    cells = re.split(_BETWEEN, "".join(text.head.lstrip(_PADDING)[:2000].splitlines()[:1]).rstrip(_PADDING))
    return len(cells) if len(cells) >= _FEWEST_COLUMNS and all(map(_NUMBER.fullmatch, cells)) else 0


class NasaTable:
    """Gives the columns the names that live readings must use."""

    form, misshape = "NASA's layout", "wrong number of fields"

    def __init__(self, text: TextFile) -> None:
        self.name, self.stem, self.columns = text.name, Path(text.name).stem, COLUMNS
        self.decimal: str | None = "."
        lines = pa.array(_lines(text))
        cells = pc.split_pattern_regex(lines, _BETWEEN)
        fits = pc.list_value_length(cells).to_numpy() == len(COLUMNS)
        self._rows = cells.filter(fits)
        self.misshapen = [(row, lines[row].as_py()[:200]) for row in np.flatnonzero(~fits).tolist()]
        self.sample: list[list[str]] = self._rows[:SAMPLE_ROWS].to_pylist()

    def blocks(self, columns: Sequence[int]) -> Iterator[tuple[list[pa.Array], float]]:
        yield [pc.list_element(self._rows, column) for column in columns], 1.0

    def locate(self, records: Sequence[int]) -> list[str]:
        return [f"line {record + 1}" for record in records]


def as_nasa(table: Table) -> Table:
    """The table itself, unless it is a text file without a header."""
    if not isinstance(table, DelimitedFile) or not (width := headerless_width(table.text)):
        return table
    if width != len(COLUMNS):
        raise InputError(
            f"{table.name} has no header, and {width} numbers a line where NASA's layout has {len(COLUMNS)}. "
            "Save it as CSV with a first line that names its columns."
        )
    return NasaTable(table.text)


def read_true_lives(path: Path) -> Array:
    """A number a line, for the units in order of name. A first line of words is a header."""
    lines = list(filter(None, _lines(TextFile.at(path, str(path), None))))
    lines = lines[1:] if lines and re.fullmatch(r"[^\d,;]+", lines[0]) else lines
    if wrong := [line for line in lines if not _NUMBER.fullmatch(line) or float(line) < 0]:
        raise InputError(f"{path} has the line {shorten(wrong[0])}. It must have one true life a line, and no more.")
    return np.array(lines, np.float64)


def _lines(text: TextFile) -> list[str]:
    with explaining_errors(text.name), text.open() as stream:
        return [line.strip(_PADDING + "\ufeff") for line in stream]
