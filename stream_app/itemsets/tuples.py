"""Rows as tuples of Python objects, through the interpreter's stable C interface.

Making the tuples in Python takes longer than finding the itemsets. Objects are passed by address, and the caller's
lists keep them alive. Unlike a kernel, this holds the interpreter lock.
"""

from typing import Any

import numba
import numpy as np
from numba.core.types import ExternalFunction, intc, intp, void

from stream_app.compiled import Array
from stream_app.rules.rows import Rows, row

_new_tuple: Any = ExternalFunction("PyTuple_New", intp(intp))
_add_reference: Any = ExternalFunction("Py_IncRef", void(intp))
# These two take over the reference that they are given.
_put_in_tuple: Any = ExternalFunction("PyTuple_SetItem", intc(intp, intp, intp))
_put_in_list: Any = ExternalFunction("PyList_SetItem", intc(intp, intp, intp))
_clear_error: Any = ExternalFunction("PyErr_Clear", void())


def as_tuples(rows: Rows, names: list[Any]) -> list[tuple[Any, ...]]:
    """`names[value]` for each value."""
    held = tuple(names)
    if len(rows.values) and not 0 <= rows.values.min() <= rows.values.max() < len(held):
        raise IndexError("a value has no name")
    result: list[tuple[Any, ...]] = [()] * (len(rows.starts) - 1)
    if not _fill(rows, np.fromiter(map(id, held), np.intp, len(held)), id(result)):
        raise MemoryError
    return result


@numba.njit(cache=True)
def _fill(rows: Rows, names: Array, result: int) -> bool:
    for index in range(len(rows.starts) - 1):
        values = row(rows, index)
        made = _new_tuple(len(values))
        if not made:
            _clear_error()
            return False
        for position, value in enumerate(values):
            _add_reference(names[value])
            _put_in_tuple(made, position, names[value])
        _put_in_list(result, index, made)
    return True
