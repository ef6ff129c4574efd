"""A plant's episodes: each is one unit's health, from when it was new until it failed or was replaced."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array
from stream_app.life.runs import Run
from stream_app.records.batch import AlarmBatch
from stream_app.records.maintenance import read_action


class Ending(IntEnum):
    RUNNING = 0
    REPLACED = 1
    FAILED = 2


class Life(NamedTuple):
    age: Array
    life: Array  # the estimate at that age
    inspections: Array  # after each row, and before the next
    end: float  # the age at which it ended
    ending: Ending


@dataclass(frozen=True, eq=False)
class Lives:
    """The rows of all lives, one life after another."""

    parts: list[Life]

    def __len__(self) -> int:
        return len(self.parts)

    def take(self, chosen: Array) -> "Lives":
        return Lives([self.parts[number] for number in np.flatnonzero(chosen)])

    @cached_property
    def number(self) -> Array:
        return np.repeat(np.arange(len(self)), [len(part.age) for part in self.parts])

    @cached_property
    def first_rows(self) -> Array:
        return np.flatnonzero(np.diff(self.number, prepend=-1))

    @cached_property
    def age(self) -> Array:
        return np.concatenate([part.age for part in self.parts])

    @cached_property
    def life(self) -> Array:
        return np.concatenate([part.life for part in self.parts])

    @cached_property
    def inspections(self) -> Array:
        return np.concatenate([part.inspections for part in self.parts])

    @cached_property
    def end(self) -> Array:
        return np.array([part.end for part in self.parts])

    @cached_property
    def ending(self) -> Array:
        return np.array([part.ending for part in self.parts])


def lives_of(runs: list[Run], estimates: list[Array], removed: Container[str], log: AlarmBatch | None) -> Lives:
    """Each run has an estimate of life, or NaN, for each reading. A source's runs stand together and in order.

    `removed` are the sources whose last unit was replaced.
    """
    sources, inspected = [run.readings.source_names[run.readings.source[0]] for run in runs], _inspections(log)
    lives: list[Life] = []
    previous: Life | None = None  # of the same source
    for number, (run, estimate, source) in enumerate(zip(runs, estimates, sources, strict=True)):
        is_followed = sources[number + 1 : number + 2] == [source]
        ending = Ending.REPLACED if is_followed or source in removed else Ending.RUNNING
        times = np.array(inspected[source], np.int64)
        until = runs[number + 1].readings.time[0] if is_followed else np.inf
        life = _life(run, estimate, Ending.FAILED if run.failed else ending, times[times < until])
        if life and not (previous and _is_wreck(life, previous)):
            lives.append(life)
        previous = life if is_followed else None
    return Lives(lives)


def _life(run: Run, estimate: Array, ending: Ending, inspected: Array) -> Life | None:
    age = run.ages.age
    rows = np.flatnonzero(~np.isnan(estimate) & ((age < age[-1]) | (not run.failed)))  # at the failure it is too late
    if not len(rows):
        return None
    told = run.readings.time[rows]
    inspections = np.bincount(np.searchsorted(told, inspected[inspected > told[0]]) - 1, minlength=len(rows))
    return Life(age[rows], estimate[rows], inspections, float(age[-1]), ending)


def _is_wreck(life: Life, previous: Life) -> bool:
    """A unit that has failed may go on reporting for a while, until it is replaced."""
    is_brief_and_worn = np.ptp(life.age) < previous.end / 5 and life.life.max() < np.median(previous.life)
    return bool(previous.ending == Ending.FAILED and life.ending != Ending.FAILED and is_brief_and_worn)


def _inspections(log: AlarmBatch | None) -> defaultdict[str, list[int]]:
    times = defaultdict(list)
    if log is not None:
        is_inspection = np.array([read_action(name) == read_action("inspected") for name in log.alarm_names])
        for row in np.flatnonzero(is_inspection[log.alarm]):
            times[log.source_names[log.source[row]]].append(log.time[row])
    return times
