"""Paths into tables, for every command."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from stream_app.errors import InputError
from stream_app.files.delimited import DelimitedFile
from stream_app.files.options import SOURCE_IS_FILE, ReadOptions, listed
from stream_app.files.table import Table

_NOT_TEXT = {".xlsx", ".xls", ".ods", ".parquet", ".zip", ".json", ".jsonl", ".fw"}


@contextmanager
def open_tables(
    paths: Sequence[Path], options: ReadOptions, count_roles: Callable[[list[str]], int]
) -> Iterator[list[Table]]:
    """`-` is standard input. A table's header is the line in which `count_roles` knows most columns."""
    with ExitStack() as cleanup:
        tables: list[Table] = [
            DelimitedFile(_rereadable(path, cleanup), str(path), options.encoding, count_roles) for path in paths
        ]
        for table in tables:
            table.decimal = options.decimal_mark or table.decimal
        if SOURCE_IS_FILE in listed(options.source) and len({table.stem for table in tables}) < len(set(paths)):
            for table in tables:  # pump-1/log.csv and pump-2/log.csv are two sources
                table.stem = f"{Path(table.name).parent.name}/{table.stem}"
        yield tables


def _rereadable(path: Path, cleanup: ExitStack) -> Path:
    """The file itself, or a copy of what a pipe gives."""
    if path.suffix.lower() in _NOT_TEXT:
        raise InputError(f"{path} is not a delimited text file. Export the log as CSV.")
    if path.is_file():
        return path
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the files in it, as in {path / '*.csv'}.")
    if not path.exists() and str(path) != "-":
        raise InputError(f"There is no file {path}.")
    copy = Path(cleanup.enter_context(tempfile.TemporaryDirectory())) / "log"
    with copy.open("wb") as stream:
        shutil.copyfileobj(sys.stdin.buffer if str(path) == "-" else cleanup.enter_context(path.open("rb")), stream)
    return copy
