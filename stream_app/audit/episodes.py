"""What a flood is, and the floods of a whole log."""

from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array
from stream_app.records.batch import AlarmBatch
from stream_app.records.durations import MINUTE
from stream_app.records.names import encode

PERIOD = 10 * MINUTE
STARTS_AT = 11  # alarms in the last period
LASTS_WHILE = 5


class Episodes(NamedTuple):
    """Flood `i` has the log's rows `order[first[i]:stop[i]]`. Floods are listed area by area."""

    order: Array
    areas: int
    first: Array
    stop: Array
    area: Array
    started: Array  # when its eleventh alarm came
    ended: Array  # when fewer than five were left in the last period

    def take(self, floods: Array) -> "Episodes":
        return Episodes(self.order, self.areas, *(column[floods] for column in self[2:]))

    def in_order(self) -> Array:
        """The floods' numbers, the oldest first."""
        return np.lexsort([self.order[self.first], self.started])

    def rows(self) -> tuple[Array, Array]:
        """The rows of each flood in turn, and beside each its flood."""
        sizes = self.stop - self.first
        flood = np.repeat(np.arange(len(sizes)), sizes)
        return self.order[np.arange(len(flood)) + (self.stop - np.cumsum(sizes))[flood]], flood

    def covers(self) -> Array:
        """By row of the log, whether it is in a flood."""
        in_flood = np.zeros(len(self.order), bool)
        in_flood[self.rows()[0]] = True
        return in_flood


def own_areas(batch: AlarmBatch) -> list[str]:
    """Each source's area, or its own name if it has none."""
    return [area or source for source, area in zip(batch.source_names, batch.areas(), strict=True)]


def grouped(group: Array) -> Array:
    """The order that brings each group's rows together, and otherwise keeps theirs."""
    # numpy sorts 16 bits in linear time, so wider numbers go digit by digit.
    order = np.argsort(group.astype(np.uint16), kind="stable")
    for shift in range(16, int(group.max(initial=0)).bit_length(), 16):
        order = order[np.argsort((group >> shift).astype(np.uint16)[order], kind="stable")]
    return order


def changes(*columns: Array) -> Array:
    """Whether each row differs from the one before in any column. The first does."""
    differs = np.zeros(len(columns[0]), bool)
    differs[:1] = True
    for column in columns:
        differs[1:] |= column[1:] != column[:-1]
    return differs


def within(time: Array, group: Array, count: int, period: int) -> Array:
    """Whether each row is at least the `count`th of its group in a period. Rows are grouped, then in time order."""
    back, found = count - 1, np.zeros(len(time), bool)
    found[back:] = (time[back:] - time[:-back] < period) & (group[back:] == group[:-back])
    return found


def find_floods(time: Array, area: Array, order: Array | None = None) -> Episodes:
    """`time` is in order. `order` is `grouped(area)`, or a part of it to leave the other rows out."""
    order = grouped(area) if order is None else order
    time, area = time[order], area[order]
    # No flood is under way when one of these rows comes.
    breaks = np.append(np.flatnonzero(~within(time, area, LASTS_WHILE + 1, PERIOD)), len(time))
    is_crowded = within(time, area, STARTS_AT, PERIOD)
    is_crowded[1:] &= ~is_crowded[:-1]
    crowded = np.flatnonzero(is_crowded)
    stop, earliest = np.unique(breaks[np.searchsorted(breaks, crowded)], return_index=True)
    start = crowded[earliest]
    areas, ended = int(np.count_nonzero(changes(area))), time[stop - LASTS_WHILE] + PERIOD
    return Episodes(order, areas, start - (STARTS_AT - 1), stop, area[start], time[start], ended)


def floods_by_area(log: AlarmBatch) -> Episodes:
    """The floods that the watcher would report. The log has no signals."""
    return find_floods(log.time, encode(own_areas(log))[0][log.source])
