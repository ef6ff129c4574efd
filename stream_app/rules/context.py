"""Turning a source's alarms into items. Training and the engine both do it here."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array, count_bits, subkernel, unsigned, widen
from stream_app.records.durations import DAY
from stream_app.rules.items import KINDS, PAST, PLACE, Item, Kind
from stream_app.rules.rows import set_bit

NEVER = -(1 << 62)
HISTORY = np.dtype([("windows", "u8"), ("latest", "i8")])  # bit `b`: the alarm came in window `latest - b`

NOW, IN_AREA = PLACE[Kind.NOW], PLACE[Kind.IN_AREA]
_TWICE, _FIRST_QUARTER, _FIRST_PAST = PLACE[Kind.TWICE], PLACE[Kind.FIRST_QUARTER], PLACE[Kind.PREVIOUS]
_SECOND_HALF, _LAST_TENTH, _FIRST_IN_A_WEEK = (
    PLACE[Kind.SECOND_HALF],
    PLACE[Kind.LAST_TENTH],
    PLACE[Kind.FIRST_IN_A_WEEK],
)
_COUNTS = np.array([2, 3, 5])
_PAST_LEAST = np.array([least for least, _ in PAST.values()])
FURTHEST_PAST = max(windows for _, windows in PAST.values())
_PAST_MASKS = np.array([(1 << windows) - 1 for _, windows in PAST.values()], np.uint64)


class ItemTable(NamedTuple):
    """The items in use. An alarm is tracked if any of them asks for more than that it came, here or in the area."""

    window: int
    plain: Array  # by alarm: its item NOW, or -1
    in_area: Array
    slots: Array  # by alarm: its place among the tracked, or -1
    tracked: Array  # by slot and kind: the item, or -1

    @classmethod
    def of(cls, items: Iterable[Item], alarms: Mapping[str, int], window: int) -> "ItemTable":
        """Items are numbered in the order given."""
        table = np.full((len(alarms), len(KINDS)), -1, np.int32)
        for number, item in enumerate(items):
            table[alarms[item.alarm], PLACE[item.kind]] = number
        is_tracked = (np.delete(table, [NOW, IN_AREA], axis=1) >= 0).any(axis=1)
        slots = np.where(is_tracked, np.cumsum(is_tracked) - 1, -1).astype(np.int32)
        return cls(window, table[:, NOW].copy(), table[:, IN_AREA].copy(), slots, table[is_tracked])

    def most_at_once(self) -> int:
        """The most items that one alarm can add, with those of the window that it opens."""
        return len(self.tracked) * len(PAST) + len(KINDS)


class Context(NamedTuple):
    """By source. The first three are rings: window `w` has the place `w` modulo their length, a power of two."""

    windows: Array
    seen: Array  # their signature, then a bit for each item
    counts: Array  # by slot
    history: Array  # by slot
    first_windows: Array

    @classmethod
    def empty(cls, sources: int, open_windows: int, item_count: int, table: ItemTable) -> "Context":
        ring, slots = 1 << (open_windows - 1).bit_length(), len(table.tracked)
        return cls(
            np.full((sources, ring), NEVER),
            np.zeros((sources, ring, words_for(item_count)), np.uint64),
            np.zeros((sources, ring, slots), np.uint8),
            np.full((sources, slots), np.array((0, NEVER), HISTORY)),
            np.full(sources, NEVER),
        )


def words_for(item_count: int) -> int:
    return item_count // 64 + 2


@subkernel
def has(seen: Array, item: int) -> bool:
    return bool(seen[unsigned(1 + (item >> 6))] >> np.uint64(item & 63) & np.uint64(1))


@subkernel
def add(seen: Array, item: int, added: Array, count: int) -> int:
    """Set an item that is in use and not yet set, and list it in `added`. Gives the new length of that list."""
    if item < 0 or has(seen, widen(item)):
        return count
    set_bit(seen, 1, item)
    seen[0] |= np.uint64(1) << np.uint64(item & 63)
    added[unsigned(count)] = item
    return count + 1


@subkernel
def observe(
    table: ItemTable, context: Context, source: int, window: int, time: int, alarm: int, relayed: bool, added: Array
) -> int:
    """List the items that an alarm makes true. It may be negative, for one that no item mentions."""
    place = window & (context.windows.shape[1] - 1)
    seen, count = context.seen[source, place], 0
    if context.windows[source, place] != window:
        count = _open(table, context, source, window, place, added)
    if alarm < 0:
        return count
    count = add(seen, table.in_area[alarm] if relayed else table.plain[alarm], added, count)
    slot = table.slots[alarm]
    if relayed or slot < 0:
        return count

    items = table.tracked[slot]
    times = context.counts[source, place, slot] = min(context.counts[source, place, slot] + 1, 255)
    for step in range(len(_COUNTS)):
        if times >= _COUNTS[step]:
            count = add(seen, items[_TWICE + step], added, count)
    twentieth = (time - window * table.window) * 20 // table.window
    count = add(seen, items[_FIRST_QUARTER + twentieth // 5], added, count)
    if twentieth >= 10:
        count = add(seen, items[_SECOND_HALF], added, count)
    if twentieth >= 18:
        count = add(seen, items[_LAST_TENTH], added, count)
    history, a_week_ago = context.history[source, slot], window + -7 * DAY // table.window
    if history["latest"] < a_week_ago and context.first_windows[source] <= a_week_ago:
        count = add(seen, items[_FIRST_IN_A_WEEK], added, count)
    latest = max(history["latest"], window)
    history["windows"] = _shifted(history["windows"], latest - history["latest"]) | _shifted(
        np.uint64(1), latest - window
    )
    history["latest"] = latest
    return count


@subkernel
def _open(table: ItemTable, context: Context, source: int, window: int, place: int, added: Array) -> int:
    """Start a window. What it knows of the past is fixed now."""
    context.windows[source, place] = window
    if context.first_windows[source] == NEVER:
        context.first_windows[source] = window
    seen, count = context.seen[source, place], 0
    for word in range(len(seen)):
        seen[word] = 0
    counts, histories = context.counts[source, place], context.history[source]
    for slot in range(len(counts)):
        counts[slot] = 0
    for slot in range(len(histories)):
        if histories[slot]["latest"] < window - FURTHEST_PAST:
            continue
        past = _shifted(histories[slot]["windows"], window - 1 - histories[slot]["latest"])
        for step in range(len(_PAST_LEAST)):
            item = table.tracked[slot, _FIRST_PAST + step]
            if item >= 0 and count_bits(past & _PAST_MASKS[step]) >= _PAST_LEAST[step]:
                count = add(seen, item, added, count)
    return count


@subkernel
def _shifted(bits: np.uint64, places: int) -> np.uint64:
    if abs(places) >= 64:
        return np.uint64(0)
    return bits << np.uint64(places) if places >= 0 else bits >> np.uint64(-places)
