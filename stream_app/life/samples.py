"""Training samples: runs cut off at random readings, as they were, stretched in time, and with evidence withheld."""

from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array
from stream_app.life.ageing import Ages
from stream_app.life.deviations import Deviations, deviations
from stream_app.life.evidence import grades, refusals
from stream_app.life.features import follow_one
from stream_app.life.fleet import Fleet
from stream_app.life.layout import Fault
from stream_app.life.model import Gauge

STRETCH = 0.2  # the spread of the logarithm of a copy's length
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


class _Course(NamedTuple):
    ages: Ages
    seen: Deviations
    stretch: float = 1.0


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
            course = _Course(run.ages, Deviations(*(column[its_rows] for column in self._seen)))
            for _ in range(passes):
                copy = self._stretched(course, self._factors[its_rows]) if stretched else course
                parts.append(self._cut(self._withheld(copy) if withheld else copy, number, share))
        return Samples.join(parts)

    def _stretched(self, course: _Course, factors: Array) -> _Course:
        """The same wear at another pace, under the run's own regimes and noise begun at another point."""
        count, stretch = len(factors), float(np.exp(self._random.normal(0, STRETCH)))
        places = np.linspace(0, count - 1, max(2, round(count * stretch)))
        age, *wear = (np.interp(places, np.arange(count), column) for column in (course.ages.age, *factors.T))
        age = age[0] + (age - age[0]) * stretch
        rows = (np.arange(len(places)) + self._random.integers(count)) % count
        regime, sensors, fault = (column[rows] for column in course.seen)
        sensors += np.einsum("rsf,rf->rs", self._gauge.loadings[regime], np.transpose(wear) - factors[rows])
        ages = Ages(age, age, course.ages.known[rows], np.zeros(len(age), bool))
        return _Course(ages, Deviations(regime, sensors, fault), stretch)

    def _withheld(self, course: _Course) -> _Course:
        """As a unit may come in service: joined late, of unknown age, short of sensors, or seldom read."""
        random, (count, width) = self._random, course.seen.sensors.shape
        late, ageless, lacking, seldom = random.random(4) < (0.4, 0.5, 0.4, 0.15)
        rows = np.arange(random.integers(count) if late else 0, count)
        if seldom:
            rows = rows[(random.random(len(rows)) < random.uniform(0.15, 0.7)) | (rows == count - 1)]
        ages, seen = course.ages.take(rows), Deviations(*(column[rows] for column in course.seen))
        if lacking or not (late or ageless or seldom):
            lost = random.permutation(width)[: 1 + int(0.7 * width * random.random() ** 2)]
            seen.sensors[random.integers(len(rows)) * (random.random() < 0.3) :, lost] = np.nan
        return _Course(ages._replace(known=ages.known & ~ageless), seen, course.stretch)

    def _cut(self, course: _Course, run: int, share: float) -> Samples:
        features, age = follow_one(self._gauge, course.ages, course.seen), course.ages.age
        left = age[-1] - age
        usable = refusals(features, course.seen.fault) == Fault.NONE
        usable &= self._fleet.runs[run].failed | (left >= self._cap)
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
        return np.maximum(np.cumprod(np.append(1.0, 1 - running / np.arange(len(running), 0, -1))), 1e-6)
