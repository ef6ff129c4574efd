"""How files are read."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from stream_app.api.inputs import FilePath, read_options
from stream_app.errors import InputError
from stream_app.files.inspection import Inspection, inspect_files


def inspect(files: FilePath | Sequence[FilePath], read_as: str | None = None, **options: Any) -> Inspection:
    """What `forewarn inspect` shows. Its `options` can be passed on to any function that reads such files."""
    paths = [Path(path) for path in ([files] if isinstance(files, str | os.PathLike) else files)]
    if not paths:
        raise InputError("The list of files is empty.")
    reading = read_options(options)
    return inspect_files(paths, reading, reading, read_as)[0]
