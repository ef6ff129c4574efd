"""Pumps that wear out, each in one of two ways, under three duties."""

from dataclasses import dataclass

import numpy as np

from stream_app.compiled import Array
from stream_app.errors import InputError
from stream_app.records.durations import HOUR
from stream_app.records.readings import ReadingBatch, Values
from stream_app.records.rows import ranges
from stream_app.simulator.log import START

MAX_READINGS = 50_000_000
SETTINGS = ("speed", "load")
_DUTIES = np.array([[900.0, 40.0], [1450.0, 70.0], [1780.0, 95.0]])
# A sensor's value at no load, its rise at full load, its noise, and its change when a bearing or a seal fails.
_SENSORS = {
    "vibration": (1.2, 1.6, 0.25, 2.6, 0.7),
    "bearing_temperature": (42.0, 24.0, 1.3, 12.0, 2.0),
    "motor_current": (11.0, 30.0, 0.5, 2.8, 1.6),
    "discharge_pressure": (2.0, 6.5, 0.1, -0.2, -1.0),
    "flow": (20.0, 110.0, 1.8, -3.0, -14.0),
    "seal_leakage": (0.4, 0.3, 0.08, 0.1, 0.8),
    "supply_voltage": (400.0, 0.0, 2.0, 0.0, 0.0),
}
SENSORS = tuple(_SENSORS)


@dataclass(frozen=True)
class WearingUnits:
    readings: ReadingBatch  # in time order
    left: Array  # by reading: how many more its unit gives before it fails
    failures: list[tuple[int, str]]  # the time of each failed unit's last reading and its source, in time order


def simulate_wear(
    units: int = 40,
    seed: int = 0,
    *,
    readings: int | None = None,
    typical_life: int = 200,
    interval: int = HOUR,
    start: int = START,
    cycles: bool = True,
    name: str = "pump",
) -> WearingUnits:
    """Sources `pump-1` and on, each read every `interval` from new; `typical_life` counts readings.

    Each runs until it fails. Given `readings`, each gives that many instead, and a new unit follows each failure.
    Without `cycles`, readings have only their times.
    """
    if units < 1 or typical_life < 10 or not 1 <= units * (readings or typical_life) <= MAX_READINGS:
        raise InputError(f"A simulated fleet has 1 to {MAX_READINGS:,} readings, and lives of 10 readings or more.")
    random = np.random.default_rng(seed)
    lives_each = 1 if readings is None else 2 * readings // typical_life + 2
    ratios = np.exp(random.normal(0, 0.22, (units, lives_each)).clip(-0.6, 0.6))
    lives = np.round(typical_life * ratios).astype(np.int64)
    ends = lives.cumsum(axis=1)
    counts = (lives if readings is None else np.diff(np.minimum(ends, readings), axis=1, prepend=0)).ravel()
    life = np.repeat(np.arange(lives.size), counts)
    cycle = ranges(1, counts)
    source, length = life // lives_each, lives.ravel()[life]
    time = start + ((ends - lives).ravel()[life] + cycle - 1) * interval + source * (interval // units)
    table = _measure(random, life, cycle / length, lives.size)
    order, names = np.argsort(time, kind="stable"), [f"{name}-{number + 1}" for number in range(units)]
    values = Values.of_table(table[order], SETTINGS + SENSORS, cycle[order] if cycles else None)
    batch, left = ReadingBatch(time[order], source[order].astype(np.int32), names, values), (length - cycle)[order]
    return WearingUnits(batch, left, [(int(batch.time[r]), names[batch.source[r]]) for r in np.flatnonzero(left == 0)])


def _measure(random: np.random.Generator, life: Array, phase: Array, lives: int) -> Array:
    """The settings and sensors of units so far through their lives."""
    idle, rise, noise, bearing, seal = np.transpose(list(_SENSORS.values()))
    settings = _DUTIES[random.integers(len(_DUTIES), size=len(life))] * random.normal(1, 0.005, (len(life), 2))
    steepness, limit = random.uniform(3, 5, lives)[life], random.normal(1, 0.05, lives)[life]
    wear = limit * np.expm1(steepness * phase) / np.expm1(steepness)
    effects = np.where(random.random((lives, 1)) < 0.5, bearing, seal)[life]
    build = random.normal(0, 0.3, (lives, len(noise)))[life]
    sensors = idle + rise * settings[:, 1:] / 100 + wear[:, None] * effects
    return np.column_stack([settings, sensors + noise * (build + random.normal(size=sensors.shape))]).round(3)
