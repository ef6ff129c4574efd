"""NASA's layout of the PHM08 challenge and of C-MAPSS: no header, and 26 numbers a line."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.compiled import Array
from stream_app.errors import InputError, shorten
from stream_app.files.table import SAMPLE_ROWS

COLUMNS = ["unit", "cycle", *(f"setting_{n}" for n in range(1, 4)), *(f"sensor_{n}" for n in range(1, 22))]
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_HEADERLESS = re.compile(rf"\d+(\.0*)?([ \t,;]+({_NUMBER}|(?i:nan))){{5,}}[ \t,;]*")
_HEAD_BYTES = 4096


def headerless_width(path: Path) -> int:
    """How many numbers the first line has, if it has six or more and nothing else; otherwise 0."""
    try:
        lines = _text(path, _HEAD_BYTES).strip().splitlines() if path.is_file() else []
    except InputError:
        return 0
    return len(re.findall(r"[^ \t,;]+", lines[0])) if lines and _HEADERLESS.fullmatch(lines[0]) else 0


class NasaTable:
    """Gives the columns the names that live readings must use."""

    def __init__(self, path: Path, name: str) -> None:
        self.name, self.stem, self.columns = name, Path(name).stem, COLUMNS
        self.decimal: str | None = "."
        lines = pc.utf8_trim(pa.array(_text(path).splitlines()), " \t,;")
        cells = pc.split_pattern_regex(lines, r"\s*[,;]\s*|\s+")
        fits = pc.list_value_length(cells).to_numpy() == len(COLUMNS)
        self._rows = cells.filter(fits)
        self.misshapen = [(row, lines[row].as_py()[:200]) for row in np.flatnonzero(~fits).tolist()]
        self.sample: list[list[str]] = self._rows[:SAMPLE_ROWS].to_pylist()

    def blocks(self, columns: Sequence[int]) -> Iterator[tuple[list[pa.Array], float]]:
        arrays = [pc.list_element(self._rows, column) for column in columns]
        yield (
            [
                pc.replace_substring_regex(a, r"\.0*$", "") if c == 0 else a
                for c, a in zip(columns, arrays, strict=True)
            ],
            1.0,
        )

    def locate(self, records: Sequence[int]) -> list[str]:
        return [f"line {record + 1}" for record in records]


def read_true_lives(path: Path) -> Array:
    """A number a line, for the units in order of name. A first line of text is a header."""
    lines = [line.strip(" \t,;") for line in _text(path).strip().splitlines()]
    lines = [line for line in lines[bool(lines) and lines[0].replace("_", "").isalpha() :] if line]
    if wrong := [line for line in lines if not re.fullmatch(_NUMBER, line) or float(line) < 0]:
        raise InputError(f"{path} has the line {shorten(wrong[0])}. It must have one true life a line, and no more.")
    return np.array(lines, np.float64)


def _text(path: Path, size: int | None = None) -> str:
    try:
        with pa.input_stream(path) as stream:
            return str(stream.read(size).decode("utf-8-sig", "replace"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
