"""A health index and a life estimate for every reading."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.life.ageing import BLANK_CLOCK, REPLACED, age_units
from stream_app.life.deviations import deviations
from stream_app.life.estimators import estimate_life, interval
from stream_app.life.evidence import grades, refusals
from stream_app.life.features import blank_history, follow
from stream_app.life.layout import AVERAGES, Column, Fault, Grade
from stream_app.life.model import LifeModel
from stream_app.life.units import StoredUnits, Units
from stream_app.records.packing import pack, unpack
from stream_app.records.readings import ReadingBatch

_FORMAT_VERSION = 1
_ROWS_AT_ONCE = 8192


class Estimates(NamedTuple):
    """A row a reading. Where `refusal` is set, `index`, `life`, `low` and `high` are NaN."""

    cycle: Array  # the unit's counter, or the hours since it was new or first seen
    index: Array  # type: ignore[assignment]  # 1 is new, 0 failed
    life: Array
    low: Array
    high: Array
    at_least: Array  # life is at the cap
    age: Array  # since the unit was new, or first seen if that is not known
    age_known: Array
    starts: Array  # a life begins with this reading
    watched: Array  # the source has had one of the model's sensors, and this reading says something of it
    grade: Array  # a `Grade`
    refusal: Array  # a `Fault` of the history
    fault: Array  # a `Fault` of this reading
    wear: Array  # by factor, how far the unit has moved
    missing: Array  # by sensor

    def take(self, rows: slice | Array) -> "Estimates":
        return Estimates(*(column[rows] for column in self))

    @classmethod
    def join(cls, parts: list["Estimates"]) -> "Estimates":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class _Stored(msgspec.Struct):
    model: str
    unit: str
    units: StoredUnits


class LifeTracker:
    """Follows any number of units. An estimate depends on nothing but its own source's readings up to it."""

    def __init__(self, model: LifeModel, stored: bytes | None = None) -> None:
        """Of the state of another model, only the units' ages are kept."""
        self.model = model
        own = {"clock": BLANK_CLOCK, "settings": np.full(len(model.gauge.regimes.settings), np.nan)}
        self._units = Units(own | {"watched": np.zeros(())} | blank_history(model.gauge))
        if stored is not None:
            state = unpack("tracker", _FORMAT_VERSION, stored, _Stored)
            if state.model == model.id:
                self._units.restore(
                    state.units, [part for part, rows in self._units.parts.items() if all(rows.shape[1:])]
                )
            elif state.unit == model.unit:
                self._units.restore(state.units, ["clock"])

    def process(self, batch: ReadingBatch, replaced: Array | None = None) -> Estimates:
        """`replaced` marks the readings before which `reset` is to be called for their source."""
        replaced = np.zeros(len(batch), bool) if replaced is None else replaced
        cuts = [slice(first, first + _ROWS_AT_ONCE) for first in range(0, max(len(batch), 1), _ROWS_AT_ONCE)]
        return Estimates.join([self._process(batch.take(rows), replaced[rows]) for rows in cuts])

    def reset(self, source_name: str) -> None:
        """The source's next reading is that of a new unit."""
        slot = self._units.slot(source_name)
        self._units.parts["clock"][slot, REPLACED] = 1

    def forget(self, names: Iterable[str]) -> None:
        self._units.forget(names)

    def to_bytes(self) -> bytes:
        return pack("tracker", _FORMAT_VERSION, _Stored(self.model.id, self.model.unit, self._units.stored()))

    def _process(self, batch: ReadingBatch, replaced: Array) -> Estimates:
        """Readings that say nothing to this model leave no trace in the state."""
        table = batch.values.spelt_as(self.model.gauge.channels).to_table(self.model.gauge.channels)
        telling = ~np.isnan(table).all(axis=1) | replaced
        if self.model.unit == "cycles":
            telling |= np.isfinite(batch.values.cycle)
        if telling.all():
            return self._estimate(batch, table, replaced)
        told = self._estimate(batch.take(telling), table[telling], replaced[telling])
        estimates = Estimates(*(_blank_like(column, len(batch)) for column in told))
        estimates.refusal[:], estimates.missing[:] = Fault.FEW_SENSORS, True
        for column, values in zip(estimates, told, strict=True):
            column[telling] = values
        return estimates

    def _estimate(self, batch: ReadingBatch, table: Array, replaced: Array) -> Estimates:
        model, gauge = self.model, self.model.gauge
        slots, state = self._units.slots(batch.source_names, batch.source), self._units.parts
        ages = age_units(batch, model.unit == "cycles", slots, replaced, state["clock"])
        seen = deviations(gauge, table, slots, state["settings"])
        features = follow(gauge, ages, seen, slots, state)
        grade, refusal = grades(gauge, features, seen.fault), refusals(features, seen.fault)
        life = estimate_life(model.estimator, features.values, grade, ages.age, model.cap)
        index = features.values[:, Column.INDEX].clip(0, 1)
        life[refusal != Fault.NONE] = index[refusal != Fault.NONE] = np.nan
        watched = self._watch(slots, np.isfinite(table[:, len(gauge.regimes.settings) :]).sum(axis=1) > 0)
        return Estimates(
            ages.cycle, index, life, *interval(model.bands, life, grade, model.cap), life == model.cap, ages.age,
            ages.known, ages.starts, watched, grade, refusal, seen.fault, self._wear(features.values, grade),
            features.missing,
        )  # fmt: skip

    def _watch(self, slots: Array, has_sensor: Array) -> Array:
        """Which rows come at or after their source's first sensor value."""
        flags = self._units.parts["watched"]
        watched = (flags[slots] > 0) | has_sensor
        if not watched.all():
            first = np.full(len(flags), len(slots))
            np.minimum.at(first, slots[has_sensor], np.flatnonzero(has_sensor))
            watched |= np.arange(len(slots)) > first[slots]
        flags[slots[has_sensor]] = 1
        return np.asarray(watched)

    def _wear(self, values: Array, grade: Array) -> Array:
        """Since the unit's own start; for one that was joined late, from the fleet's new units, whose factors are 0."""
        factors = self.model.gauge.factors
        start = values[:, (AVERAGES - 1) * factors : AVERAGES * factors]
        late = (grade == Grade.JOINED_LATE) | (grade == Grade.JUST_JOINED)
        return np.asarray(values[:, :factors] + start * late[:, None])


def _blank_like(column: Array, rows: int) -> Array:
    return np.full((rows, *column.shape[1:]), np.nan if column.dtype == np.float64 else 0, column.dtype)
