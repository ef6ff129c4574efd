"""Which channels each source has, and where they lie in the state."""

from collections.abc import Sequence

import numpy as np

from stream_app.anomaly.state import State, copy_state
from stream_app.compiled import Array, kernel
from stream_app.records.readings import Values
from stream_app.records.rows import ranges

MAX_CHANNELS = 500  # of one source
MAX_ALL_CHANNELS = 200_000
TOO_MANY_CHANNELS = (
    f"A source may have {MAX_CHANNELS} sensors, and all together {MAX_ALL_CHANNELS:,}. "
    "Name the column that tells machines apart with --source, or leave sensors out with --ignore."
)
_NOTHING = np.empty(0, np.int64)


class Channels:
    """Owns the state. A source's channels are in the order first heard, which no batch boundary changes."""

    def __init__(self, state: State, sources: Sequence[str] = (), names: Sequence[str] = ()) -> None:
        self.state = state
        self.sources = {name: number for number, name in enumerate(sources)}
        self.source_names, self.names = list(sources), list(names)
        self._numbers = {name: number for number, name in enumerate(names)}
        self._end = self._in_use = int(state.sources["channels"].sum())

    def place(self, source_names: list[str], source: Array, values: Values) -> tuple[Array, Array]:
        """Each row's source by number, or -1; each value's channel by its position in that source, or -1."""
        found = self._look_up(source_names, source, values)
        if (found[1] < 0).any() and self._admit(source_names, source, values, np.flatnonzero(found[1] < 0)):
            return self._look_up(source_names, source, values)
        return found

    def of_sources(self, kept: Array) -> "Channels":
        """Only these sources, with no room to spare."""
        counts = self.state.sources["channels"][kept]
        state = State.empty(len(kept), int(counts.sum()), self.state.rings.shape[1])
        _copy(list(self.state), kept, state, np.arange(len(kept)), np.cumsum(counts) - counts)
        in_use, state.channels["name"] = np.unique(state.channels["name"], return_inverse=True)
        return Channels(state, [self.source_names[n] for n in kept.tolist()], [self.names[n] for n in in_use.tolist()])

    def _look_up(self, source_names: list[str], source: Array, values: Values) -> tuple[Array, Array]:
        numbers = np.array([self.sources.get(name, -1) for name in source_names], np.int32)[source]
        names = np.array([self._numbers.get(name, -1) for name in values.channel_names], np.int32)[values.channel]
        _find_positions(self.state.sources, self.state.channels, numbers, values.starts, names)
        return numbers, names

    def _admit(self, source_names: list[str], source: Array, values: Values, cells: Array) -> bool:
        """Give new channels their places, while the limits allow."""
        rows = np.searchsorted(values.starts, cells, side="right") - 1
        pairs = source[rows].astype(np.int64) * len(values.channel_names) + values.channel[cells]
        firsts = np.unique(pairs, return_index=True)[1]
        heard = zip(rows[firsts].tolist(), values.channel[cells[firsts]].tolist(), strict=True)
        added: dict[int, list[int]] = {}
        known = self.state.sources["channels"]
        for row, name in sorted((row, values.channel_names[channel]) for row, channel in heard):
            if self._in_use >= MAX_ALL_CHANNELS:
                break
            owner = _number(source_names[source[row]], self.sources, self.source_names)
            if len(added.get(owner, ())) + (known[owner] if owner < len(known) else 0) < MAX_CHANNELS:
                added.setdefault(owner, []).append(_number(name, self._numbers, self.names))
                self._in_use += 1
        if added:
            self._extend(added)
        return bool(added)

    def _extend(self, added: dict[int, list[int]]) -> None:
        """These sources' channels move to the end, where there is room for more."""
        owners, more = np.array(list(added)), np.array(list(map(len, added.values())))
        needed = int(more.sum() + self.state.sources["channels"][owners[owners < len(self.state.sources)]].sum())
        if self._end + needed > len(self.state.channels) or len(self.sources) > len(self.state.sources):
            self._grow(needed)
        sources = self.state.sources
        counts = sources["channels"][owners] + more
        _copy(list(self.state), owners, self.state, _NOTHING, self._end + np.cumsum(counts) - counts)
        new_places = ranges(sources["first"][owners] + sources["channels"][owners], more)
        self.state.channels["name"][new_places] = [name for names in added.values() for name in names]
        sources["channels"][owners], self._end = counts, self._end + needed

    def _grow(self, needed: int) -> None:
        """Zeros take no memory until they are written, so there can be plenty."""
        counts, everyone = self.state.sources["channels"], np.flatnonzero(self.state.sources["channels"])
        self._end = int(counts.sum())
        old = list(self.state)
        self.state = State.empty(2 * len(self.sources), 2 * self._end + needed, self.state.rings.shape[1])
        _copy(old, everyone, self.state, everyone, (np.cumsum(counts) - counts)[everyone])


def _copy(arrays: list[Array], sources: Array, target: State, numbers: Array, firsts: Array) -> None:
    """The channels of sources to start at `firsts`; and the sources too, if they are given `numbers`."""
    status = arrays[0][sources]
    channels = ranges(status["first"], status["channels"]), ranges(firsts, status["channels"])
    copy_state(arrays, target, (sources[: len(numbers)], numbers), channels)
    target.sources["first"][numbers if len(numbers) else sources] = firsts


def _number(name: str, numbers: dict[str, int], names: list[str]) -> int:
    if numbers.setdefault(name, len(names)) == len(names):
        names.append(name)
    return numbers[name]


@kernel
def _find_positions(sources: Array, channels: Array, source: Array, starts: Array, names: Array) -> None:
    """Replace each name by its position. Readings mostly list channels in one order, so the search goes round."""
    for row in range(len(source)):
        first, count = (sources[source[row]]["first"], sources[source[row]]["channels"]) if source[row] >= 0 else (0, 0)
        position = 0
        for cell in range(starts[row], starts[row + 1]):
            name, names[cell] = names[cell], -1
            for _ in range(count):
                here, position = position, position + 1 if position + 1 < count else 0
                if channels[first + here]["name"] == name:
                    names[cell] = here
                    break
