"""Typed values with arrays in them, as sealed MessagePack. Unpacking runs no code."""

from typing import Any, TypeVar

import msgspec
import numpy as np

from stream_app.errors import InputError
from stream_app.records.envelope import seal, unseal

Value = TypeVar("Value")

FAR = 1 << 54
"""No stored time, in microseconds, is so far from the epoch: 570 years."""

_ARRAY_TYPES = ("|b1", "<i4", "<i8", "<f8", "<f4", "|u1", "<i2")


def pack(kind: str, version: int, value: object) -> bytes:
    return seal(kind, version, msgspec.msgpack.encode(value, enc_hook=_pack_array))


def unpack(kind: str, version: int, sealed: bytes, value_type: type[Value]) -> Value:
    try:
        return msgspec.msgpack.decode(unseal(kind, version, sealed), type=value_type, dec_hook=_unpack_array)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise InputError(f"the {kind} is damaged ({error})") from None


def is_column(array: np.ndarray, length: int, low: float = -np.inf, end: float = np.inf, kind: str = "i") -> bool:
    """Whether what was unpacked is a column of whole numbers (or of another `kind`) from `low` to before `end`."""
    return array.shape == (length,) and array.dtype.kind == kind and bool(((array >= low) & (array < end)).all())


def _pack_array(array: Any) -> tuple[object, ...]:
    """Its type, its bytes, and the lengths of any axes after the first."""
    return _ARRAY_TYPES.index(array.dtype.str), np.ascontiguousarray(array).ravel().data, *array.shape[1:]


def _unpack_array(_: type, packed: Any) -> Any:
    match packed:
        case [int(array_type), bytes(content), *axes] if 0 <= array_type < len(_ARRAY_TYPES):
            # A copy is writable, and numba compiles a kernel anew for read-only arrays.
            return np.frombuffer(content, _ARRAY_TYPES[array_type]).reshape(-1 if content else 0, *axes).copy()
    raise ValueError("expected an array")
