"""Compiler settings, and the machine instructions that kernels share."""

import logging
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import event, types
from numba.extending import intrinsic

Array: TypeAlias = np.ndarray[Any, Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing: their callers pass every array in. That lets numba drop reference counting
# (`_nrt`), which would otherwise cost two atomic operations an array on each call between kernels.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


def subkernel(function: Function) -> Function:
    """Compile a function that only kernels call, into each of its callers."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True}
    dispatcher: Any = numba.njit(**options)(function)
    # Else it would be compiled anew for each constant that it is called with.
    template_for = dispatcher.get_call_template
    dispatcher.get_call_template = lambda given, named: template_for(tuple(map(types.unliteral, given)), named)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """A subkernel that may return a slice of an array, as it is pasted into its callers before compiling."""
    return cast(Function, numba.njit(inline="always")(function))


@intrinsic
def _count_bits(typing_context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def _lowest_bit(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(types.boolean, True))

    return types.int64(types.uint64), generate


count_bits = cast(Callable[[np.uint64], int], _count_bits)
lowest_bit = cast(Callable[[np.uint64], int], _lowest_bit)
widen = cast(Callable[[Any], int], np.int64)
"""Passing 64-bit integers only, a kernel has each of its subkernels compiled just once."""
unsigned = cast(Callable[[Any], int], np.uint64)
"""For indexes in the innermost loops: a signed one is first tested for counting from the end."""


class _FirstRunNotice(event.Listener):
    """Explains the wait when machine code is built rather than loaded."""

    said = False

    def on_start(self, event: event.Event) -> None:
        if not self.said and event.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.said = True
            logging.getLogger("forewarn").warning("Compiling for this machine. Only the first run does this.")

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _FirstRunNotice())
