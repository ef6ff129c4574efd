"""A log cut into observations: the items of one source in one window."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array, kernel, widen
from stream_app.records.batch import AlarmBatch
from stream_app.rules.areas import Areas
from stream_app.rules.context import Context, ItemTable, observe
from stream_app.rules.items import Item
from stream_app.rules.rows import Rows, transpose


@dataclass(frozen=True)
class Observations:
    """In the order that they open. Items are numbered from the rarest to the most frequent."""

    log: AlarmBatch
    window_length: int
    items: list[Item]
    source: Array
    window: Array
    rows: Rows  # each observation's items, in the order that they came true
    moments: Array | None  # for each of those, when


class _Walk(NamedTuple):
    """Run twice: to count each observation's items, and to write them."""

    current: Array  # by source, its open observation
    source: Array
    window: Array
    ends: Array
    values: Array
    moments: Array


def cut_windows(log: AlarmBatch, window: int, items: list[Item], with_moments: bool) -> Observations:
    """`log` is in time order."""
    table = ItemTable.of(items, {name: number for number, name in enumerate(log.alarm_names)}, window)
    time, alarm = log.time, log.alarm
    rows, source = Areas().relay(log.source, log.source, log.source_areas, table.in_area[alarm] >= 0)
    relayed = np.diff(rows, prepend=-1) == 0
    if relayed.any():
        time, alarm = time[rows], alarm[rows]
    del rows

    def run(walk: _Walk) -> int:
        context = Context.empty(len(log.source_names), 1, len(items), table)
        return _walk(time, source, alarm, relayed, table, context, walk, np.empty(table.most_at_once(), np.int32))

    most = len(time)
    current, nothing = np.empty(len(log.source_names), np.int64), np.empty(0, np.int64)
    walk = _Walk(
        current,
        np.empty(most, np.int32),
        np.empty(most, np.int64),
        np.zeros(most, np.int64),
        np.empty(0, np.int32),
        nothing,
    )
    count = run(walk)
    found = Rows.of_lengths(walk.ends[:count], np.empty(walk.ends[:count].sum(), np.int32))
    moments = np.empty(len(found.values), np.int64) if with_moments else None
    run(walk._replace(ends=found.starts.copy(), values=found.values, moments=nothing if moments is None else moments))

    by_rarity = np.argsort(np.bincount(found.values, minlength=len(items)), kind="stable")
    found = Rows(found.starts, np.argsort(by_rarity).astype(np.int32)[found.values])
    return Observations(
        log, window, [items[item] for item in by_rarity], walk.source[:count], walk.window[:count], found, moments
    )


def by_source(log: AlarmBatch) -> Rows:
    """For each source, the rows of its alarms."""
    one_each = Rows(np.arange(len(log) + 1), log.source)
    return transpose(one_each, np.arange(len(log), dtype=np.int32), len(log.source_names))


@kernel
def _walk(
    time: Array,
    source: Array,
    alarm: Array,
    relayed: Array,
    table: ItemTable,
    context: Context,
    walk: _Walk,
    added: Array,
) -> int:
    opened = 0
    for row in range(len(time)):
        owner, window = widen(source[row]), time[row] // table.window
        if context.windows[owner, 0] != window:
            walk.current[owner], walk.source[opened], walk.window[opened] = opened, owner, window
            opened += 1
        observation = walk.current[owner]
        for item in added[: observe(table, context, owner, window, time[row], widen(alarm[row]), relayed[row], added)]:
            if len(walk.values):
                walk.values[walk.ends[observation]] = item
            if len(walk.moments):
                walk.moments[walk.ends[observation]] = time[row]
            walk.ends[observation] += 1
    return opened
