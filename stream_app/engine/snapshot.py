"""The engine's state in a form that depends on neither its memory layout nor its rules."""

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.engine.outputs import MISS, UNKNOWN
from stream_app.engine.state import END, NEVER, State
from stream_app.errors import InputError
from stream_app.records.packing import pack, unpack
from stream_app.rules.settings import MAX_HORIZON

FORMAT_VERSION = 1
_STATUS = ("clock", "reckoned", "oldest", "heard", "out_of_service")
_PENDING = ("alarm", "horizon", "probability", "revision", "otherwise", "first_issued")
_MAX_SPAN = 4 * MAX_HORIZON  # windows from a source's oldest open one to the last that it predicts


class Snapshot(msgspec.Struct):
    """Three tables, each a column by name. Their `source` and `alarm` index the lists of names."""

    window: int
    sources: list[str]
    alarms: list[str]
    status: dict[str, np.ndarray]  # a row for each source
    seen: dict[str, np.ndarray]  # the alarms of open windows
    pending: dict[str, np.ndarray]  # by source and target window, in the order issued

    def to_bytes(self) -> bytes:
        return pack("snapshot", FORMAT_VERSION, self)

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Snapshot":
        snapshot = unpack("snapshot", FORMAT_VERSION, stored, cls)
        if not snapshot._is_consistent():
            raise InputError("the snapshot is damaged (its tables do not agree)")
        return snapshot

    @classmethod
    def take(cls, state: State, sources: list[str], alarms: list[str]) -> "Snapshot":
        status = state.sources[: len(sources)]

        def window_at(source: Array, ring_place: Array, ring: int) -> Array:
            return np.asarray(status["oldest"][source] + (ring_place - status["oldest"][source]) % ring)

        source, ring_place, word = np.nonzero(state.seen)
        which, bit = np.nonzero(state.seen[source, ring_place, word][:, None] >> np.arange(64, dtype=np.uint64) & 1)
        seen = {
            "source": source[which],
            "window": window_at(source, ring_place, state.seen.shape[1])[which],
            "alarm": word[which] * 64 + bit,
        }
        owners, places = _walk_lists(state)
        source, ring_place = np.divmod(owners, state.lists.shape[1])
        pending = {"source": source, "window": window_at(source, ring_place, state.lists.shape[1])}
        pending |= {name: state.pending[name][places] for name in _PENDING}
        return cls(
            state.window, list(sources), list(alarms), {name: status[name].copy() for name in _STATUS}, seen, pending
        )

    def of_sources(self, kept: Array) -> "Snapshot":
        """Only the sources of a mask."""
        numbers = np.cumsum(kept) - 1

        def rows(table: dict[str, Array]) -> dict[str, Array]:
            chosen = {name: column[kept[table["source"]]] for name, column in table.items()}
            return chosen | {"source": numbers[chosen["source"]]}

        sources = [self.sources[source] for source in np.flatnonzero(kept).tolist()]
        status = {name: column[kept] for name, column in self.status.items()}
        return Snapshot(self.window, sources, self.alarms, status, rows(self.seen), rows(self.pending))

    def in_windows_of(self, window: int) -> "Snapshot":
        """What holds under any length of window: the sources' clocks, and which are out of service."""
        oldest = np.where(self.status["oldest"] == NEVER, NEVER, self.status["reckoned"] // window - 1)
        seen, pending = ({name: column[:0] for name, column in table.items()} for table in (self.seen, self.pending))
        return Snapshot(window, self.sources, [], self.status | {"oldest": oldest}, seen, pending)

    def open_windows(self) -> int:
        """The most that any source has. After a change of grace that can be more than the new grace allows."""
        heard = self.status["clock"] != NEVER
        return int((self.status["clock"][heard] // self.window - self.status["oldest"][heard]).max(initial=0)) + 1

    def target_windows(self) -> int:
        """The most windows from a source's oldest open one to the last that it predicts."""
        return int((self.pending["window"] - self.status["oldest"][self.pending["source"]]).max(initial=0)) + 1

    def fill(self, state: State, alarm_numbers: Array) -> State:
        """An empty state with this in it. Seen alarms whose new number is negative are forgotten."""
        count = len(self.pending["source"])
        state = state.with_sources(len(self.sources)).with_spare(count + 1)
        for name in _STATUS:
            state.sources[name][: len(self.sources)] = self.status[name]
        state.sources["pending"] = np.bincount(self.pending["source"], minlength=len(state.sources))

        alarm = alarm_numbers[self.seen["alarm"]]
        source, window, alarm = (column[alarm >= 0] for column in (self.seen["source"], self.seen["window"], alarm))
        bits = np.uint64(1) << (alarm % 64).astype(np.uint64)
        np.bitwise_or.at(state.seen, (source, window % state.seen.shape[1], alarm // 64), bits)

        owners = self.pending["source"] * state.lists.shape[1] + self.pending["window"] % state.lists.shape[1]
        order = np.argsort(owners, kind="stable")
        owners, pending = owners[order], state.pending[:count]
        for name in _PENDING:
            pending[name] = self.pending[name][order]
        pending["alarm"] = alarm_numbers[pending["alarm"]]
        pending["next"][np.diff(owners, append=-1) != 0] = END
        firsts = np.flatnonzero(np.diff(owners, prepend=-1))
        state.lists.flat[owners[firsts]] = firsts
        state.pool[0] = (count, len(state.pending) - count)
        return state

    def _is_consistent(self) -> bool:
        """Kernels check no bounds, so every index and range that they will trust is checked here."""

        def is_table(table: dict[str, Array], names: tuple[str, ...], length: int) -> bool:
            return set(table) == set(names) and all(len(c) == length and c.dtype.kind in "ib" for c in table.values())

        def within(column: Array, low: int, end: int) -> bool:
            return column.dtype.kind == "i" and bool(((column >= low) & (column < end)).all())

        return (
            is_table(self.status, _STATUS, len(self.sources))
            and len(set(self.sources)) == len(self.sources)
            and all(within(self.status[name], NEVER, 1 << 53) for name in ("clock", "reckoned", "oldest"))
            and self.window > 0
            and self.open_windows() < _MAX_SPAN
            and all(
                is_table(table, ("source", "window", *names), len(table.get("source", ())))
                and within(table["source"], 0, len(self.sources))
                and within(table["alarm"], 0, len(self.alarms))
                and within(table["window"], -(1 << 53) // self.window, (1 << 54) // self.window)
                and within(table["window"] - self.status["oldest"][table["source"]], 0, _MAX_SPAN)
                for table, names in ((self.seen, ("alarm",)), (self.pending, _PENDING))
            )
            and all(within(self.pending[name], 1, 1 << 20) for name in ("horizon", "probability", "revision"))
            and within(self.pending["otherwise"], MISS, UNKNOWN + 1)
            and bool((self.pending["first_issued"] <= self.pending["window"] * self.window).all())
            and within(self.pending["first_issued"], -(1 << 53), 1 << 53)
        )


def _walk_lists(state: State) -> tuple[Array, Array]:
    """Each pending prediction's list and place, list by list. All lists are walked a step at a time."""
    owners = np.flatnonzero(state.lists != END)
    places = state.lists.flat[owners]
    steps = [(owners, places)]
    while len(places):
        places = state.pending["next"][places]
        owners, places = owners[places != END], places[places != END]
        steps.append((owners, places))
    owners, places = map(np.concatenate, zip(*steps, strict=True))
    order = np.argsort(owners, kind="stable")
    return owners[order], places[order]
