"""Merging input partitions by event time, so that a backlog alone never makes an event late.

While any input is behind, events wait until it has reached their time. What one source sent through one
partition keeps its order: an event's turn is the latest time among those up to it.

An input that is caught up may still be about to get earlier events, as when two topics are written at once. Where
that matters, every event also waits a fixed time.
"""

from collections.abc import Sequence

import msgspec
import numpy as np

from stream_app.compiled import Array, kernel
from stream_app.kafka.journal import Entry
from stream_app.records.batch import AlarmBatch, Signal
from stream_app.records.durations import SECOND
from stream_app.records.maintenance import ACTION_OF
from stream_app.records.packing import is_column

MAX_HELD = 2_000_000
MAX_RELEASED = 100_000
_STALE = 3 * SECOND  # reports come each second; an older one is from a worker that may be dead
_MAX_CREDIT = 3 * SECOND
_MAX_RUNS = 32
_RANKS = dict.fromkeys(ACTION_OF, 0) | {Signal.READING.value: 1}
_EARLIEST, _LATEST = -(1 << 62), 1 << 62


def ranked_times(batch: AlarmBatch) -> Array:
    """Ordered as in a replay: at equal times maintenance comes first, then readings, then alarms."""
    ranks = [_RANKS.get(name, 2) for name in batch.alarm_names]
    return np.asarray(batch.time * 4 + np.array(ranks, np.int64)[batch.alarm])


class Run(msgspec.Struct):
    """Events in order of their turn, each with its origin."""

    batch: AlarmBatch
    turn: np.ndarray
    input: np.ndarray
    offset: np.ndarray

    def is_whole(self, inputs: int) -> bool:
        rows = len(self.batch)
        columns = is_column(self.turn, rows), is_column(self.input, rows, 0, inputs), is_column(self.offset, rows)
        return rows > 0 and self.batch.is_whole() and all(columns)

    def take(self, rows: slice | Array) -> "Run":
        return Run(self.batch.take(rows), self.turn[rows], self.input[rows], self.offset[rows])

    def in_turn(self) -> "Run":
        return self.take(np.argsort(self.turn, kind="stable"))

    @classmethod
    def join(cls, runs: Sequence["Run"]) -> "Run":
        if len(runs) == 1:
            return runs[0]
        columns = (
            np.concatenate([np.empty(0, np.int64), *(getattr(run, name) for run in runs)])
            for name in ("turn", "input", "offset")
        )
        return cls(AlarmBatch.join([run.batch for run in runs]), *columns).in_turn()


class Input(msgspec.Struct):
    topic: str
    partition: int
    reached: int = _EARLIEST
    caught_up: bool = False
    reported_at: int = _EARLIEST
    credit: int = 0  # wall time spent caught up that no tick has used yet
    latest: dict[str, int] = {}  # by source, while any event is held


class Merge(msgspec.Struct):
    inputs: list[Input] = []
    runs: list[Run] = []
    waiting: list[tuple[int, int]] = []  # for each recent entry, when it came and its last turn
    due: int = _EARLIEST  # the last turn that has waited long enough

    def __post_init__(self) -> None:
        if not all(run.is_whole(len(self.inputs)) for run in self.runs):
            raise ValueError("its waiting events do not fit together")

    @property
    def held(self) -> int:
        return sum(len(run.turn) for run in self.runs)

    def add(self, entry: Entry, now: int, patience: int = 0) -> tuple[Run, int]:
        """The events whose turn has come, and the wall time that has passed with all inputs caught up."""
        numbers = [self._number(*place) for place in entry.inputs]
        inputs = [self.inputs[number] for number in numbers]
        for report in entry.reports:
            input_ = inputs[report.input]
            input_.caught_up, input_.reported_at = report.caught_up, now
            input_.reached = input_.reached if report.reached is None else report.reached
            input_.credit = min(input_.credit + report.waited, _MAX_CREDIT)
        if len(entry.batch):
            self._hold(entry, np.array(numbers)[entry.input], now)
        behind = [input_.reached for input_ in inputs if not input_.caught_up or now - input_.reported_at > _STALE]
        self.due = max([self.due, *(turn for came, turn in self.waiting if now - came >= patience)])
        self.waiting = [(came, turn) for came, turn in self.waiting if now - came < patience]
        bound = min([self.due if self.waiting else _LATEST, *behind])
        released = self._release(bound, MAX_RELEASED + len(entry.batch))
        is_clear = not behind and all(run.turn[0] > bound for run in self.runs)
        self.due = _EARLIEST if is_clear else self.due
        elapsed = min((input_.credit for input_ in inputs), default=0) if is_clear else 0
        for input_ in inputs:
            input_.credit -= elapsed
        return released, elapsed

    def _number(self, topic: str, partition: int) -> int:
        for number, input_ in enumerate(self.inputs):
            if input_.partition == partition and input_.topic == topic:
                return number
        self.inputs.append(Input(topic, partition))
        return len(self.inputs) - 1

    def _hold(self, entry: Entry, input_numbers: Array, now: int) -> None:
        batch, turn, times = entry.batch, np.empty(len(entry.batch), np.int64), ranked_times(entry.batch)
        for number in np.unique(input_numbers).tolist():
            known = self.inputs[number].latest
            latest = np.array(
                [known.get(name, _EARLIEST) for name in batch.source_names]
                if known
                else np.full(len(batch.source_names), _EARLIEST)
            )
            rows = np.flatnonzero(input_numbers == number)
            _take_turns(rows, times, batch.source, latest, turn)
            known.update(zip(batch.source_names, latest.tolist(), strict=True))
        self.waiting.append((now, int(turn[~batch.rows_of(Signal.QUIET)].max(initial=_EARLIEST))))
        self.runs.append(Run(batch, turn, input_numbers, entry.offset).in_turn())
        if len(self.runs) > _MAX_RUNS:
            self.runs = [Run.join(self.runs)]

    def _release(self, bound: int, most: int) -> Run:
        ends = [int(np.searchsorted(run.turn, bound, side="right")) for run in self.runs]
        count = min(max(sum(ends), self.held - MAX_HELD), most)
        if count != sum(ends):
            self.runs, ends = [Run.join(self.runs)], [count]
        released = Run.join([run.take(slice(end)) for run, end in zip(self.runs, ends, strict=True) if end])
        self.runs = [
            run.take(slice(end, None)) for run, end in zip(self.runs, ends, strict=True) if end < len(run.turn)
        ]
        for input_ in self.inputs:
            if not self.runs or len(input_.latest) > MAX_HELD:
                input_.latest.clear()
        return released


@kernel
def _take_turns(rows: Array, time: Array, source: Array, latest: Array, turn: Array) -> None:
    for row in rows:
        turn[row] = latest[source[row]] = max(latest[source[row]], time[row])
