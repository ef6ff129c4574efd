"""One pass over a table's blocks, for all the columns that a reader wants."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from stream_app.files.coded import JOINER, Coded, joined
from stream_app.files.columns import IN_SECONDS, column_key
from stream_app.files.numbers import NumberColumn
from stream_app.files.options import ReadOptions
from stream_app.files.samples import holds_numbers
from stream_app.files.table import Table
from stream_app.files.time_column import TimeColumn
from stream_app.threads import one_ahead


def time_column(table: Table, columns: list[int], options: ReadOptions) -> TimeColumn:
    """A header that says UTC knows better than `--timezone`. One may also say that its numbers are seconds."""
    header = column_key(table.columns[columns[-1]]) if columns else ""
    if options.time_format == "auto" and re.fullmatch(IN_SECONDS, header) and holds_numbers(table, columns[-1]):
        options = replace(options, time_format="seconds")
    return TimeColumn(table.name, replace(options, timezone=None) if header.endswith("utc") else options)


def read_columns(
    table: Table,
    clocks: Sequence[tuple[list[int], TimeColumn]],
    groups: Sequence[list[int]],
    progress: Callable[[float], None],
    numbers: Sequence[tuple[int, NumberColumn]] = (),
) -> list[Coded]:
    """Fills the columns of times and of numbers, and returns one of text for each group."""
    wanted = {column for group in (*(columns for columns, _ in clocks), *groups) for column in group}
    in_order, rows = sorted(wanted | {column for column, _ in numbers}), 0
    coded: dict[tuple[int, ...], list[pa.DictionaryArray]] = {tuple(group): [] for group in groups if group}
    for arrays, done in one_ahead(table.blocks(in_order)):
        block, rows = dict(zip(in_order, arrays, strict=True)), rows + (len(arrays[0]) if arrays else 0)
        for columns, times in clocks:
            if parts := [block[column] for column in columns]:
                times.add_parts(parts)
        for group, blocks in coded.items():
            blocks.append(joined([block[column] for column in group], JOINER).dictionary_encode())
        for column, parsed in numbers:
            parsed.add(block[column])
        progress(done)
    texts = {group: Coded.of(blocks) for group, blocks in coded.items() if blocks}
    blank = Coded(np.zeros(rows, np.int32), [""])
    return [texts.get(tuple(group), blank) for group in groups]
