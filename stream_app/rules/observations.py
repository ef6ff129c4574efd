"""A log cut into observations: what one source raised in one window."""

from dataclasses import dataclass

import numpy as np

from stream_app.compiled import Array
from stream_app.records.batch import AlarmBatch
from stream_app.rules.rows import Rows, first_twins, gather


@dataclass(frozen=True)
class Observations:
    """In order of source, then window.

    Alarms are numbered as items from the rarest to the most frequent. Equal observations share one row of
    `itemsets`, whose last row is empty and stands for a window without alarms.
    """

    source: Array
    window: Array
    itemset: Array
    itemsets: Rows
    names: list[str]
    counts: Array  # for each item, the observations that hold it
    source_count: int

    @property
    def nothing(self) -> int:
        return len(self.itemsets.starts) - 2

    def later(self, horizon: int) -> Array:
        """For each observation, the itemset of its source `horizon` windows on."""
        later = np.full(len(self.window), self.nothing, np.int32)
        for step in range(1, horizon + 1):
            found = (self.window[step:] - self.window[:-step] == horizon) & (self.source[step:] == self.source[:-step])
            later[:-step][found] = self.itemset[step:][found]
        return later


def observe(log: AlarmBatch, window: int) -> Observations:
    """Cut a log that is in time order into windows of `window` microseconds."""
    types = len(log.alarm_names)
    cells, windows = _cells(log, window)
    cell, alarm = np.divmod(_sorted_distinct(cells * types + log.alarm), types)
    del cells
    counts = np.bincount(alarm, minlength=types)
    by_rarity = np.argsort(counts, kind="stable")
    entries = cell * types + np.argsort(by_rarity)[alarm]
    del alarm
    entries.sort()
    starts = np.flatnonzero(_differs_from_previous(cell))
    source, window_rank = np.divmod(cell[starts], len(windows))
    rows = Rows(np.append(starts, [len(cell), len(cell)]), (entries % types).astype(np.int32))
    del cell, entries

    twins = first_twins(rows)
    is_first = twins == np.arange(len(twins))
    return Observations(
        source=source.astype(np.int32),
        window=windows[window_rank],
        itemset=(np.cumsum(is_first, dtype=np.int32) - 1)[twins[:-1]],
        itemsets=gather(rows, np.flatnonzero(is_first).astype(np.int32)),
        names=[log.alarm_names[alarm] for alarm in by_rarity],
        counts=counts[by_rarity],
        source_count=int(np.count_nonzero(_differs_from_previous(source))),
    )


def _cells(log: AlarmBatch, window: int) -> tuple[Array, Array]:
    """A number for each alarm's source and window, and the windows that hold any alarm."""
    windows = log.time // window
    opens = _differs_from_previous(windows)
    windows = windows[opens]
    return log.source.astype(np.int64) * len(windows) + (np.cumsum(opens) - 1), windows


def _differs_from_previous(values: Array) -> Array:
    return np.concatenate([[True], values[1:] != values[:-1]])


def _sorted_distinct(values: Array) -> Array:
    values.sort()
    return np.asarray(values[_differs_from_previous(values)])
