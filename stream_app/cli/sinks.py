"""Where JSON lines go: a file, a pipe, or a table on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

Sink: TypeAlias = Callable[[bytes | memoryview], object]


@contextmanager
def open_sink(path: Path | None) -> Iterator[Sink]:
    if path:
        from stream_app.files.atomic import replacing

        with replacing(path) as stream:
            yield stream.write
    elif sys.stdout.isatty():
        from stream_app.cli.display import OutputTable

        yield OutputTable().write
    else:
        yield _write_through


def _write_through(lines: bytes | memoryview) -> None:
    sys.stdout.buffer.write(lines)
    sys.stdout.buffer.flush()
