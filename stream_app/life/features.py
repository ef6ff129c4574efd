"""Features of a unit's history, brought up to date by each reading. Training and the stream both use these.

An average of the wear factors is a weighted least-squares fit to the readings so far. It is kept as its normal
equations, so a reading costs the same whichever sensors it has and whenever it comes.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array, kernel, subkernel
from stream_app.life.ageing import Ages
from stream_app.life.deviations import Deviations
from stream_app.life.layout import AVERAGES, Column, feature_count
from stream_app.life.model import Gauge

# Lengths of time are in typical lives.
MEMORIES = (0.02, 0.06, 0.18)
START = 0.15
SILENCE = 0.06  # after so long without a value, a sensor is missing
PRIOR = 0.1  # pulls a factor that no sensor speaks of to its level in new units
NEW_WEAR, LEAST_WEAR = 0.1, 0.02  # keep the logarithm finite

_FIRST, _LATEST, _STEPS, _LATEST_STEP, _RECENT, _POINTS, _X, _XX, _Y, _XY = range(10)


class Features(NamedTuple):
    """A row a reading."""

    values: Array  # the averages less the starting level, the starting level, then each `Column`
    missing: Array  # by sensor


class _Fleet(NamedTuple):
    loadings: Array
    shares: Array
    weights: Array  # of the health index
    typical_life: float
    interval: float
    density: float


class _History(NamedTuple):
    totals: Array
    equations: Array  # by average: a row a factor, with the right-hand side last
    heard: Array  # the age at each sensor's last value


def blank_history(gauge: Gauge) -> dict[str, Array]:
    totals = np.zeros(_XY + 1)
    totals[_FIRST] = np.nan
    equations = np.zeros((AVERAGES, gauge.factors, gauge.factors + 1))
    return {"totals": totals, "equations": equations, "heard": np.full(len(gauge.sensors), -np.inf)}


def follow(gauge: Gauge, ages: Ages, seen: Deviations, slots: Array, state: Mapping[str, Array]) -> Features:
    """`state` has the parts of `blank_history`, with a row for each slot."""
    scale = gauge.typical_life
    fleet = _Fleet(gauge.loadings, gauge.shares, gauge.index, scale, gauge.interval / scale, gauge.density * scale)
    features = Features(np.zeros((len(slots), feature_count(gauge.factors))), np.ones(seen.sensors.shape, bool))
    scratch = np.empty((gauge.factors, gauge.factors + 1))
    _follow(fleet, ages, seen, slots, _History(*(state[part] for part in _History._fields)), features, scratch)
    return features


def follow_one(gauge: Gauge, ages: Ages, seen: Deviations) -> Features:
    """The features along one unit's readings."""
    state = {part: blank[None] for part, blank in blank_history(gauge).items()}
    return follow(gauge, ages, seen, np.zeros(len(ages.age), np.int64), state)


@kernel
def _follow(
    fleet: _Fleet, ages: Ages, seen: Deviations, slots: Array, state: _History, features: Features, scratch: Array
) -> None:
    for row in range(len(slots)):
        age, slot, values = ages.age[row] / fleet.typical_life, slots[row], features.values[row]
        if np.isnan(age):
            continue
        unit = _History(state.totals[slot], state.equations[slot], state.heard[slot])
        if ages.starts[row] or np.isnan(unit.totals[_FIRST]):
            _begin(unit, age)
        share = _weigh(fleet, fleet.loadings[seen.regime[row]], seen.sensors[row], age, unit.heard, scratch)
        _absorb(unit, age, share, scratch)
        _average(fleet, unit.equations, scratch, values)
        _fit_line(unit.totals, age, share, values)
        _describe_evidence(fleet, unit, age, values, features.missing[row])
        values[Column.AGE_KNOWN.value] = ages.known[row]
        values[Column.AGE_BEFORE.value] = unit.totals[_FIRST] * ages.known[row]


@subkernel
def _begin(unit: _History, age: float) -> None:
    unit.totals[:] = 0.0
    unit.equations[:] = 0.0
    unit.heard[:] = -np.inf
    unit.totals[_FIRST] = unit.totals[_LATEST] = age
    unit.totals[_LATEST_STEP] = -np.inf


@subkernel
def _weigh(fleet: _Fleet, loadings: Array, sensors: Array, age: float, heard: Array, equations: Array) -> float:
    """One reading's normal equations. Returns the share of a whole reading that it is."""
    factors, share = len(equations), 0.0
    equations[:] = 0.0
    for sensor in range(len(sensors)):
        if not np.isnan(sensors[sensor]):
            heard[sensor] = age
            share += fleet.shares[sensor]
            for i in range(factors):
                equations[i, factors] += loadings[sensor, i] * sensors[sensor]
                for j in range(i, factors):  # the matrix is symmetric
                    equations[i, j] += loadings[sensor, i] * loadings[sensor, j]
    return share


@subkernel
def _absorb(unit: _History, age: float, share: float, reading: Array) -> None:
    passed = age - unit.totals[_LATEST]
    for average in range(AVERAGES):
        kept = math.exp(-passed / MEMORIES[average]) if average < len(MEMORIES) else 1.0
        weight = math.exp((unit.totals[_FIRST] - age) / START) if average == AVERAGES - 1 else 1.0
        for i in range(len(reading)):
            for j in range(i, len(reading) + 1):
                unit.equations[average, i, j] = kept * unit.equations[average, i, j] + weight * reading[i, j]
        if average == 1:
            unit.totals[_RECENT] = kept * unit.totals[_RECENT] + share
    if share > 0 and age > unit.totals[_LATEST_STEP]:
        unit.totals[_STEPS] += 1
        unit.totals[_LATEST_STEP] = age
    unit.totals[_LATEST] = age


@subkernel
def _average(fleet: _Fleet, equations: Array, scratch: Array, values: Array) -> None:
    factors = len(scratch)
    for average in range(AVERAGES):
        _solve(equations[average], scratch)
        for i in range(factors):
            values[average * factors + i] = scratch[i, factors]
    index, start = fleet.weights[factors], (AVERAGES - 1) * factors
    for i in range(factors):
        index += fleet.weights[i] * values[i]
        for average in range(AVERAGES - 1):
            values[average * factors + i] -= values[start + i]
    values[Column.INDEX.value] = index


@subkernel
def _solve(equations: Array, scratch: Array) -> None:
    """Gaussian elimination on the upper triangle. The solution ends in the last column of `scratch`."""
    size = len(scratch)
    for i in range(size):
        for j in range(i, size + 1):
            scratch[i, j] = equations[i, j]
        scratch[i, i] += PRIOR
    for pivot in range(size):
        for i in range(pivot + 1, size):
            ratio = scratch[pivot, i] / scratch[pivot, pivot]
            for j in range(i, size + 1):
                scratch[i, j] -= ratio * scratch[pivot, j]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            scratch[i, size] -= scratch[i, j] * scratch[j, size]
        scratch[i, size] /= scratch[i, i]


@subkernel
def _fit_line(totals: Array, age: float, share: float, values: Array) -> None:
    log_wear = math.log(max(1 + NEW_WEAR - values[Column.INDEX.value], LEAST_WEAR))
    totals[_POINTS] += share
    totals[_X] += share * age
    totals[_XX] += share * age * age
    totals[_Y] += share * log_wear
    totals[_XY] += share * age * log_wear
    spread = totals[_POINTS] * totals[_XX] - totals[_X] ** 2
    if spread > 1e-9 * totals[_POINTS] ** 2:
        slope = (totals[_POINTS] * totals[_XY] - totals[_X] * totals[_Y]) / spread
        values[Column.SLOPE.value] = slope
        values[Column.INTERCEPT.value] = (totals[_Y] - slope * totals[_X]) / totals[_POINTS]


@subkernel
def _describe_evidence(fleet: _Fleet, unit: _History, age: float, values: Array, missing: Array) -> None:
    present = 0.0
    for sensor in range(len(missing)):
        missing[sensor] = age - unit.heard[sensor] > max(SILENCE, 3 * fleet.interval)
        present += 0.0 if missing[sensor] else fleet.shares[sensor]
    span = age - unit.totals[_FIRST] + fleet.interval
    usual = fleet.density * MEMORIES[1] * (1 - math.exp(-span / MEMORIES[1]))
    values[Column.SPAN.value] = span
    values[Column.LOG_SPAN.value] = math.log(span)
    values[Column.PRESENT.value] = present
    values[Column.COVERAGE.value] = min(unit.totals[_RECENT] / usual, 1.0)
    values[Column.STEPS.value] = unit.totals[_STEPS]
