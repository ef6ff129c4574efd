"""Times on a plant's wall clock, which skips an hour in spring and repeats one in autumn."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.compiled import Array
from stream_app.errors import InputError, shorten
from stream_app.records.times import NO_TIME, to_numpy


class Instants(NamedTuple):
    """What each wall-clock time may mean. They differ in a repeated hour, and are NO_TIME in a skipped one."""

    earlier: Array
    later: Array


def instants_of(times: Array, is_local: Array, zone: str) -> Instants:
    rows = is_local & (times != NO_TIME)
    wall = pa.array(times[rows], pa.timestamp("us"))
    try:
        first, second = (
            to_numpy(pc.assume_timezone(wall, zone, ambiguous=one, nonexistent=other).cast(pa.int64()))
            for one, other in (("earliest", "latest"), ("latest", "earliest"))
        )
    except pa.ArrowInvalid:
        raise InputError(
            f"--timezone {shorten(zone)} is unknown. Give a name such as Europe/Berlin, or an offset such as +01:00."
        ) from None
    instants = Instants(times.copy(), times.copy())
    for column, values in zip(instants, (first, second), strict=True):
        column[rows] = np.where(first > second, NO_TIME, values)
    return instants


def choose_by_order(instants: Instants, is_newest_first: bool) -> tuple[Array, int]:
    """Rows after the clock's step back are in the repeated hour's second pass. Also counts those that show no step."""
    rows = np.flatnonzero(instants.earlier != NO_TIME)[:: -1 if is_newest_first else 1]
    time, shift = instants.earlier[rows], (instants.later - instants.earlier)[rows]
    repeated = np.flatnonzero(shift)
    if not len(repeated):
        return instants.earlier, 0
    back = -np.diff(time)
    # Rows that are a little out of order all through the file are no sign of the step.
    elsewhere = back[(shift[1:] == 0) & (shift[:-1] == 0) & (back < shift.max() // 2)]
    disorder = elsewhere.max(initial=0)
    chosen, unsettled = instants.earlier.copy(), 0
    apart = (np.diff(repeated) > 1) | (np.abs(np.diff(time[repeated])) > shift.max())
    for run in np.split(repeated, np.flatnonzero(apart) + 1):
        steps = np.flatnonzero(back[run[:-1]] > disorder) + 1
        if len(steps) == 1:
            chosen[rows[run[steps[0] :]]] += shift[run[0]]
        elif _is_hourly(time, run):
            chosen[rows[run[len(run) // 2 :]]] += shift[run[0]]
        else:
            unsettled += len(run)
    return chosen, unsettled


def _is_hourly(time: Array, run: Array) -> bool:
    """Whether one time has twice the rows that the times before and after it have."""
    start, stop, half = run[0], run[-1] + 1, len(run) // 2
    if len(run) % 2 or start < half + 1 or stop + half >= len(time):
        return False
    _, counts = np.unique(time[start - half - 1 : stop + half + 1], return_counts=True)
    return bool(counts.tolist() == [1, half, 2 * half, half, 1])
