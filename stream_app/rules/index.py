"""Rules laid out so that an alarm touches only those that it can complete."""

from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array, subkernel, widen
from stream_app.rules.rows import Rows, first_twins

NO_RANK = -1


class RuleIndex(NamedTuple):
    """An entry is an antecedent as seen from one of its alarms: the others, which must already have come.

    An alarm's entries are sorted, so those that start alike are neighbours and one missing alarm skips them all.
    """

    entries: Array  # alarm `a` has the entries from entries[a] up to entries[a + 1]
    others: Array  # by entry, padded with -1
    skips: Array  # by entry and position: the next entry that differs up to there
    spans: Array  # by entry: the range of `rules` that has its antecedent
    rules: Array
    forecasts: Array  # by rule. Rules that predict the same thing share a forecast


class Firing(NamedTuple):
    """The best rule so far for each forecast. Whoever reads it resets `best` to NO_RANK."""

    best: Array
    forecasts: Array  # those that have one

    @classmethod
    def of(cls, forecast_count: int) -> "Firing":
        return cls(np.full(forecast_count, NO_RANK, np.int32), np.empty(forecast_count, np.int32))


def build_index(antecedents: Array, forecasts: Array, alarm_count: int) -> RuleIndex:
    """`antecedents` has a row of ascending alarms for each rule, padded with -1."""
    twins = first_twins(Rows.of_table(antecedents))
    firsts, sizes = np.unique(twins, return_counts=True)
    items = np.pad(antecedents[firsts], ((0, 0), (0, 1)), constant_values=-1)
    width = items.shape[1]
    antecedent, place = np.nonzero(items >= 0)
    # A path is the completing alarm, then the others in order.
    columns = np.argsort(np.arange(width) != place[:, None], axis=1, kind="stable")
    paths = np.take_along_axis(items[antecedent], columns, axis=1)
    order = np.lexsort(paths.T[::-1])
    paths, antecedent = paths[order], antecedent[order]

    differs = np.logical_or.accumulate(paths[1:] != paths[:-1], axis=1)
    next_different = np.where(differs, np.arange(1, len(paths))[:, None], len(paths))
    skips = np.minimum.accumulate(np.vstack([next_different, [len(paths)] * width])[::-1])[::-1]
    ends = np.cumsum(sizes)
    parts = (
        np.searchsorted(paths[:, 0], np.arange(alarm_count + 1)),
        paths[:, 1:],
        skips[:, 1:],
        np.column_stack([ends - sizes, ends])[antecedent],
        np.argsort(twins, kind="stable"),
        forecasts,
    )
    return RuleIndex(*(part.astype(np.int32, order="C") for part in parts))


@subkernel
def has_come(seen: Array, alarm: int) -> bool:
    return bool(seen[alarm >> 6] >> np.uint64(alarm & 63) & np.uint64(1))


@subkernel
def fire(index: RuleIndex, ranks: Array, seen: Array, alarm: int, firing: Firing, count: int) -> int:
    """Add `alarm` to the bits of `seen`, and note the rules that it completes. Gives the new count of forecasts.

    The lowest rank is best; a rule of NO_RANK is passed over.
    """
    seen[alarm >> 6] |= np.uint64(1) << np.uint64(alarm & 63)
    if alarm + 1 >= len(index.entries):
        return count
    entry = index.entries[alarm]
    while entry < index.entries[alarm + 1]:
        position = 0
        while index.others[entry, position] >= 0 and has_come(seen, widen(index.others[entry, position])):
            position += 1
        if index.others[entry, position] >= 0:
            entry = index.skips[entry, position]
            continue
        for rule in index.rules[index.spans[entry, 0] : index.spans[entry, 1]]:
            rank, forecast = ranks[rule], index.forecasts[rule]
            if rank != NO_RANK and firing.best[forecast] == NO_RANK:
                firing.best[forecast], firing.forecasts[count] = rank, forecast
                count += 1
            elif rank != NO_RANK:
                firing.best[forecast] = min(firing.best[forecast], rank)
        entry += 1
    return count
