"""Exports that overlap: a row that is in two files counts once. Rows repeated within one file all count."""

from collections.abc import Sequence

import numpy as np

from stream_app.compiled import Array


def find_repeats(file: Array, time: Array, codes: Sequence[Array]) -> tuple[Array, Array]:
    """The rows that a file of a lower number also has, and for each that other row.

    Rows are the same if their time and their `codes`, small whole numbers such as those of names, are.
    """
    rows = np.flatnonzero(np.logical_and.reduce([_in_several_files(file, column) for column in codes]))
    rows = rows[np.argsort(time[rows], kind="stable")]
    rows = rows[_in_several_files(file[rows], np.cumsum(_changes([time[rows]])))]
    rows = rows[np.lexsort([column[rows] for column in (file, *codes, time)])]
    is_new = _changes([column[rows] for column in (time, *codes)])
    # The second of a file's equal rows repeats only another file's second.
    places = np.arange(len(rows))
    occurrence = places - np.maximum.accumulate(np.where(is_new | _changes([file[rows]]), places, 0))
    copy_of = np.maximum.accumulate(np.where(is_new, places, 0)) + occurrence
    _, first, same = np.unique(copy_of, return_index=True, return_inverse=True)
    repeated = first[same] != places
    return rows[repeated], rows[first[same][repeated]]


def _in_several_files(file: Array, codes: Array) -> Array:
    one_file = np.zeros(int(codes.max(initial=0)) + 1, file.dtype)
    one_file[codes] = file
    shared = np.zeros(len(one_file), bool)
    shared[codes[one_file[codes] != file]] = True
    return np.asarray(shared[codes])


def _changes(columns: Sequence[Array]) -> Array:
    """Marks each row that differs from the one before."""
    changed = np.ones(len(columns[0]), bool)
    changed[1:] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return changed
