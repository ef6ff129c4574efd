"""How old each unit is, from its cycle counter or from the time."""

from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array, kernel, subkernel
from stream_app.records.durations import HOUR
from stream_app.records.readings import ReadingBatch

_LAST, _ORIGIN, _KNOWN, REPLACED = range(4)
BLANK_CLOCK = np.array([np.nan, 0.0, 0.0, 0.0])


class Ages(NamedTuple):
    """A row a reading."""

    cycle: Array  # the unit's counter, or its age if life is in hours
    age: Array  # since the unit was new if that is known, else since it was first seen; NaN without a cycle
    known: Array
    starts: Array  # a life begins with this reading

    def take(self, rows: slice | Array) -> "Ages":
        return Ages(*(column[rows] for column in self))


def age_units(batch: ReadingBatch, in_cycles: bool, slots: Array, replaced: Array, clocks: Array) -> Ages:
    """`replaced` marks the readings before which a new unit was fitted. `clocks` has a row for each slot."""
    rows = len(batch)
    ages = Ages(np.empty(rows), np.empty(rows), np.empty(rows, bool), np.empty(rows, bool))
    _age_units(batch.values.cycle.copy() if in_cycles else batch.time / HOUR, in_cycles, slots, replaced, clocks, ages)
    return ages


@kernel
def _age_units(now: Array, in_cycles: bool, slots: Array, replaced: Array, clocks: Array, ages: Ages) -> None:
    for row in range(len(slots)):
        clock = clocks[slots[row]]
        if replaced[row]:
            clock[REPLACED] = 1
        ages.starts[row] = np.isfinite(now[row]) and _advance(clock, now[row], in_cycles)
        ages.age[row] = np.nan if clock[REPLACED] else clock[_LAST] - clock[_ORIGIN]
        ages.cycle[row] = clock[_LAST] if in_cycles else ages.age[row]
        ages.known[row] = clock[_KNOWN] > 0


@subkernel
def _advance(clock: Array, now: float, in_cycles: bool) -> bool:
    """Whether a life begins. A reading that is a little out of order counts at the unit's latest age."""
    counter_restarted = in_cycles and now < clock[_LAST] / 2
    if not (clock[REPLACED] or counter_restarted or np.isnan(clock[_LAST])):
        clock[_LAST] = max(clock[_LAST], now)
        return False
    if in_cycles:
        # Some counters run on through a replacement.
        clock[_ORIGIN] = max(now - 1, 0.0) if clock[REPLACED] and not counter_restarted else 0.0
    else:
        clock[_ORIGIN] = now
    clock[_KNOWN] = 1.0 if in_cycles else clock[REPLACED]
    clock[_LAST], clock[REPLACED] = now, 0.0
    return True
