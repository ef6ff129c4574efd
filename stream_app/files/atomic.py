"""Files that are either whole or absent."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from stream_app.errors import InputError
from stream_app.files.unfinished import unfinished


def check_destination(path: Path, inputs: list[Path]) -> None:
    """Fail before long work, not after it; and never write over what is being read."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: give the name of a file in a folder that exists.")
    if path.is_file() and any(_is_read_with(path, other) for other in inputs):
        raise InputError(f"{path} is an input of this command. Give another name for the output.")


def _is_read_with(path: Path, given: Path) -> bool:
    if given.is_dir():  # reports and models in it are not read as tables
        return path.resolve().is_relative_to(given.resolve()) and path.suffix.lower() not in (".html", ".fw")
    return given.exists() and path.samefile(given)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only when all is on disk."""
    if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    try:
        with unfinished(lambda: _new_draft(path)) as draft:
            with draft.open("r+b") as stream:
                if path.exists():
                    draft.chmod(path.stat().st_mode)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(path)
    except BrokenPipeError:  # of something else that the caller writes to
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _new_draft(path: Path) -> Path:
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    draft.touch(exist_ok=False)
    return draft
