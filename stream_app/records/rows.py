"""Row numbers for columns of codes and of counts."""

import numpy as np

from stream_app.compiled import Array


def rows_by_code(codes: Array) -> list[Array]:
    """The rows of each code that occurs, the lowest code first.

    >>> rows_by_code(np.array([7, 2, 7]))
    [array([1]), array([0, 2])]
    """
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(order) else []


def ranges(firsts: Array | int, counts: Array) -> Array:
    """So many numbers from each first, end to end.

    >>> ranges(np.array([10, 4]), np.array([3, 2]))
    array([10, 11, 12,  4,  5])
    """
    return np.asarray(np.repeat(firsts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum()))
