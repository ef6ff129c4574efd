"""Text with a transaction on each line, read a block at a time: FIMI files and basket CSVs.

Lines differ in length and seldom have a header, so they are read from the text, not as a table's rows.
"""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import InputError, shorten
from stream_app.files.delimited import DelimitedFile
from stream_app.files.limits import MAX_LINE_BYTES
from stream_app.files.text import TextFile, explaining_errors
from stream_app.files.transaction_columns import Columns
from stream_app.files.workbook import Sheet
from stream_app.itemsets.loading import Block
from stream_app.itemsets.settings import LayoutSettings
from stream_app.records.names import tidy
from stream_app.records.times import to_numpy
from stream_app.rules.rows import Rows, renumber

_BLOCK_CHARACTERS = 1 << 18
_SAMPLE_LINES = 2000
_SEPARATORS = ",;\t|"
_STRAY = 0.2  # a separator on fewer lines than this, as a share of those with spaces, may be part of a name


@dataclass(frozen=True)
class Lines:
    text: TextFile
    separator: str | None  # None for any white space
    header: list[str]  # if there is one
    other_fields: list[int]  # those that hold no items

    def describe(self) -> str:
        return f"a transaction a line, with {repr(self.separator) if self.separator else 'spaces'} between its items"

    def blocks(self) -> Iterator[Block]:
        read = 0
        with explaining_errors(self.text.name), self.text.open(errors="strict") as stream:
            while self.header and (line := stream.readline()) and not self._is_header(line.lstrip("\ufeff")):
                pass
            while block := stream.read(_BLOCK_CHARACTERS):
                block += (rest := stream.readline(MAX_LINE_BYTES))
                if len(rest) == MAX_LINE_BYTES:
                    raise InputError(f"{self.text.name} has a line of more than {MAX_LINE_BYTES:,} characters.")
                read += len(block)
                fields = self._split(block.replace("\ufeff", "").split("\n"))
                yield Block(*_encoded(fields), min(1.0, read / self.text.path.stat().st_size))

    def _is_header(self, line: str) -> bool:
        return list(filter(None, map(str.strip, self._fields([line])[0]))) == self.header

    def _split(self, lines: list[str]) -> pa.ListArray:
        if not self.separator:
            return pc.utf8_split_whitespace(_strings(lines))
        if not self.other_fields and not any('"' in line for line in lines):
            return pc.split_pattern(_strings(lines), self.separator)
        rows = self._fields(lines)
        for cells in rows:
            for field in reversed(self.other_fields):
                del cells[field : field + 1]
        return pa.array(rows, pa.list_(pa.string()))

    def _fields(self, lines: list[str]) -> list[list[str]]:
        # The added line shows a quote left open on the last one.
        reader = csv.reader([*lines, ""], delimiter=self.separator or " ", skipinitialspace=True)
        rows = []
        for number, cells in enumerate(islice(reader, len(lines))):
            if reader.line_num != number + 1:
                raise InputError(f"{self.text.name}: a quote is not closed in {shorten(lines[number].strip())}.")
            rows.append(cells)
        return rows


def lines_of(file: DelimitedFile, given: LayoutSettings, columns: Columns) -> Lines:
    text = file.text
    separator = "," if isinstance(file, Sheet) else given.separator or _evident_separator(text, given.layout)
    if separator == " ":
        return Lines(text, None, [], [])
    if not columns.items + columns.transaction:
        return Lines(text, separator, [], [])
    named = [column for column, name in enumerate(file.columns) if name]
    others = {*columns.transaction, *(set(named).difference(columns.items) if columns.items else ())}
    return Lines(text, separator, [file.columns[column] for column in named], sorted(others))


def _evident_separator(text: TextFile, layout: str) -> str:
    sample = [line.strip() for line in text.head.splitlines()[:_SAMPLE_LINES]]
    lines_with = {mark: sum(mark in line for line in sample) for mark in f"{_SEPARATORS} "}
    separator = max(_SEPARATORS, key=lines_with.__getitem__)
    if layout == "fimi" or (layout == "auto" and not lines_with[separator]):
        return " "
    if layout == "auto" and lines_with[separator] <= _STRAY * lines_with[" "]:
        raise InputError(
            f"{text.name} could have spaces or {separator!r} between its items. Give --layout fimi or --layout baskets."
        )
    return separator


def _strings(texts: list[str]) -> pa.StringArray:
    """pa.array would import pandas, which takes longer than mining a small file."""
    parts = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, parts)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(parts), pa.py_buffer(offsets), pa.py_buffer(b"".join(parts)))


def _encoded(fields: pa.ListArray) -> tuple[Rows, pa.StringArray]:
    """With tidy names, and without blank fields or lines."""
    coded = fields.flatten().dictionary_encode()
    names = pc.utf8_trim_whitespace(coded.dictionary)
    if not pc.all(pc.string_is_ascii(names), min_count=0).as_py():
        names = _strings([tidy(name) for name in names.to_pylist()])
    lengths = pc.binary_length(names)
    rows = Rows(to_numpy(fields.offsets).astype(np.int64), to_numpy(coded.indices).copy())
    starts, values = renumber(rows, np.flatnonzero(to_numpy(lengths)), len(names))
    return Rows(starts[np.diff(starts, prepend=-1) > 0], values), names.filter(lengths.cast(pa.bool_()))
