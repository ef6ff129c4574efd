"""What the engine remembers, as arrays indexed by source."""

from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array
from stream_app.engine.rulebook import Rulebook
from stream_app.rules.context import NEVER, Context

END = -1

SOURCE = np.dtype(
    [
        ("clock", "i8"),  # the latest time among its alarms
        ("reckoned", "i8"),  # the clock, moved on through silence
        ("oldest", "i8"),  # its first window that is still open
        ("due", "i8"),  # no pending prediction ends before this window
        ("awaited", "u8"),  # a bit for each pending prediction's alarm, modulo 64; others may be set too
        ("first", "i4"),  # its list of pending predictions, in the order issued
        ("pending", "i4"),
        ("heard", "?"),  # whether it raised anything since the last tick
        ("out_of_service", "?"),
    ],
    align=True,
)
PENDING = np.dtype(
    [
        ("first_issued", "i8"),
        ("start", "i8"),  # the earliest time of a hit
        ("window", "i8"),  # the last that it is about
        ("alarm", "i4"),
        ("next", "i4"),
        ("first", "i4"),  # its horizon
        ("last", "i4"),
        ("probability", "i4"),
        ("revision", "i4"),
        ("otherwise", "i4"),  # its outcome if the alarm does not come, or HIT once it has
    ],
    align=True,
)
POOL = np.dtype([("free", "i8"), ("spare", "i8")])


class State(NamedTuple):
    window: int
    grace: int
    sources: Array  # SOURCE
    context: Context
    pending: Array  # PENDING, chained by `next` into the sources' lists and a list of free places
    pool: Array  # one POOL: the first free place, and how many there are

    @classmethod
    def empty(cls, rulebook: Rulebook, sources: int, open_windows: int) -> "State":
        window, grace = rulebook.model.window, rulebook.grace
        open_windows = max(open_windows, -(-grace // window) + 1)
        context = Context.empty(sources, open_windows, len(rulebook.items), rulebook.compiled.items)
        status = np.full(sources, np.array((NEVER, NEVER, NEVER, NEVER, 0, END, 0, False, False), SOURCE))
        return cls(window, grace, status, context, np.empty(0, PENDING), np.array([(END, 0)], POOL))

    def with_sources(self, count: int, rulebook: Rulebook) -> "State":
        """With room for at least so many sources."""
        if count <= len(self.sources):
            return self
        more = State.empty(
            rulebook, max(count - len(self.sources), len(self.sources) // 2), self.context.windows.shape[1]
        )
        context = Context(*map(_joined, self.context, more.context))
        return self._replace(sources=_joined(self.sources, more.sources), context=context)

    def with_spare(self, count: int) -> "State":
        """With at least so many free places for predictions."""
        free, spare = self.pool[0].item()
        if count <= spare:
            return self
        added = np.zeros(max(count, len(self.pending)), PENDING)
        added["next"] = np.append(len(self.pending) + np.arange(1, len(added)), free)
        pool = np.array([(len(self.pending), spare + len(added))], POOL)
        return self._replace(pending=_joined(self.pending, added), pool=pool)


def _joined(first: Array, second: Array) -> Array:
    return np.concatenate([first, second], dtype=first.dtype)
