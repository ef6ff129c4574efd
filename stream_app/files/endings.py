"""Where the lives in a table of readings begin and end, and which ended in failure."""

from collections import defaultdict

import numpy as np

from stream_app.compiled import Array
from stream_app.errors import InputError, shorten
from stream_app.files.columns import column_key
from stream_app.files.failure_column import FAILED, STATES
from stream_app.life.runs import Histories, counts_cycles, rows_by_source
from stream_app.life.settings import EndingSettings
from stream_app.records.batch import AlarmBatch, Signal
from stream_app.records.maintenance import ACTIONS, read_action
from stream_app.records.readings import ReadingBatch

_AT_ONCE = 3  # intervals between readings


def find_endings(
    readings: ReadingBatch, flags: Array | None, maintenance: AlarmBatch | None, timed: bool, settings: EndingSettings
) -> tuple[Histories, str]:
    """`flags` is the column of failures. Also says what told failed units from running ones."""
    endings, bases = _Endings(readings), []
    if flags is not None:
        endings.apply_flags(flags > 0)
        bases.append("by the column of failures")
    if maintenance is not None:
        if not timed:
            raise InputError("A maintenance log needs readings with times. Name their column with --time.")
        bases.append(endings.apply_log(maintenance, replacing_means_failure=flags is None))
    if not bases:
        endings.failed[:] = True
    if settings.running:
        endings.mark_running(set(settings.running) - {"none"})
        bases.append("by --running")
    elif timed and not bases:
        endings.mark_running(endings.read_to_the_end())
        bases.append(
            "units that were read up to the table's last time still run, and the others failed (see --running)"
        )
    return endings.histories(), ", and ".join(bases) or "each unit failed at its last reading (see --running)"


def from_new(histories: Histories) -> Histories:
    """With each source's first reading as that of a new unit. A cycle counter speaks for itself."""
    if not counts_cycles(histories.readings):
        histories.replaced[np.unique(histories.readings.source, return_index=True)[1]] = True
    return histories


class _Endings:
    def __init__(self, readings: ReadingBatch) -> None:
        self._readings, self._sources = readings, rows_by_source(readings)
        self._replaced, self.failed, self._broken = np.zeros((3, len(readings)), bool)
        self._removed: set[str] = set()

    def histories(self) -> Histories:
        """What a broken unit reads is no part of any life."""
        kept = ~self._broken
        readings = self._readings if kept.all() else self._readings.take(kept)
        return Histories(readings, self._replaced[kept], self.failed[kept], frozenset(self._removed))

    def apply_flags(self, flags: Array) -> None:
        """A flag is on all of a failed unit's rows, or else from its failure up to its repair."""
        self.failed |= flags
        for rows in self._sources.values():
            own = flags[rows]
            self._replaced[rows[1:]] |= own[:-1] & ~own[1:]
            self._broken[rows[1:]] |= own[:-1] & own[1:] & (np.cumsum(~own)[1:] > 0) & self._counts_on(rows, own)

    def apply_log(self, log: AlarmBatch, replacing_means_failure: bool) -> str:
        actions = [FAILED if STATES.get(column_key(name)) else read_action(name) for name in log.alarm_names]
        if None in actions:
            unknown = shorten(log.alarm_names[actions.index(None)])
            raise InputError(f"The maintenance log has the action {unknown}. Actions are: {', '.join(ACTIONS)}.")
        if not self._sources.keys() & set(log.source_names):
            raise InputError("The maintenance log names none of the readings' sources. Spell them alike in both.")
        replacing_means_failure &= FAILED not in actions
        times = defaultdict(list)
        for time, source, action in zip(log.time.tolist(), log.source.tolist(), log.alarm.tolist(), strict=True):
            times[log.source_names[source], actions[action]].append(time)
        for name, rows in self._sources.items():
            own, fitted = self._readings.time[rows], np.array(times[name, Signal.REPLACED.value], np.int64)
            firsts = np.searchsorted(own, fitted[fitted >= own[0] - _AT_ONCE * self._interval(rows)])
            self._replaced[rows[firsts[firsts < len(rows)]]] = True
            self.failed[rows[firsts[firsts > 0] - 1]] |= replacing_means_failure
            self._removed |= {name} if len(rows) in firsts else set()
            for failure, following in zip(times[name, FAILED], [*times[name, FAILED][1:], np.inf], strict=False):
                repairs = fitted[(fitted >= failure) & (fitted < following)]
                resumed = np.searchsorted(own, repairs[0] if len(repairs) else failure + 1)
                self._break(rows, min(int(np.searchsorted(own, failure, "right")), int(resumed)), int(resumed))
        return "by the maintenance log" + ", where each replacement follows a failure" * replacing_means_failure

    def mark_running(self, running: set[str]) -> None:
        if unknown := running - self._sources.keys():
            raise InputError(f"--running names {shorten(min(unknown))}, which is no source in these readings.")
        for name, rows in self._sources.items():
            self.failed[rows[-1]] = name not in running

    def read_to_the_end(self) -> set[str]:
        time = self._readings.time
        return {
            name for name, rows in self._sources.items() if time[-1] - time[rows[-1]] <= _AT_ONCE * self._interval(rows)
        }

    def _break(self, rows: Array, ended: int, resumed: int) -> None:
        """A unit failed before the source's reading number `ended`, and another gives those from `resumed` on."""
        if ended:
            self.failed[rows[ended - 1]] = True
            self._broken[rows[ended:resumed]] = True
            self._replaced[rows[resumed : resumed + 1]] = True

    def _counts_on(self, rows: Array, flags: Array) -> Array:
        """For all rows but the first: the cycle counter has not started again since the last row without a flag."""
        restarts = np.cumsum(np.diff(self._readings.values.cycle[rows], prepend=0) < 0)
        return np.asarray(restarts == np.maximum.accumulate(np.where(flags, 0, restarts)))[1:]

    def _interval(self, rows: Array) -> float:
        return float(np.median(np.diff(self._readings.time[rows]))) if len(rows) > 1 else 0.0
