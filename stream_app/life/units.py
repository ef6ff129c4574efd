"""State that is kept for each unit, in arrays with a row a unit."""

from collections.abc import Iterable, Mapping, Sequence

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.errors import InputError


class StoredUnits(msgspec.Struct, frozen=True, eq=False):
    names: list[str]
    parts: dict[str, np.ndarray]


class Units:
    """`blanks` gives each part of the state as it is for a unit never seen."""

    def __init__(self, blanks: Mapping[str, Array]) -> None:
        self._blanks = blanks
        self._slots: dict[str, int] = {}
        self._free: list[int] = []
        self.parts = {part: np.empty((0, *blank.shape)) for part, blank in blanks.items()}

    def slots(self, names: Sequence[str], source: Array) -> Array:
        """The row of state for each of these codes into `names`. Units that have none get a blank one."""
        codes, positions = np.unique(source, return_inverse=True)
        return np.array([self.slot(names[code]) for code in codes.tolist()], np.int64)[positions]

    def slot(self, name: str) -> int:
        if name not in self._slots:
            if not self._free:
                self._grow()
            slot = self._slots[name] = self._free.pop()
            for part, blank in self._blanks.items():
                self.parts[part][slot] = blank
        return self._slots[name]

    def forget(self, names: Iterable[str]) -> None:
        self._free += [self._slots.pop(name) for name in names if name in self._slots]

    def stored(self) -> StoredUnits:
        """In order of name, so that equal states give equal bytes."""
        names = sorted(self._slots)
        slots = [self._slots[name] for name in names]
        return StoredUnits(names, {part: rows[slots] for part, rows in self.parts.items()})

    def restore(self, stored: StoredUnits, parts: Iterable[str]) -> None:
        """The other parts stay blank."""
        slots = [self.slot(name) for name in stored.names]
        for part in parts if slots else ():
            if part not in stored.parts or stored.parts[part].shape != (len(slots), *self._blanks[part].shape):
                raise InputError("the stored health of the units is damaged")
            self.parts[part][slots] = stored.parts[part]

    def _grow(self) -> None:
        size = len(self._slots)
        more = max(size, 1)
        self.parts = {
            part: np.concatenate([rows, np.empty((more, *rows.shape[1:]))]) for part, rows in self.parts.items()
        }
        self._free = list(reversed(range(size, size + more)))
