"""A test's raw material. A cell is one source, one observed window and one alarm, at one horizon."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.engine.engine import Engine
from stream_app.engine.model import Model
from stream_app.engine.outputs import HIT, ID_LENGTH, OUTPUT, PREDICTION
from stream_app.engine.replay import BATCH_SIZE
from stream_app.engine.rulebook import PROBABILITY_SCALE, Rulebook
from stream_app.engine.settings import EngineSettings
from stream_app.records.batch import AlarmBatch
from stream_app.records.durations import DAY
from stream_app.rules.context import FURTHEST_PAST
from stream_app.rules.settings import MAX_HORIZON, Horizon


@dataclass(frozen=True)
class Cells:
    """Those that a method gave a probability."""

    alarm: Array
    probability: Array
    came: Array
    is_new: Array  # the alarm had not come in the observed window

    def take(self, chosen: Array) -> "Cells":
        return Cells(self.alarm[chosen], self.probability[chosen], self.came[chosen], self.is_new[chosen])


@dataclass(frozen=True)
class Trial:
    """One horizon over the test windows. The counts are by alarm."""

    model: Cells
    repeat: Cells
    first_revisions: Cells
    positives: Array  # cells whose alarm came, predicted or not
    cells_an_alarm: int
    occurrences: Array  # of an alarm, once a source and window
    warned_alarms: Array  # for each occurrence that was warned of, its alarm and the earliest warning's lead
    leads: Array
    days: float

    @classmethod
    def join(cls, trials: Sequence["Trial"]) -> "Trial":
        def cells(name: str) -> Cells:
            return Cells(
                *(
                    np.concatenate([getattr(getattr(trial, name), field) for trial in trials])
                    for field in Cells.__annotations__
                )
            )

        totals: dict[str, Any] = {
            name: sum(getattr(trial, name) for trial in trials)
            for name in ("positives", "cells_an_alarm", "occurrences", "days")
        }
        lists: dict[str, Any] = {
            name: np.concatenate([getattr(trial, name) for trial in trials]) for name in ("warned_alarms", "leads")
        }
        return cls(cells("model"), cells("repeat"), cells("first_revisions"), **totals, **lists)


class Truth:
    """When each target came: once a series (a source's alarm) and window, in that order."""

    def __init__(self, log: AlarmBatch, window: int, targets: Array) -> None:
        self.log, self.window, self._types = log, window, len(log.alarm_names)
        chosen = log.take(targets[log.alarm])
        self._origin = int(log.time[0] // window) - MAX_HORIZON - 1
        self._span = int(log.time[-1] // window) + MAX_HORIZON + 2 - self._origin
        self._series, series = np.unique(
            chosen.source.astype(np.int64) * self._types + chosen.alarm, return_inverse=True
        )
        self._keys, first_rows = np.unique(
            series * self._span + chosen.time // window - self._origin, return_index=True
        )
        self._times, self._alarm = chosen.time[first_rows], chosen.alarm[first_rows]

    def trials(self, model: Model, tested: range, settings: EngineSettings) -> list[Trial]:
        """For each of the model's horizons, over the cells that are wholly about the `tested` windows."""
        everything = self._replay(
            Rulebook(model, msgspec.structs.replace(settings, min_probability=0.0)), tested, outcomes_only=True
        )[0]
        issued, ids = self._replay(Rulebook(model, settings), tested, outcomes_only=False)
        came = np.isin(ids, ids[issued["kind"] == HIT])
        return [self._trial(horizon, tested, everything, issued, came) for horizon in model.training.settings.spans]

    def _trial(self, horizon: Horizon, tested: range, everything: Array, issued: Array, came: Array) -> Trial:
        def own(records: Array) -> Array:
            return np.asarray((records["first"] == horizon.first) & (records["horizon"] == horizon.last))

        outcomes, is_first = (
            everything[own(everything)],
            own(issued) & (issued["kind"] == PREDICTION) & (issued["revision"] == 1),
        )
        hits = issued[own(issued) & (issued["kind"] == HIT)]
        hits = hits[np.argsort(-hits["lead"], kind="stable")]
        warned = hits[np.unique(self._key(hits, hits["issued"] // self.window), return_index=True)[1]]

        windows = self._keys % self._span + self._origin
        observed = range(tested.start - horizon.first, tested.stop - horizon.last)
        # An occurrence makes a run of cells true, which starts after the run of its series' previous one.
        since = np.minimum(np.diff(self._keys, prepend=-self._span), horizon.length)
        ends = windows - horizon.first + 1
        runs = np.maximum(np.minimum(ends, observed.stop) - np.maximum(ends - since, observed.start), 0)
        seen = (windows >= observed.start) & (windows < observed.stop)
        later = [
            np.searchsorted(self._keys, self._keys[seen] + step) for step in (max(horizon.first, 1), horizon.last + 1)
        ]
        return Trial(
            model=self._cells(outcomes, outcomes["kind"] == HIT),
            repeat=Cells(self._alarm[seen], np.ones(seen.sum()), later[1] > later[0], np.zeros(seen.sum(), bool)),
            first_revisions=self._cells(issued[is_first], came[is_first]),
            positives=np.bincount(self._alarm, runs, self._types),
            cells_an_alarm=len(observed) * len(self.log.source_names),
            occurrences=np.bincount(
                self._alarm[(windows >= tested.start) & (windows < tested.stop)], minlength=self._types
            ),
            warned_alarms=warned["alarm"],
            leads=warned["lead"],
            days=len(tested) * self.window / DAY,
        )

    def _cells(self, records: Array, came: Array) -> Cells:
        keys = self._key(records, records["window"] - records["horizon"])
        place = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        is_repeat = (self._keys[place] == keys) & (self._times[place] <= records["start"])
        return Cells(records["alarm"], records["probability"] / PROBABILITY_SCALE, came, ~is_repeat)

    def _key(self, records: Array, windows: Array) -> Array:
        """-1 for a series that never came."""
        series = records["source"].astype(np.int64) * self._types + records["alarm"]
        place = np.minimum(np.searchsorted(self._series, series), len(self._series) - 1)
        return np.where(self._series[place] == series, place * self._span + windows - self._origin, -1)

    def _replay(self, rulebook: Rulebook, tested: range, outcomes_only: bool) -> tuple[Array, Array]:
        """The records about the tested windows, in the log's numbering, and their ids."""
        past = max(FURTHEST_PAST, 8 * DAY // self.window) + MAX_HORIZON
        part = self.log.take(
            slice(*np.searchsorted(self.log.time, [(tested.start - past) * self.window, tested.stop * self.window]))
        )
        engine, records, ids = Engine(rulebook), [np.empty(0, OUTPUT)], [np.empty(0, f"S{ID_LENGTH}")]
        for batch in (*part.slices(BATCH_SIZE), None):
            outputs = engine.process(batch) if batch else engine.advance(tested.stop * self.window + rulebook.grace)
            all_records = outputs.records
            kept = (all_records["start"] >= tested.start * self.window) & (all_records["window"] < tested.stop)
            kept &= (all_records["kind"] != PREDICTION) | (not outcomes_only)
            records.append(all_records[kept])
            ids += [] if outcomes_only else [outputs.ids().view(f"S{ID_LENGTH}")[kept, 0]]
        joined = np.concatenate(records, dtype=OUTPUT)
        number = {name: position for position, name in enumerate(self.log.alarm_names)}
        joined["alarm"] = np.array([number[name] for name in engine.alarms.names], np.int32)[joined["alarm"]]
        return joined, np.concatenate(ids)
