"""What the engine remembers, as arrays indexed by source."""

from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array

NEVER = -(1 << 62)
END = -1

SOURCE = np.dtype(
    [
        ("clock", "i8"),  # the latest time among its alarms
        ("reckoned", "i8"),  # the clock, moved on through silence
        ("oldest", "i8"),  # its first window that is still open
        ("pending", "i4"),  # its predictions that await an outcome
        ("heard", "?"),  # whether it raised anything since the last tick
        ("out_of_service", "?"),
    ],
    align=True,
)
PENDING = np.dtype(
    [
        ("first_issued", "i8"),
        ("alarm", "i4"),
        ("horizon", "i4"),
        ("probability", "i4"),
        ("revision", "i4"),
        ("otherwise", "i4"),  # its outcome if the alarm does not come
        ("next", "i4"),
    ]
)
POOL = np.dtype([("free", "i8"), ("spare", "i8")])


class State(NamedTuple):
    """`seen` and `lists` are rings: window `w` has the place `w` modulo their length, a power of two."""

    window: int
    grace: int
    sources: Array  # SOURCE
    seen: Array  # by source and open window, a bit for each alarm
    lists: Array  # by source and target window, its first pending prediction or END
    pending: Array  # PENDING, chained by `next` into those lists and a list of free places
    pool: Array  # one POOL: the first free place, and how many there are

    @classmethod
    def empty(cls, window: int, grace: int, alarm_types: int, open_windows: int, target_windows: int) -> "State":
        return cls(
            window,
            grace,
            np.empty(0, SOURCE),
            np.empty((0, _ring(open_windows), alarm_types // 64 + 1), np.uint64),
            np.empty((0, _ring(max(open_windows, target_windows))), np.int32),
            np.empty(0, PENDING),
            np.array([(END, 0)], POOL),
        )

    def with_sources(self, count: int) -> "State":
        """With room for at least so many sources."""
        if count <= len(self.sources):
            return self
        more = max(count - len(self.sources), len(self.sources) // 2)
        return self._replace(
            sources=np.append(self.sources, np.full(more, np.array((NEVER, NEVER, NEVER, 0, False, False), SOURCE))),
            seen=np.pad(self.seen, ((0, more), (0, 0), (0, 0))),
            lists=np.pad(self.lists, ((0, more), (0, 0)), constant_values=END),
        )

    def with_spare(self, count: int) -> "State":
        """With at least so many free places for predictions."""
        free, spare = self.pool[0].item()
        if count <= spare:
            return self
        added = np.zeros(max(count, len(self.pending)), PENDING)
        added["next"] = np.append(len(self.pending) + np.arange(1, len(added)), free)
        pool = np.array([(len(self.pending), spare + len(added))], POOL)
        return self._replace(pending=np.append(self.pending, added), pool=pool)


def _ring(length: int) -> int:
    return 1 << (length - 1).bit_length()
