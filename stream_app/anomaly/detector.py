"""The online scorer as a river anomaly detector."""

import copy
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numba
import numpy as np
import pandas as pd
from river import base

from stream_app.anomaly.channels import MAX_CHANNELS
from stream_app.anomaly.episodes import Events
from stream_app.anomaly.normal import Work, distance
from stream_app.anomaly.scorer import Scorer
from stream_app.anomaly.settings import AnomalySettings
from stream_app.anomaly.state import CHANNEL, SOURCE, State, dimensions_of
from stream_app.anomaly.stream import Limits, Results, Rows, process, take_values
from stream_app.anomaly.summaries import FEATURES
from stream_app.compiled import Array, inlined, kernel
from stream_app.options import updated
from stream_app.records.durations import SECOND
from stream_app.records.readings import ReadingBatch, Values, to_number

_MUST_CALIBRATE = -1.0


class _Draft(NamedTuple):
    """Room for those parts of the state that taking a reading changes."""

    sources: Array
    channels: Array
    by_dimension: Array  # sums, summary and emphasis

    @classmethod
    def of(cls, channels: int) -> "_Draft":
        return cls(np.zeros(1, SOURCE), np.zeros(channels, CHANNEL), np.zeros((3, channels * FEATURES)))


class AnomalyDetector(base.AnomalyDetector):
    """DBSTREAM micro-clusters over sliding subsequences of one source's readings, with nothing to tune.

    A reading's score is that of the subsequence which ends with it: its distance from the nearest micro-cluster,
    in radii. About 1 is usual, and it is 0 during the warm-up. Whatever is not a finite number counts as missing.

    Parameters
    ----------
    warmup
        The first readings, which are taken for normal.
    accept_after
        The readings after which a lasting change is the new normal.
    false_alarm_every
        The budget for false episodes, in readings. Nothing is learnt during an episode.

    >>> import math
    >>> detector, scores = AnomalyDetector(warmup=300), []
    >>> for step in range(900):
    ...     reading = {"flow": math.sin(step / 4) + 3 * (step >= 800)}
    ...     scores.append(detector.score_one(reading))
    ...     detector.learn_one(reading)
    >>> max(scores[:800]) < 3 < min(scores[810:])
    True
    """

    def __init__(self, warmup: int = 400, accept_after: int = 10_000, false_alarm_every: int = 100_000) -> None:
        self.warmup, self.accept_after, self.false_alarm_every = warmup, accept_after, false_alarm_every
        self._scorer = Scorer(updated(AnomalySettings(), vars(self)))
        self._positions: dict[Any, int] = {}
        self._learnt = 0
        # One call of a kernel costs more than its work, so a reading waits in row 0 for the next score, in row 1.
        self._rows = Rows(
            np.zeros(2, np.int64), np.zeros(2, np.int32), np.zeros(3, np.int64),
            np.zeros(2 * MAX_CHANNELS, np.int32), np.zeros(2 * MAX_CHANNELS),
        )  # fmt: skip
        self._outputs, self._waiting = (Results.of(1), Events.of(1), _Draft.of(0)), 0

    def learn_one(self, x: Mapping[Any, Any]) -> None:
        if self._waiting:
            self.score_one({})
        if x.keys() <= self._positions.keys():
            self._waiting = self._write(x, 0)
        elif any(math.isfinite(to_number(value)) for value in x.values()):
            self._process(np.array([[to_number(value) for value in x.values()]]), list(x))

    def score_one(self, x: Mapping[Any, Any]) -> float:
        scorer, waiting = self._scorer, self._waiting
        if not self._positions:
            return 0.0
        arguments = self._rows, scorer.channels.state, scorer.limits, scorer.work, *self._outputs
        self._waiting, self._learnt, end = 0, self._learnt + (waiting > 0), self._write(x, waiting)
        score = _compiled_step(*arguments)(self._learnt * SECOND, waiting, end, *arguments)
        if score == _MUST_CALIBRATE:
            scorer.calibrate(0)
            return self.score_one(x)
        return score

    def learn_many(self, X: pd.DataFrame) -> None:
        self.score_learn_many(X)

    def score_many(self, X: pd.DataFrame) -> "pd.Series[float]":
        """What `score_learn_many` would give, with nothing learnt."""
        return copy.deepcopy(self).score_learn_many(X)

    def score_learn_many(self, X: pd.DataFrame) -> "pd.Series[float]":
        """Score each row, then learn it."""
        self.score_one({})
        table = X.apply(pd.to_numeric, errors="coerce").to_numpy(np.float64, na_value=np.nan)
        return pd.Series(np.nan_to_num(self._process(table, list(X.columns))), X.index, name="score")

    def _process(self, table: Array, names: list[Any]) -> Array:
        values = Values.of_table(table, list(map(str, names)))
        steps = self._learnt + np.cumsum(np.append(0, np.diff(values.starts) > 0))
        scored = self._scorer.process(ReadingBatch(steps[1:] * SECOND, np.zeros(len(table), np.int32), [""], values))
        channels, self._learnt = self._scorer.channels, int(steps[-1])
        for status in channels.state.sources[:1]:
            own = channels.state.channels["name"][status["first"] :][: status["channels"]].tolist()
            self._outputs = *self._outputs[:2], _Draft.of(len(channels.state.channels))
            known = {channels.names[name]: position for position, name in enumerate(own)}
            self._positions |= {name: known[str(name)] for name in names if str(name) in known}
        return scored.results.score

    def _write(self, x: Mapping[Any, Any], end: int) -> int:
        positions, rows = self._positions, self._rows
        for name, given in x.items():
            if name in positions and math.isfinite(value := given if type(given) is float else to_number(given)):
                rows.position[end], rows.value[end] = positions[name], value
                end += 1
        return end


_entry_points: list[Callable[..., float]] = []


def _compiled_step(*arguments: Any) -> Callable[..., float]:
    """The machine code itself: working out its arguments' types anew would take most of each call."""
    if not _entry_points:
        _entry_points.append(_step.compile(tuple(map(numba.typeof, (0, 0, 0, *arguments)))))  # type: ignore[attr-defined]
    return _entry_points[0]


@kernel
def _step(
    time: int, waiting: int, end: int, rows: Rows, state: State, limits: Limits, work: Work, results: Results,
    events: Events, draft: _Draft,
) -> float:  # fmt: skip
    """Learn the values up to `waiting`, then score those from there to `end`."""
    rows.time[0], rows.time[1], rows.starts[1], rows.starts[2] = time, time + SECOND, waiting, end
    events.filled[0] = 0
    first = Rows(rows.time[:1], rows.source, rows.starts, rows.position, rows.value)
    if waiting and process(first, 0, state, limits, work, results, events) == 0:
        return _MUST_CALIBRATE
    status = state.sources[0]
    if end == waiting or not status["length"] or status["readings"] < limits.warmup:
        return 0.0
    # The rings are not copied, so what the reading would overwrite in them is put back.
    trial = _drafted(state, draft)
    for place in range(len(state.channels)):
        work.point[place] = state.rings[place, (state.channels[place]["head"] + 1) % state.rings.shape[1]]
    take_values(rows, 1, trial, 0, limits)
    for place in range(len(state.channels)):
        state.rings[place, (state.channels[place]["head"] + 1) % state.rings.shape[1]] = work.point[place]
    return distance(trial, 0, dimensions_of(trial.summary, status), work.clusters)[0]


@inlined
def _drafted(state: State, draft: _Draft) -> State:
    sums, summary, emphasis = draft.by_dimension[0], draft.by_dimension[1], draft.by_dimension[2]
    draft.sources[0] = state.sources[0]
    for place in range(len(state.channels)):
        draft.channels[place] = state.channels[place]
    for dimension in range(len(sums)):
        sums[dimension], summary[dimension] = state.sums[dimension], state.summary[dimension]
        emphasis[dimension] = state.emphasis[dimension]
    return State(
        draft.sources, state.clocks, state.weights, state.shared, state.rarities, draft.channels, state.rings,
        sums, summary, state.means, state.variances, emphasis, state.centres, state.queue,
    )  # fmt: skip
