"""What the flood watcher remembers, and its stored form, which names things and so suits any patterns."""

from collections.abc import Iterable
from typing import Annotated

import msgspec
import numpy as np

from stream_app.audit.counting import AREA, CALM, FLOOD, LONG_AGO, UNANNOUNCED, Board
from stream_app.audit.episodes import STARTS_AT
from stream_app.audit.matching import NAME_BITS, NO_PATTERN
from stream_app.audit.patterns import MAX_DISTINCT
from stream_app.compiled import Array
from stream_app.records.packing import FAR

_Count = Annotated[int, msgspec.Meta(ge=-1, lt=FAR)]


class Names:
    """Numbers names in the order that it meets them."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self._numbers: dict[str, int] = {}

    def number(self, name: str) -> int:
        if name not in self._numbers:
            self._numbers[name] = len(self.names)
            self.names.append(name)
        return self._numbers[name]

    def numbers(self, names: Iterable[str]) -> Array:
        known = self._numbers
        return np.array([known[name] if name in known else self.number(name) for name in names], np.int64)


class OpenFlood(msgspec.Struct, array_like=True):
    started: Annotated[int, msgspec.Meta(gt=-FAR, lt=FAR)]
    alarms: _Count
    revision: _Count
    pattern: str | None
    told: _Count
    distinct: Annotated[list[tuple[str, str]], msgspec.Meta(min_length=1, max_length=MAX_DISTINCT)]


class Stored(msgspec.Struct):
    areas: list[str]
    clocks: np.ndarray  # by area: clock, reckoned, heard
    times: np.ndarray  # by area, those of its latest alarms
    latest: np.ndarray  # beside `times`, indexing `pairs`
    pairs: list[tuple[str, str]]  # source and alarm
    floods: dict[str, OpenFlood]  # by area
    out_of_service: list[str]

    def __post_init__(self) -> None:
        areas = len(self.areas)
        if not (
            (self.clocks.size, self.times.size, self.latest.size) == (3 * areas, STARTS_AT * areas, STARTS_AT * areas)
            and ((self.latest >= 0) & (self.latest < len(self.pairs))).all()
            and ((self.times == LONG_AGO) | ((self.times > -FAR) & (self.times < FAR))).all()
            and self.floods.keys() <= set(self.areas)
        ):
            raise ValueError("its parts do not fit together")


class Memory:
    def __init__(self) -> None:
        self.areas, self.sources, self.alarms = Names(), Names(), Names()
        self.key("", "")  # the key of a place that no alarm has filled
        self.board = Board(np.zeros(0, AREA), np.zeros(0, np.bool_), np.zeros(0, FLOOD), np.zeros(1, np.int64))

    def key(self, source: str, alarm: str) -> int:
        return self.sources.number(source) << 32 | self.alarms.number(alarm)

    def known_areas(self) -> Array:
        return np.flatnonzero(self.board.areas["clock"] != LONG_AGO)

    def make_room(self, slots: int = 1) -> Board:
        """For every name, and for so many more floods."""
        areas, out_of_service, floods, free = self.board
        if len(areas) < len(self.areas.names):
            more = np.zeros(len(self.areas.names), AREA)
            more["clock"], more["times"], more["slot"] = LONG_AGO, LONG_AGO, CALM
            areas = np.append(areas, more)
        if len(out_of_service) < len(self.sources.names):
            out_of_service = np.append(out_of_service, np.zeros(len(self.sources.names), np.bool_))
        if free[0] < slots:
            added = np.arange(len(floods), 2 * len(floods) + slots)
            free = np.concatenate([[free[0] + len(added)], added, free[1:]])
            floods = np.append(floods, np.zeros(len(added), FLOOD))
        self.board = Board(areas, out_of_service, floods, free)
        return self.board

    def store(self, numbers: Array, patterns: list[str]) -> Stored:
        """Of the areas with these numbers."""
        numbers = np.array(sorted(numbers.tolist(), key=self.areas.names.__getitem__), np.int64)
        areas, names = self.board.areas[numbers], [self.areas.names[number] for number in numbers.tolist()]
        keys, latest = np.unique(areas["keys"].ravel(), return_inverse=True)
        named = {NO_PATTERN: None, UNANNOUNCED: ""} | dict(enumerate(patterns))
        floods = {}
        for row in np.flatnonzero(areas["slot"] != CALM).tolist():
            started, alarms, revision, pattern, distinct, told, seen = self.board.floods[areas["slot"][row]].item()
            floods[names[row]] = OpenFlood(
                started, alarms, revision, named[pattern], told, self._pairs(seen[:distinct])
            )
        return Stored(
            names,
            np.stack([areas["clock"], areas["reckoned"], areas["heard"]], axis=1).ravel(),
            areas["times"].ravel(),
            latest,
            self._pairs(keys),
            floods,
            sorted(self.sources.names[source] for source in np.flatnonzero(self.board.out_of_service).tolist()),
        )

    def restore(self, stored: Stored, patterns: list[str], mask: int) -> None:
        numbers, out_of_service = self.areas.numbers(stored.areas), self.sources.numbers(stored.out_of_service)
        keys = np.array([self.key(*pair) for pair in stored.pairs], np.int64)
        board = self.make_room(len(stored.floods))
        board.out_of_service[out_of_service] = True
        for name, column in zip(("clock", "reckoned", "heard"), stored.clocks.reshape(-1, 3).T, strict=True):
            board.areas[name][numbers] = column
        board.areas["times"][numbers] = stored.times.reshape(-1, STARTS_AT)
        board.areas["keys"][numbers] = keys[stored.latest.astype(np.int64)].reshape(-1, STARTS_AT)
        numbered = {None: NO_PATTERN} | {name: number for number, name in enumerate(patterns)}
        for name, flood in stored.floods.items():
            slot = board.areas["slot"][self.areas.number(name)] = board.free[board.free[0]]
            board.free[0] -= 1
            distinct: dict[int, int] = {}
            for key in (self.key(*pair) for pair in flood.distinct):
                distinct.setdefault(key & mask, key)
            seen = [*distinct.values(), *[0] * (MAX_DISTINCT - len(distinct))]
            pattern, told = numbered.get(flood.pattern, UNANNOUNCED), min(flood.told, len(distinct))
            board.floods[slot] = flood.started, flood.alarms, flood.revision, pattern, len(distinct), told, seen

    def _pairs(self, keys: Array) -> list[tuple[str, str]]:
        return [(self.sources.names[key >> 32], self.alarms.names[key & NAME_BITS]) for key in keys.tolist()]
