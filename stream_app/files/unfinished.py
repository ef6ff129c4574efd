"""Drafts and scratch folders, which must not outlive the process however suddenly it is told to end."""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_paths: set[Path] = set()
_lock = threading.Lock()


@contextmanager
def unfinished(make: Callable[[], Path]) -> Iterator[Path]:
    """The file or folder that `make` makes; removed afterwards, if it is still there."""
    with _lock:
        _paths.add(path := make())
    try:
        yield path
    finally:
        _remove(path)
        with _lock:
            _paths.discard(path)


def abandon_all() -> None:
    """For the last moment of a process: other threads can begin no more."""
    _lock.acquire()
    for path in [*_paths, *_paths]:  # twice, as they may add to a folder while it is being emptied
        _remove(path)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
