"""CSV and its relatives, read in blocks by Arrow."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, pairwise

import pyarrow as pa
import pyarrow.csv

from stream_app.errors import InputError
from stream_app.files.limits import (
    MAX_LINE_BYTES,
    MAX_MISSHAPEN_ROWS,
    MAX_TITLE_LINES,
    check_blank_cells,
    check_misshapen,
    check_width,
)
from stream_app.files.numbers import decimal_mark
from stream_app.files.table import SAMPLE_ROWS
from stream_app.files.text import TextFile, explaining_errors

_BLOCK_CELLS = 1 << 17


class DelimitedFile:
    """A table in a text file. Its header is the line in which `count_roles` knows most columns."""

    misshape = "wrong number of fields"

    def __init__(self, text: TextFile, count_roles: Callable[[list[str]], int], separators: str = ",;\t|") -> None:
        self.text, self.name, self.stem = text, text.name, text.path.stem
        self.misshapen: list[tuple[int, str]] = []
        self._records = 0
        with explaining_errors(self.name):
            self._find_header(list(islice(io.StringIO(text.head, ""), 2 * SAMPLE_ROWS)), count_roles, separators)
        self.form = f"{text.encoding} text, separated by {self._separator!r}, header in line {self._header_lines}"
        # Where the comma is the decimal mark, programs separate fields by something else.
        self.decimal = decimal_mark(chain.from_iterable(self.sample), usual="." if self._separator == "," else None)

    def blocks(self, columns: Sequence[int]) -> Iterator[tuple[list[pa.Array], float]]:
        self._records, self.misshapen = 0, []
        if not self.sample:
            return
        read = self._padded_blocks if self._shortest < self._width else self._even_blocks
        with explaining_errors(self.name):
            check_blank_cells(self.name, self.text.path.stat().st_size, self._lines * self._width)
            try:
                for block, done in read(columns):
                    self._records += len(block[0]) if block else 0
                    yield block, done
            finally:  # Arrow hides what its callback raises
                check_misshapen(self.name, len(self.misshapen))

    def locate(self, records: Sequence[int]) -> list[str]:
        """Also refuses a file in which a stray quote has swallowed lines."""
        lines = {record: self._header_lines + record + 1 for record in records}
        with explaining_errors(self.name):
            if self._lines != self._header_lines + self._records + len(self.misshapen):
                lines |= {record: line for record, line in enumerate(self._first_lines()) if record in lines}
        return [f"line {lines[record]}" for record in records]

    def _even_blocks(self, columns: Sequence[int]) -> Iterator[tuple[list[pa.Array], float]]:
        def skip(row: pa.csv.InvalidRow) -> str:
            self._note_misshapen(row.number - self._header_lines - 1, row.text)
            return "skip" if len(self.misshapen) <= MAX_MISSHAPEN_ROWS else "error"

        names = [str(column) for column in columns]
        with pa.OSFile(str(self.text.path)) as raw:
            reader = pa.csv.open_csv(
                raw,
                pa.csv.ReadOptions(
                    use_threads=False,  # or misshapen rows have no numbers
                    block_size=MAX_LINE_BYTES,
                    skip_rows=self._header_lines,
                    column_names=[str(column) for column in range(self._width)],
                    encoding=self.text.encoding,
                ),
                pa.csv.ParseOptions(
                    delimiter=self._separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=skip,
                ),
                pa.csv.ConvertOptions(include_columns=names, column_types=dict.fromkeys(names, pa.string())),
            )
            for count, block in enumerate(reader, 1):
                yield block.columns, min(1.0, count * MAX_LINE_BYTES / raw.size())

    def _padded_blocks(self, columns: Sequence[int]) -> Iterator[tuple[list[pa.Array], float]]:
        """For exports that leave out a row's last cells if they are blank. Arrow cannot fill those in."""
        size, blanks = self.text.path.stat().st_size, [""] * self._width
        with self.text.open("", "strict") as text:
            lines = islice(iter(lambda: text.readline(MAX_LINE_BYTES), ""), self._header_lines, None)
            records = enumerate(csv.reader(lines, delimiter=self._separator))
            while part := list(islice(records, 1 + _BLOCK_CELLS // self._width)):
                rows = []
                for number, cells in part:
                    if self._shortest <= len(cells) <= self._width or not any(cells):
                        rows.append(cells + blanks[len(cells) :])
                    else:
                        self._note_misshapen(number, self._separator.join(cells))
                check_misshapen(self.name, len(self.misshapen))
                yield [pa.array([row[c] for row in rows], pa.string()) for c in columns], text.buffer.tell() / size

    def _find_header(self, lines: list[str], count_roles: Callable[[list[str]], int], separators: str) -> None:
        choices = [
            ((count_roles(cells), sum(map(bool, cells)), -number), separator, cells)
            for separator in separators
            for number, cells in _below_facts([_split([line], separator)[0] for line in lines[:MAX_TITLE_LINES]])
            if any(cells)
        ]
        if not choices:
            raise InputError(f"{self.name} is empty. A table has a header, then its rows.")
        (_, _, minus_number), self._separator, self.columns = max(choices, key=lambda choice: choice[0])
        check_width(self.name, len(self.columns))
        self._header_lines = 1 - minus_number
        rows = [cells for cells in _split(lines[self._header_lines :], self._separator) if any(cells)]
        # Some exports end each row with a separator that the header lacks, or the other way round.
        usual = sorted(map(len, rows))[len(rows) // 2] if rows else 0
        spare = self.columns[usual:] + [
            cell for cells in rows if len(cells) == usual for cell in cells[len(self.columns) :]
        ]
        self._width = len(self.columns) if any(spare) or not rows else usual
        self._shortest = _shortest_row(rows, self._width)
        self.sample = [(cells + [""] * self._width)[: self._width] for cells in rows[:SAMPLE_ROWS]]
        self.columns = (self.columns + [""] * self._width)[: self._width]

    def _note_misshapen(self, record: int, text: str) -> None:
        self.misshapen.append((record, text[:200] if text.strip(f" \t{self._separator}") else ""))

    @cached_property
    def _lines(self) -> int:
        count, last = 0, "\n"
        with self.text.open() as text:
            while block := text.read(MAX_LINE_BYTES):
                if len(block) == MAX_LINE_BYTES and "\n" not in block:
                    raise csv.Error
                count, last = count + block.count("\n"), block[-1]
        return count + (last != "\n")

    def _first_lines(self) -> Iterator[int]:
        """The line on which each record starts, for files with line ends inside quotes."""
        with self.text.open("") as text:
            reader = csv.reader(islice(text, self._header_lines, None), delimiter=self._separator, strict=True)
            line = self._header_lines + 1
            try:
                for _ in reader:
                    yield line
                    line = self._header_lines + reader.line_num + 1
            except csv.Error:
                raise InputError(f"{self.name}, line {line}: a quote is not closed. Close or remove it.") from None


def _below_facts(rows: list[list[str]]) -> list[tuple[int, list[str]]]:
    """Numbered, and without lines such as `Device, logger 7` above the header of a wider table."""
    for number, (cells, below) in enumerate(pairwise(rows)):
        if any(cells[2:]):
            is_header = len(below) == len(cells) and not any(cell[:1].isdigit() for cell in cells)
            return list(enumerate(rows))[number * is_header :]
    return list(enumerate(rows))


def _shortest_row(rows: list[list[str]], width: int) -> int:
    """Less than `width` if blank last cells are evidently left out: many rows are short, and none ends in a blank."""
    short = Counter(len(cells) for cells in rows if width / 2 < len(cells) < width)
    if short.total() < max(2, len(rows) / 20) or not all(cells[-1] for cells in rows):
        return width
    return min(short)


def _split(lines: list[str], separator: str) -> list[list[str]]:
    return [[cell.strip() for cell in cells] for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True)]
