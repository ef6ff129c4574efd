"""Training samples: runs cut off at random readings, as they were, stretched in time, and with evidence withheld."""

from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array
from stream_app.life.augmentation import Course, stretch, withhold
from stream_app.life.deviations import Deviations, deviations
from stream_app.life.evidence import grades, refusals
from stream_app.life.features import follow_one
from stream_app.life.fleet import Fleet
from stream_app.life.layout import Fault
from stream_app.life.model import Gauge

_MOST_WEIGHT = 5.0


class Samples(NamedTuple):
    values: Array
    grade: Array
    age: Array
    left: Array  # the true life, not capped; at least the cap for a unit that still runs
    run: Array

    def take(self, rows: Array) -> "Samples":
        return Samples(*(column[rows] for column in self))

    @classmethod
    def join(cls, parts: list["Samples"]) -> "Samples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Sampler:
    def __init__(self, fleet: Fleet, gauge: Gauge, factors: Array, cap: float, seed: int) -> None:
        self._fleet, self._gauge, self._factors, self._cap = fleet, gauge, factors, cap
        self._random = np.random.default_rng(seed)
        held = np.full((len(fleet.runs), len(gauge.regimes.settings)), np.nan)
        self._seen = deviations(gauge, fleet.columns(gauge.channels), fleet.run_of_row, held)
        self._ends = np.sort([run.ages.age[-1] for run in fleet.runs])
        self._still_watched = self._censoring()

    def draw(self, passes: int, rows: int, *, stretched: bool, withheld: bool) -> Samples:
        """At most about `rows` samples, from so many passes over the runs."""
        parts, share = [], min(1.0, rows / (passes * len(self._fleet.table)))
        for number, (run, its_rows) in enumerate(zip(self._fleet.runs, self._fleet.rows, strict=True)):
            course = Course(run.ages, Deviations(*(column[its_rows] for column in self._seen)))
            for _ in range(passes):
                copy = stretch(course, self._gauge, self._factors[its_rows], self._random) if stretched else course
                parts.append(self._cut(withhold(copy, self._random) if withheld else copy, number, share))
        return Samples.join(parts)

    def _cut(self, course: Course, run: int, share: float) -> Samples:
        features, age = follow_one(self._gauge, course.ages, course.seen), course.ages.age
        left = age[-1] - age
        usable = refusals(features, course.seen.fault) == Fault.NONE
        usable &= (self._fleet.runs[run].failed | (left >= self._cap)) & (age >= course.since)
        # A sample whose outcome might well have stayed unseen also stands for those whose outcome did.
        now, then = (
            self._still_watched[np.searchsorted(self._ends, at / course.stretch - 1e-9)]
            for at in (age, age + np.minimum(left, self._cap))
        )
        copies = share * usable * np.minimum(now / then, _MOST_WEIGHT) + self._random.random(len(age))
        rows = np.repeat(np.arange(len(age)), copies.astype(np.int64))
        grade = grades(self._gauge, features, course.seen.fault)
        return Samples(features.values, grade, age, left, np.full(len(age), run)).take(rows)

    def _censoring(self) -> Array:
        """Kaplan and Meier's chance that a unit's record has not yet stopped, before each of the ends."""
        running = np.array([not run.failed for run in sorted(self._fleet.runs, key=lambda run: run.ages.age[-1])])
        return np.asarray(np.cumprod(np.append(1.0, 1 - running / np.arange(len(running), 0, -1))).clip(1e-6))
