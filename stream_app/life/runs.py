"""Recorded histories, and their division into the lives of single units."""

import re
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.life.ageing import BLANK_CLOCK, Ages, age_units
from stream_app.records.readings import ReadingBatch
from stream_app.records.rows import rows_by_code


@dataclass(frozen=True)
class Run:
    """One unit's readings, from its first to its last."""

    name: str
    readings: ReadingBatch
    ages: Ages
    failed: bool

    @property
    def span(self) -> float:
        return float(self.ages.age[-1] - self.ages.age[0])

    @cached_property
    def phase(self) -> Array:
        """From 0 at the first reading to 1 at the last."""
        return np.asarray((self.ages.age - self.ages.age[0]) / self.span)


@dataclass(frozen=True)
class Histories:
    """Readings in time order, and what is known of the units' beginnings and ends."""

    readings: ReadingBatch
    replaced: Array  # by reading: a new unit was fitted before it
    failed: Array  # by reading: if it is a unit's last, that unit failed
    removed: frozenset[str] = frozenset()  # sources whose unit was replaced after their last reading

    @property
    def in_cycles(self) -> bool:
        return counts_cycles(self.readings)

    def runs(self, in_cycles: bool) -> list[Run]:
        """In order of name. A source with several lives gives `pump-3`, `pump-3 #2` and so on."""
        readings = self.readings
        clocks = np.tile(BLANK_CLOCK, (len(readings.source_names), 1))
        ages = age_units(readings, in_cycles, readings.source.astype(np.int64), self.replaced, clocks)
        runs = []
        for source, rows in rows_by_source(readings).items():
            rows = rows[np.isfinite(ages.age[rows])]
            for number, life in enumerate(np.split(rows, np.flatnonzero(ages.starts[rows]))[1:], 1):
                name = source if number == 1 else f"{source} #{number}"
                runs.append(Run(name, readings.take(life), ages.take(life), bool(self.failed[life[-1]])))
        return runs

    @classmethod
    def of_runs(cls, runs: list[Run], in_cycles: bool) -> "Histories":
        """One run after the other, each as a source of its own."""
        parts = [
            msgspec.structs.replace(
                run.readings, source=np.zeros(len(run.readings), np.int32), source_names=[run.name], source_areas=[]
            )
            for run in runs
        ]
        # A cycle counter that equals the age needs no word of a replacement.
        told = [run.ages.starts & (run.ages.cycle != run.ages.age if in_cycles else run.ages.known) for run in runs]
        failed = np.repeat([run.failed for run in runs], [len(part) for part in parts])
        return cls(ReadingBatch.join(parts), np.concatenate(told), failed)


def counts_cycles(readings: ReadingBatch) -> bool:
    return bool(np.isfinite(readings.values.cycle).any())


def rows_by_source(readings: ReadingBatch) -> dict[str, Array]:
    """In order of name, with 2 before 10."""
    named = {readings.source_names[readings.source[rows[0]]]: rows for rows in rows_by_code(readings.source)}
    return {name: named[name] for name in sorted(named, key=natural_order)}


def natural_order(name: str) -> list[str]:
    return [part.rjust(30, "0") if part.isdigit() else part for part in re.split(r"(\d+)", name)] + [name]
