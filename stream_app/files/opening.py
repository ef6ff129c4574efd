"""Paths into tables, for every command."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from stream_app.files.delimited import DelimitedFile
from stream_app.files.json_table import JsonTable
from stream_app.files.options import SOURCE_IS_FILE, ReadOptions, listed
from stream_app.files.table import Table
from stream_app.files.text import TextFile
from stream_app.files.unpacking import PlainFile, Scratch, plain_files
from stream_app.files.workbook import sheets_of

# Objects from the start, or from one of the first lines on.
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"|(.{0,200}\n){1,5}\{ ?".*\}\r?\n')


@contextmanager
def open_tables(
    paths: Sequence[Path], options: ReadOptions, count_roles: Callable[[list[str]], int]
) -> Iterator[list[Table]]:
    """`-` is standard input. A table's header is the line in which `count_roles` knows most columns."""
    with ExitStack() as cleanup:
        scratch = Scratch(cleanup)
        files = [file for path in paths for file in plain_files(path, scratch)]
        # pump-1/log.csv and pump-2/log.csv are two sources.
        share_stems = len({file.stem for file in files}) < len({file.name for file in files})
        by_folder = share_stems and SOURCE_IS_FILE in listed(options.source)
        tables: list[Table] = []
        for file in files:
            for table in _tables_in(file, options, count_roles, scratch):
                table.stem = f"{Path(file.name).parent.name}/{file.stem}" if by_folder else file.stem
                table.decimal = options.decimal_mark or table.decimal
                tables.append(table)
        yield tables


def _tables_in(
    file: PlainFile, options: ReadOptions, count_roles: Callable[[list[str]], int], scratch: Scratch
) -> Sequence[Table]:
    if file.kind == "workbook":
        return sheets_of(file.path, file.name, options.sheet, count_roles, scratch.new_path())
    if file.kind == "parquet":
        from stream_app.files.parquet import ParquetTable  # Arrow's Parquet library is slow to load

        return [ParquetTable(file.path, file.name)]
    text = TextFile.at(file.path, file.name, options.encoding)
    return [JsonTable(text) if _JSON.match(text.head) else DelimitedFile(text, count_roles)]
