"""Vector instructions for bitmaps, and a hint to the cache.

The compiler's own vector loops pay off only on bitmaps far longer than most here. It splits these instructions into
whatever the processor has. Bitmaps are given by their offsets in one array, and are whole blocks long.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils, types
from numba.extending import intrinsic

from stream_app.compiled import Array
from stream_app.itemsets.work import BLOCK

_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, BLOCK)


def _block(builder: Any, data: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), _VECTOR.as_pointer())


def _call(builder: Any, name: str, result: Any, vector: Any) -> Any:
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [_VECTOR]), f"{name}.v{BLOCK}i64")
    return builder.call(function, [vector])


@intrinsic
def _intersect(typing_context: Any, bitmaps: Any, shifts: Any, first: Any, second: Any, result: Any, words: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data, weights = (context.make_array(signature.args[n])(context, builder, args[n]).data for n in (0, 1))
        total = cgutils.alloca_once_value(builder, _VECTOR(None))
        with cgutils.for_range_slice(builder, _WORD(0), args[5], _WORD(BLOCK)) as (word, _):
            one, other, target = (_block(builder, data, builder.add(offset, word)) for offset in args[2:5])
            both = builder.and_(builder.load(one, align=8), builder.load(other, align=8))
            builder.store(both, target, align=8)
            shift = builder.load(_block(builder, weights, word), align=8)
            counts = builder.shl(_call(builder, "llvm.ctpop", _VECTOR, both), shift)
            builder.store(builder.add(builder.load(total), counts), total)
        return _call(builder, "llvm.vector.reduce.add", _WORD, builder.load(total))

    return types.int64(bitmaps, shifts, *[types.int64] * 4), generate


@intrinsic
def _block_within(typing_context: Any, bitmaps: Any, inner: Any, outer: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        one, other = (builder.load(_block(builder, data, offset), align=8) for offset in args[1:])
        same = builder.icmp_unsigned("==", builder.and_(one, other), one)
        return builder.icmp_signed("==", builder.bitcast(same, ir.IntType(BLOCK)), ir.IntType(BLOCK)(-1))

    return types.boolean(bitmaps, types.int64, types.int64), generate


@intrinsic
def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address, flag = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # for reading, into every cache, as data

    return types.void(array, types.int64), generate


prefetch = cast(Callable[[Array, int], None], _prefetch)
"""Start loading an element that will soon be needed. Any index is harmless."""
intersect = cast(Callable[[Array, Array, int, int, int, int], int], _intersect)
"""Write the bits common to two bitmaps to a third, and count them, each word's count shifted left by its `shifts`."""
block_within = cast(Callable[[Array, int, int], bool], _block_within)
"""Whether the second block has every bit of the first."""
