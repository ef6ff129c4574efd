"""How files are read."""

from collections.abc import Sequence
from typing import Any

from stream_app.api.inputs import FilePath, paths_of, read_options
from stream_app.files.inspection import Inspection, inspect_files


def inspect(files: FilePath | Sequence[FilePath], read_as: str | None = None, **options: Any) -> Inspection:
    """What `forewarn inspect` shows. Its `options` can be passed on to any function that reads such files."""
    reading = read_options(options)
    return inspect_files(paths_of(files), reading, reading, read_as)[0]
