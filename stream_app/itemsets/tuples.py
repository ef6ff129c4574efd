"""Rows as tuples of Python objects, through the interpreter's stable C interface.

Making the tuples in Python takes longer than finding the itemsets. An array of objects is passed as the addresses
that it holds. Unlike a kernel, this keeps the interpreter lock.
"""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from numba.core.types import ExternalFunction, intc, intp, void

from stream_app.compiled import Array
from stream_app.rules.rows import Rows, row

_new_tuple: Any = ExternalFunction("PyTuple_New", intp(intp))
_add_reference: Any = ExternalFunction("Py_IncRef", void(intp))
_drop_reference: Any = ExternalFunction("Py_DecRef", void(intp))
_put_in_tuple: Any = ExternalFunction("PyTuple_SetItem", intc(intp, intp, intp))  # takes over a reference
_clear_error: Any = ExternalFunction("PyErr_Clear", void())


def as_tuples(rows: Rows, names: Sequence[Any]) -> Array:
    """An array with a tuple for each row, of `names[value]` for each value."""
    held, result = np.fromiter(names, object, len(names)), np.empty(len(rows.starts) - 1, object)
    if not _fill(rows, np.frombuffer(held.data, np.intp), np.frombuffer(result.data, np.intp)):
        raise MemoryError
    return result


@numba.njit(cache=True, boundscheck=True)
def _fill(rows: Rows, names: Array, result: Array) -> bool:
    for index in range(len(result)):
        values = row(rows, index)
        made = _new_tuple(len(values))
        if not made:
            _clear_error()
            return False
        for position, value in enumerate(values):
            _add_reference(names[value])
            _put_in_tuple(made, position, names[value])
        _drop_reference(result[index])
        result[index] = made
    return True
