"""The engine's state in a form that depends on neither its memory layout nor its rules."""

from typing import TypeAlias

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.engine.outputs import HIT, UNKNOWN
from stream_app.engine.rulebook import PROBABILITY_SCALE, Rulebook
from stream_app.engine.settings import MAX_GRACE_WINDOWS
from stream_app.engine.state import END, State
from stream_app.engine.vocabulary import Vocabulary
from stream_app.errors import InputError
from stream_app.records.packing import FAR, pack, unpack
from stream_app.rules.context import NEVER
from stream_app.rules.items import Item
from stream_app.rules.settings import MAX_HORIZON

FORMAT_VERSION = 1

Table: TypeAlias = dict[str, np.ndarray]
_STATUS = ("clock", "reckoned", "oldest", "heard", "out_of_service")
_PENDING = ("alarm", "window", "first", "last", "probability", "revision", "otherwise", "first_issued", "start")
_COLUMNS = {
    "status": ("source", *_STATUS, "first_window"),
    "windows": ("source", "window"),  # those that are open
    "seen": ("source", "window", "item"),
    "counts": ("source", "window", "alarm", "count"),
    "history": ("source", "alarm", "windows", "latest"),
    "pending": ("source", *_PENDING),  # in the order issued
}


class Snapshot(msgspec.Struct):
    """Tables, each a column by name. Their `source`, `alarm` and `item` index the lists here."""

    window: int
    sources: list[str]
    alarms: list[str]
    items: list[Item]
    areas: dict[str, list[int]]
    tables: dict[str, Table]

    def to_bytes(self) -> bytes:
        return pack("snapshot", FORMAT_VERSION, self)

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Snapshot":
        snapshot = unpack("snapshot", FORMAT_VERSION, stored, cls)
        if not (snapshot._has_its_shape() and snapshot._is_in_range()):
            raise InputError("the snapshot is damaged (its tables do not agree)")
        return snapshot

    @classmethod
    def take(
        cls, state: State, rulebook: Rulebook, sources: list[str], alarms: list[str], areas: dict[str, list[int]]
    ) -> "Snapshot":
        count, context = len(sources), state.context
        tracked = np.flatnonzero(rulebook.compiled.items.slots >= 0)
        source, place = np.nonzero((context.windows >= state.sources["oldest"][:, None]) & (context.windows != NEVER))
        window, seen, counts = (
            context.windows[source, place],
            context.seen[source, place, 1:],
            context.counts[source, place],
        )
        row, word = np.nonzero(seen)
        which, bit = np.nonzero(seen[row, word][:, None] >> np.arange(64, dtype=np.uint64) & 1)
        counted, slot = np.nonzero(counts)
        rememberer, remembered = np.nonzero(context.history["windows"])
        history = context.history[rememberer, remembered]
        owners, places = _walk_lists(state)
        columns = {
            "status": [
                np.arange(count),
                *(state.sources[name][:count].copy() for name in _STATUS),
                context.first_windows[:count].copy(),
            ],
            "windows": [source, window],
            "seen": [source[row[which]], window[row[which]], word[which] * 64 + bit],
            "counts": [source[counted], window[counted], tracked[slot], counts[counted, slot].astype(np.int32)],
            "history": [rememberer, tracked[remembered], history["windows"].astype(np.int64), history["latest"]],
            "pending": [owners, *(state.pending[name][places] for name in _PENDING)],
        }
        tables = {name: dict(zip(_COLUMNS[name], columns[name], strict=True)) for name in _COLUMNS}
        return cls(
            state.window,
            list(sources),
            list(alarms),
            rulebook.items,
            {area: list(members) for area, members in areas.items()},
            tables,
        )

    def restore(self, rulebook: Rulebook, alarms: Vocabulary) -> State:
        """What the rulebook has no place for is forgotten. `alarms` has those of all pending predictions."""
        status, windows, pending = (self.tables[name] for name in ("status", "windows", "pending"))
        state = State.empty(rulebook, len(self.sources), self._open_windows()).with_spare(len(pending["source"]) + 1)
        context, ring = state.context, state.context.windows.shape[1]
        for name in _STATUS:
            state.sources[name] = status[name]
        context.first_windows[:] = status["first_window"]
        context.windows[windows["source"], windows["window"] % ring] = windows["window"]

        number = {item: position for position, item in enumerate(rulebook.items)}
        seen = _renumbered(
            self.tables["seen"], "item", np.array([number.get(item, -1) for item in self.items], np.int64)
        )
        bits = np.uint64(1) << (seen["item"] % 64).astype(np.uint64)
        for word in (np.zeros_like(seen["item"]), 1 + seen["item"] // 64):
            np.bitwise_or.at(context.seen, (seen["source"], seen["window"] % ring, word), bits)
        slots = np.append(rulebook.compiled.items.slots, -1)[rulebook.alarms.look_up(self.alarms, -1)]
        counts, history = (_renumbered(self.tables[name], "alarm", slots) for name in ("counts", "history"))
        context.counts[counts["source"], counts["window"] % ring, counts["alarm"]] = counts["count"]
        for name in ("windows", "latest"):
            context.history[name][history["source"], history["alarm"]] = history[name]
        _fill_lists(state, _renumbered(pending, "alarm", alarms.look_up(self.alarms, -1)))
        return state

    def awaited(self) -> list[str]:
        return [self.alarms[alarm] for alarm in np.unique(self.tables["pending"]["alarm"])]

    def of_sources(self, kept: Array) -> "Snapshot":
        """Only the sources of a mask."""
        numbers = np.where(kept, np.cumsum(kept) - 1, -1)
        areas = {
            area: [int(numbers[member]) for member in members if kept[member]] for area, members in self.areas.items()
        }
        return msgspec.structs.replace(
            self,
            sources=[self.sources[source] for source in np.flatnonzero(kept).tolist()],
            areas={area: members for area, members in areas.items() if members},
            tables={name: _renumbered(table, "source", numbers) for name, table in self.tables.items()},
        )

    def in_windows_of(self, window: int) -> "Snapshot":
        """What holds under any length of window: the sources' clocks and areas, and which are out of service."""
        status = self.tables["status"]
        oldest = np.where(status["oldest"] == NEVER, NEVER, status["reckoned"] // window - 1)
        emptied = {name: {key: column[:0] for key, column in table.items()} for name, table in self.tables.items()}
        status = status | {"oldest": oldest, "first_window": np.full(len(oldest), NEVER)}
        return msgspec.structs.replace(self, window=window, tables=emptied | {"status": status})

    def _open_windows(self) -> int:
        """The most that any source has. After a change of grace that can be more than the new grace allows."""
        status = self.tables["status"]
        heard = status["clock"] != NEVER
        return int((status["clock"][heard] // self.window - status["oldest"][heard]).max(initial=0)) + 1

    def _has_its_shape(self) -> bool:
        shapes = {name: tuple(table) for name, table in self.tables.items()}
        return (
            shapes == _COLUMNS
            and all(
                {column.shape for column in table.values()} == {(table["source"].size,)}
                for table in self.tables.values()
            )
            and len(self.tables["status"]["source"]) == len(set(self.sources)) == len(self.sources)
            and self.window > 0
        )

    def _is_in_range(self) -> bool:
        """Kernels check no bounds, so every index and range that they will trust is checked here."""
        ranges = {
            "source": (0, len(self.sources)), "alarm": (0, len(self.alarms)), "item": (0, len(self.items)),
            "window": (-FAR // self.window, FAR // self.window), "start": (-FAR, FAR), "first_issued": (-FAR, FAR),
            "clock": (NEVER, FAR), "reckoned": (NEVER, FAR), "oldest": (NEVER, FAR // self.window),
            "first": (0, MAX_HORIZON + 1), "last": (0, MAX_HORIZON + 1), "otherwise": (HIT, UNKNOWN + 1),
            "probability": (1, PROBABILITY_SCALE + 1), "revision": (1, PROBABILITY_SCALE + 1),
        }  # fmt: skip
        columns = [
            (column, *ranges[name])
            for table in self.tables.values()
            for name, column in table.items()
            if name in ranges
        ]
        columns += [(np.array(members, np.int64), *ranges["source"]) for members in self.areas.values()]
        return (
            all(column.dtype.kind == "i" and ((column >= low) & (column < end)).all() for column, low, end in columns)
            and bool((self.tables["pending"]["first_issued"] <= self.tables["pending"]["start"]).all())
            and self._open_windows() <= MAX_GRACE_WINDOWS + 2
        )


def _renumbered(table: Table, name: str, numbers: Array) -> Table:
    """Without the rows whose new number is negative."""
    new = numbers[table[name]]
    return {key: column[new >= 0] for key, column in (table | {name: new}).items()}


def _walk_lists(state: State) -> tuple[Array, Array]:
    """Each pending prediction's source and place, list by list. All lists are walked a step at a time."""
    owners = np.flatnonzero(state.sources["first"] != END)
    places = state.sources["first"][owners]
    steps = [(owners, places)]
    while len(places):
        places = state.pending["next"][places]
        owners, places = owners[places != END], places[places != END]
        steps.append((owners, places))
    owners, places = map(np.concatenate, zip(*steps, strict=True))
    order = np.argsort(owners, kind="stable")
    return owners[order], places[order]


def _fill_lists(state: State, table: Table) -> None:
    order = np.argsort(table["source"], kind="stable")
    owners, pending, sources = table["source"][order], state.pending[: len(order)], state.sources
    for name in _PENDING:
        pending[name] = table[name][order]
    pending["next"][np.diff(owners, append=-1) != 0] = END
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    sources["first"][owners[firsts]] = firsts
    sources["pending"], sources["awaited"] = np.bincount(owners, minlength=len(sources)), np.iinfo(np.uint64).max
    state.pool[0] = (len(order), len(state.pending) - len(order))
