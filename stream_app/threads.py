"""Work shared between cores. Kernels release the interpreter lock, so threads do."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

MAX_THREADS = 4
"""Memory is shared out as if this many ran, so that a model does not depend on the machine."""


def in_parallel(work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
    """Results in the order of the tasks. Tasks not yet begun are dropped when the caller stops reading."""
    with ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1)) as pool:
        yield from pool.map(work, tasks)


def one_ahead(items: Iterator[Result]) -> Iterator[Result]:
    """The same items; each is made on another core while the caller works on the one before."""
    with ThreadPoolExecutor(1) as pool:
        making = pool.submit(lambda: list(islice(items, 1)))
        while made := making.result():
            making = pool.submit(lambda: list(islice(items, 1)))
            yield made[0]
