"""Work shared between cores. Kernels release the interpreter lock, so threads do."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

MAX_THREADS = 4
"""Memory is shared out as if this many ran, so that a model does not depend on the machine."""

_MANY = 64
_BRIEF, _PATIENCE = 0.0004, 0.005  # seconds


def in_parallel(work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
    """Results in the order of the tasks. Tasks not yet begun are dropped when the caller stops reading."""
    done, patience = 0, _PATIENCE
    # Brief tasks spend their time handing over the interpreter lock, and are quicker in one thread.
    while len(tasks) >= _MANY and done < len(tasks) and patience > 0:
        started = time.perf_counter()
        result = work(tasks[done])
        done, patience = done + 1, min(patience + _BRIEF - (time.perf_counter() - started), _PATIENCE)
        yield result
    with ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1)) as pool:
        yield from pool.map(work, tasks[done:])


def one_ahead(items: Iterator[Result]) -> Iterator[Result]:
    """The same items; each is made on another core while the caller works on the one before."""
    with ThreadPoolExecutor(1) as pool:
        making = pool.submit(lambda: list(islice(items, 1)))
        while made := making.result():
            making = pool.submit(lambda: list(islice(items, 1)))
            yield made[0]
