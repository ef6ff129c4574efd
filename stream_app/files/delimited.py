"""CSV and its relatives, plain or compressed, read in blocks by Arrow."""

import codecs
import csv
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import charset_normalizer
import pyarrow as pa
import pyarrow.csv

from stream_app.errors import InputError
from stream_app.files.numbers import decimal_mark
from stream_app.files.table import SAMPLE_ROWS

MAX_LINE_BYTES = 1 << 20
MAX_TITLE_LINES = 100
_SEPARATORS = ",;\t|"
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]


class DelimitedFile:
    """A table in a text file. Its header is the line in which `count_roles` knows most columns."""

    def __init__(self, path: Path, name: str, encoding: str | None, count_roles: Callable[[list[str]], int]) -> None:
        self.path, self.name = path, name
        self.stem = Path(name).with_suffix("").stem if Path(name).suffix in (".gz", ".bz2", ".zst") else Path(name).stem
        self.misshapen: list[tuple[int, str]] = []
        self._records = 0
        with self._explaining_errors():
            with pa.input_stream(path) as stream:
                head = stream.read(MAX_LINE_BYTES)
            self._encoding = codecs.lookup(encoding or self._detect_encoding(head)).name
            lines = list(
                islice(io.StringIO(head.decode(self._encoding, "replace").lstrip("\ufeff"), ""), 2 * SAMPLE_ROWS)
            )
            self._find_header(lines, count_roles)
        # Where the comma is the decimal mark, programs separate fields by something else.
        self.decimal = decimal_mark(chain.from_iterable(self.sample), usual="." if self._separator == "," else None)

    def blocks(self, columns: Sequence[int]) -> Iterator[tuple[list[pa.Array], float]]:
        if not self.sample:
            return
        names = [str(column) for column in columns]
        with self._explaining_errors(), pa.OSFile(str(self.path)) as raw:
            reader = pa.csv.open_csv(
                self._decompressed(raw),
                pa.csv.ReadOptions(
                    use_threads=False,  # or misshapen rows have no numbers
                    block_size=MAX_LINE_BYTES,
                    skip_rows=self._header_lines,
                    column_names=[str(column) for column in range(self._width)],
                    encoding=self._encoding,
                ),
                pa.csv.ParseOptions(
                    delimiter=self._separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=self._note_misshapen,
                ),
                pa.csv.ConvertOptions(include_columns=names, column_types=dict.fromkeys(names, pa.string())),
            )
            for count, block in enumerate(reader, 1):
                self._records += block.num_rows
                yield block.columns, min(1.0, count * MAX_LINE_BYTES / raw.size())

    def locate(self, records: Sequence[int]) -> list[str]:
        """Also refuses a file in which a stray quote has swallowed lines."""
        lines = {record: self._header_lines + record + 1 for record in records}
        with self._explaining_errors():
            if self._count_lines() != self._header_lines + self._records + len(self.misshapen):
                lines |= {record: line for record, line in enumerate(self._first_lines()) if record in lines}
        return [f"line {lines[record]}" for record in records]

    def _detect_encoding(self, head: bytes) -> str:
        match = charset_normalizer.from_bytes(
            head, threshold=1.0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
        ).best()
        if match is None:
            raise InputError(f"{self.name} is not text in a usual encoding. Export it as CSV, or give --encoding.")
        return match.encoding

    def _find_header(self, lines: list[str], count_roles: Callable[[list[str]], int]) -> None:
        choices = [
            ((count_roles(cells), sum(map(bool, cells)), -number), separator, cells)
            for separator in _SEPARATORS
            for number, line in enumerate(lines[:MAX_TITLE_LINES])
            if any(cells := _split([line], separator)[0])
        ]
        if not choices:
            raise InputError(f"{self.name} is empty. A log has a header line, then an alarm a line.")
        (_, _, minus_number), self._separator, self.columns = max(choices, key=lambda choice: choice[0])
        self._header_lines = 1 - minus_number
        rows = [cells for cells in _split(lines[self._header_lines :], self._separator) if any(cells)]
        # Some exports end each row with a separator that the header lacks, or the other way round.
        usual = sorted(map(len, rows))[len(rows) // 2] if rows else 0
        spare = self.columns[usual:] + [
            cell for cells in rows if len(cells) == usual for cell in cells[len(self.columns) :]
        ]
        self._width = len(self.columns) if any(spare) or not rows else usual
        self.sample = [(cells + [""] * self._width)[: self._width] for cells in rows[:SAMPLE_ROWS]]
        self.columns = (self.columns + [""] * self._width)[: self._width]

    def _note_misshapen(self, row: pa.csv.InvalidRow) -> str:
        text = row.text[:200] if row.text.strip(f" \t{self._separator}") else ""
        self.misshapen.append((row.number - self._header_lines - 1, text))
        return "skip"

    def _decompressed(self, raw: pa.NativeFile) -> pa.NativeFile:
        codec = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(self.path.suffix)
        return pa.input_stream(raw, compression=codec)

    def _open_text(self, newline: str | None) -> io.TextIOWrapper:
        return io.TextIOWrapper(pa.input_stream(self.path), self._encoding, "replace", newline)

    def _count_lines(self) -> int:
        count, last = 0, "\n"
        with self._open_text(None) as text:
            while block := text.read(MAX_LINE_BYTES):
                count, last = count + block.count("\n"), block[-1]
        return count + (last != "\n")

    def _first_lines(self) -> Iterator[int]:
        """The line on which each record starts, for files with line ends inside quotes."""
        with self._open_text("") as text:
            reader = csv.reader(islice(text, self._header_lines, None), delimiter=self._separator, strict=True)
            line = self._header_lines + 1
            try:
                for _ in reader:
                    yield line
                    line = self._header_lines + reader.line_num + 1
            except csv.Error:
                raise InputError(f"{self.name}, line {line}: a quote is not closed. Close or remove it.") from None

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except LookupError as error:
            raise InputError(f"--encoding: {error}. Give one such as utf-8, utf-16 or cp1252.") from None
        except (OSError, UnicodeError, csv.Error, pa.ArrowInvalid) as error:
            if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
                raise InputError(f"{self.name} is not all in one encoding. Give --encoding, such as cp1252.") from None
            if isinstance(error, csv.Error) or "straddl" in str(error):
                raise InputError(f"{self.name} has an overlong line or a quote that is never closed.") from None
            raise InputError(f"Cannot read {self.name}: {error}.") from None


def _split(lines: list[str], separator: str) -> list[list[str]]:
    return [[cell.strip() for cell in cells] for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True)]
