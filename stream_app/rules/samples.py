"""What is learnt from: each observation with the alarms that followed it within a horizon."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stream_app.compiled import Array, kernel
from stream_app.rules.items import Kind
from stream_app.rules.observations import Observations, by_source
from stream_app.rules.rows import Rows, distinct, row, tally
from stream_app.rules.settings import Horizon


@dataclass(frozen=True)
class Samples:
    """Equal sets share a row of `itemsets` or `alarmsets`. The last row of each is empty."""

    horizon: Horizon
    window: Array
    before: Array
    after: Array
    whole: Array  # `before`, but for what was cut off
    itemsets: Rows
    alarmsets: Rows
    plain_items: Array  # by alarm
    item_count: int
    source_count: int
    end: int  # the first window of which nothing is known

    @property
    def alarm_count(self) -> int:
        return len(self.plain_items)

    def take(self, chosen: Array) -> "Samples":
        return replace(
            self,
            window=self.window[chosen],
            before=self.before[chosen],
            after=self.after[chosen],
            whole=self.whole[chosen],
        )

    def until(self, end: int) -> "Samples":
        return replace(self.take(self.window < end), end=end)

    def settled(self) -> "Samples":
        """What follows the last windows is unknown, not absent."""
        return self.take(self.window + self.horizon.last < self.end)

    def raised(self, chosen: Array | slice = slice(None)) -> Array:
        """For each alarm, how many of the chosen observations hold it."""
        return _count(self.itemsets, self.whole[chosen], self.item_count)[self.plain_items]

    def followed(self) -> Array:
        """For each alarm, how many observations it followed."""
        return _count(self.alarmsets, self.after, self.alarm_count)


class Sampler:
    def __init__(self, observations: Observations, targets: Array, min_lead: int, named: bool = False) -> None:
        """`targets` is a mask of the alarms to predict, which users may have `named`."""
        self._observations, self._targets, self._lead, self._named = observations, targets, min_lead, named
        log, plain = (
            observations.log,
            {item.alarm: n for n, item in enumerate(observations.items) if item.kind is Kind.NOW},
        )
        self._plain_items = np.array([plain[name] for name in log.alarm_names])
        index = by_source(log)
        self._alarms, self._times = Rows(index.starts, log.alarm[index.values]), log.time[index.values]

    def sample(self, horizon: Horizon) -> Samples:
        observations, length = self._observations, self._observations.window_length
        start = (observations.window + horizon.first) * length
        whole, itemsets = self._whole
        before = whole
        if horizon.first == 0 or self._lead > (horizon.first - 1) * length:
            cut = self._cuts() if horizon.first == 0 else start - self._lead - 1
            start = np.maximum(start, cut + self._lead + 1)
            early, early_sets = distinct(self._rows_until(cut))
            before = early + len(itemsets.starts) - 1
            itemsets = Rows(
                np.append(itemsets.starts, early_sets.starts[1:] + itemsets.starts[-1]),
                np.append(itemsets.values, early_sets.values),
            )
        after, alarmsets = distinct(
            self._alarms_between(start, (observations.window + horizon.last + 1) * length, self._targets)
        )
        sources, end = int(np.count_nonzero(np.diff(self._alarms.starts))), int(observations.window[-1]) + 1
        return Samples(
            horizon,
            observations.window,
            before,
            after,
            whole,
            itemsets,
            alarmsets,
            self._plain_items,
            len(observations.items),
            sources,
            end,
        )

    @cached_property
    def _whole(self) -> tuple[Array, Rows]:
        rows = self._observations.rows
        return distinct(Rows(rows.starts, rows.values.copy()))

    def _cuts(self) -> Array:
        """Where a horizon takes in the rest of the window, an observation must end before what it predicts.

        With named targets it ends at the last item that comes in time to warn of one. Else any alarm may be
        a target, so it ends at an item picked blindly.
        """
        observations, moments = self._observations, self._moments()
        starts, sizes = observations.rows.starts[:-1], np.diff(observations.rows.starts)
        if self._targets.all() or not self._named:
            return np.asarray(moments[starts + np.random.default_rng(0).integers(sizes)])
        ends = (observations.window + 1) * observations.window_length
        strikes = ends + self._lead
        _first_between(
            self._alarms, self._times, observations.source, moments[starts] + self._lead + 1, self._targets, strikes
        )
        in_time = moments < np.repeat(strikes - self._lead, sizes)
        return np.asarray(moments[starts + np.add.reduceat(in_time, starts, dtype=np.int64) - 1])

    def _rows_until(self, cuts: Array) -> Rows:
        rows = self._observations.rows
        kept = self._moments() <= np.repeat(cuts, np.diff(rows.starts))
        return Rows.of_lengths(np.add.reduceat(kept, rows.starts[:-1], dtype=np.int64), rows.values[kept])

    def _moments(self) -> Array:
        assert self._observations.moments is not None
        return self._observations.moments

    def _alarms_between(self, starts: Array, ends: Array, wanted: Array) -> Rows:
        source = self._observations.source
        found = Rows(np.zeros(len(source) + 1, np.int64), np.empty(0, np.int32))
        for _ in ("count", "write"):
            found = Rows(found.starts, np.empty(found.starts[-1], np.int32))
            cursors, listed_for = self._alarms.starts[:-1].copy(), np.where(wanted, -1, len(source))
            _list_between(self._alarms, self._times, source, starts, ends, cursors, listed_for, found)
        return found


def _count(sets: Rows, chosen: Array, size: int) -> Array:
    return tally(sets, np.bincount(chosen, minlength=len(sets.starts) - 1), size)


@kernel
def _list_between(
    alarms: Rows,
    times: Array,
    source: Array,
    starts: Array,
    ends: Array,
    cursors: Array,
    listed_for: Array,
    found: Rows,
) -> None:
    """A source's spans start ever later, so a cursor finds them."""
    size = 0
    for index in range(len(source)):
        owner = source[index]
        last = alarms.starts[owner + 1]
        while cursors[owner] < last and times[cursors[owner]] < starts[index]:
            cursors[owner] += 1
        position = cursors[owner]
        while position < last and times[position] < ends[index]:
            alarm = alarms.values[position]
            if listed_for[alarm] < index:
                listed_for[alarm] = index
                if len(found.values):
                    found.values[size] = alarm
                size += 1
            position += 1
        found.starts[index + 1] = size


@kernel
def _first_between(alarms: Rows, times: Array, source: Array, starts: Array, wanted: Array, ends: Array) -> None:
    """Bring each end forward to the first wanted alarm from its start on."""
    for index in range(len(source)):
        own_alarms, own_times = (
            row(alarms, source[index]),
            times[alarms.starts[source[index]] : alarms.starts[source[index] + 1]],
        )
        position = np.searchsorted(own_times, starts[index])
        while position < len(own_times) and own_times[position] < ends[index]:
            if wanted[own_alarms[position]]:
                ends[index] = own_times[position]
            position += 1
