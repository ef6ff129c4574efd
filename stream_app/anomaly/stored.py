"""The scorer's state in a snapshot."""

import msgspec
import numpy as np
import pyarrow as pa

from stream_app.anomaly.calibration import MAX_RING
from stream_app.anomaly.channels import MAX_ALL_CHANNELS, MAX_CHANNELS, Channels
from stream_app.anomaly.state import MAX_CLUSTERS, State
from stream_app.compiled import Array
from stream_app.errors import InputError
from stream_app.records.packing import FAR, is_column, pack, unpack

FORMAT_VERSION = 1


class _Stored(msgspec.Struct):
    sources: list[str]
    names: list[str]
    channels: int
    ring: int
    columns: dict[str, bytes]  # as LZ4 frames, since much of the state is room that is not in use


def store(channels: Channels) -> bytes:
    tight = channels.of_sources(np.arange(len(channels.sources)))
    count, ring = tight.state.rings.shape
    columns = {
        name: pa.compress(column.ravel().view(np.uint8), "lz4", asbytes=True)
        for name, column in _columns(tight.state).items()
    }
    return pack("scorer", FORMAT_VERSION, _Stored(tight.source_names, tight.names, count, ring, columns))


def restore(content: bytes) -> Channels:
    stored = unpack("scorer", FORMAT_VERSION, content, _Stored)
    damage = InputError("the scorer's snapshot is damaged (its tables do not agree)")
    if not (0 < stored.ring <= MAX_RING and len(stored.sources) <= stored.channels <= MAX_ALL_CHANNELS):
        raise damage
    state = State.empty(len(stored.sources), stored.channels, stored.ring)
    for name, column in _columns(state).items():
        try:
            with pa.input_stream(pa.py_buffer(stored.columns.pop(name)), "lz4") as stream:
                column[:] = np.frombuffer(stream.read_buffer(column.nbytes + 1), column.dtype).reshape(column.shape)
        except (KeyError, OSError, ValueError):
            raise damage from None
    if not _is_in_range(state, len(stored.names)):
        raise damage
    return Channels(state, stored.sources, stored.names)


def _columns(state: State) -> dict[str, Array]:
    return {
        f"{name} {field}".strip(): array[field] if field else array
        for name, array in state._asdict().items()
        for field in array.dtype.names or [""]
    }


def _is_in_range(state: State, names: int) -> bool:
    """Kernels check no bounds, so every index that they will trust is checked here."""
    sources, channels, ring = state.sources, state.channels, state.rings.shape[1]
    ranges = [
        (sources["channels"], MAX_CHANNELS), (sources["length"], ring - 2), (sources["queued"], 1 << 62),
        (state.clocks["used"], MAX_CLUSTERS), (channels["name"], names - 1), (channels["head"], ring - 1),
        (channels["count"], ring),
    ]  # fmt: skip
    return (
        all(is_column(sources[time], len(sources), -FAR, FAR) for time in ("clock", "started", "peak_time"))
        and all(((column >= 0) & (column <= most)).all() for column, most in ranges)
        and np.array_equal(np.append(sources["first"], len(channels)), np.cumsum([0, *sources["channels"]]))
        and bool((sources["stride"][sources["length"] > 0] > 0).all())
    )
