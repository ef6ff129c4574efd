"""A simulated plant whose trips show first in its sensors.

A machine trips in the window after it has run hot, and in the window after a LUBE_LOW that came while it shook.
"""

from dataclasses import dataclass

import numpy as np

from stream_app.compiled import Array
from stream_app.errors import InputError
from stream_app.records.batch import AlarmBatch
from stream_app.records.durations import DAY, MINUTE, SECOND
from stream_app.records.readings import ReadingBatch, Values
from stream_app.simulator.log import START, Activity, simulate
from stream_app.simulator.plant import MIN_ALARM_TYPES, WINDOW, build_plant

INTERVAL = MINUTE
MAX_READINGS = 50_000_000
TRIPS = 0.9
_SENSORS = {"vibration": (2.5, 0.25), "temperature": (68.0, 1.2), "pressure": (5.2, 0.08)}  # usual value, noise
_HOT, _SHAKING = 0.004, 0.003  # how often each begins, for one source in one window
_SHAKES_FOR = 6  # windows
_READINGS_A_WINDOW = WINDOW // INTERVAL


@dataclass(frozen=True)
class SensorRun:
    alarms: AlarmBatch
    readings: ReadingBatch
    disturbed: Array  # by reading

    def events(self) -> AlarmBatch:
        return AlarmBatch.join([AlarmBatch.of_readings(self.readings), self.alarms]).in_time_order()


def simulate_sensors(
    sources: int = 10,
    days: float = 30,
    seed: int = 0,
    telling: bool = True,
    alarm_types: int = MIN_ALARM_TYPES,
    mishaps: float = 1,
    start: int = START,
) -> SensorRun:
    """Unless `telling`, the sensors are disturbed as often, but at times that have nothing to do with trips.

    `mishaps` multiplies the number of disturbances.
    """
    if not (days >= WINDOW / DAY and days * DAY / INTERVAL * sources <= MAX_READINGS):
        raise InputError(f"Give --days for ten minutes or more, and at most {MAX_READINGS:,} readings, one a minute.")
    plant, random, windows = (
        build_plant(sources, alarm_types),
        np.random.default_rng([seed, 1]),
        int(days * DAY / WINDOW),
    )
    usual = simulate(plant, windows * sources, seed, Activity(cascades=0.0005), start)
    usual = usual.take(usual.time < start + windows * WINDOW)
    hot, shaking = _draw_disturbances(random, windows, sources, mishaps)
    lube_low = shaking & (random.random(shaking.shape) < 0.12)
    added = {"LUBE_LOW": lube_low.copy()}
    for cause in plant.causes:
        if set(cause.because) <= added.keys():
            added[cause.alarm] = _effects(random, added[cause.because[0]], cause.probability, cause.horizon)
    known = usual.take(usual.rows_of("LUBE_LOW"))
    lube_low[(known.time - start) // WINDOW, known.source] = True
    added["TRIP"] = _effects(random, hot | (shaking & lube_low), TRIPS, 1)
    more = (_alarms(random, cells, name, plant.sources, start) for name, cells in added.items())
    alarms = AlarmBatch.join([usual, *more]).in_time_order()
    if not telling:
        hot, shaking = _draw_disturbances(random, windows, sources, mishaps)
    hot, shaking = (np.repeat(cells, _READINGS_A_WINDOW, axis=0) for cells in (hot, shaking))
    return SensorRun(alarms, _readings(random, hot, shaking, plant.sources, start), (hot | shaking).ravel())


def _draw_disturbances(random: np.random.Generator, windows: int, sources: int, mishaps: float) -> tuple[Array, Array]:
    """By window and source. The first day has none."""
    hot, onsets = (random.random((windows, sources)) < rate * mishaps for rate in (_HOT, _SHAKING))
    hot[: DAY // WINDOW] = onsets[: DAY // WINDOW] = False
    begun = np.cumsum(np.pad(onsets, ((_SHAKES_FOR, 0), (0, 0))), axis=0)
    return hot, begun[_SHAKES_FOR:] > begun[:-_SHAKES_FOR]


def _effects(random: np.random.Generator, causes: Array, probability: float, horizon: int) -> Array:
    return np.pad(causes & (random.random(causes.shape) < probability), ((horizon, 0), (0, 0)))[:-horizon]


def _alarms(random: np.random.Generator, cells: Array, name: str, sources: list[str], start: int) -> AlarmBatch:
    window, source = np.nonzero(cells)
    time = start + window * WINDOW + random.integers(WINDOW // SECOND, size=len(window)) * SECOND
    return AlarmBatch(time, source.astype(np.int32), np.zeros(len(time), np.int32), sources, [name])


def _readings(random: np.random.Generator, hot: Array, shaking: Array, sources: list[str], start: int) -> ReadingBatch:
    """Each machine has levels of its own, and a load that swings within the hour."""
    levels = np.random.default_rng(0).normal(size=(len(sources), 3))  # the same in every log of the plant
    usual, noise = np.array(list(_SENSORS.values())).T
    steps = np.arange(len(hot))
    load = np.sin(2 * np.pi * (steps[:, None] / 30 + random.random(len(sources))))
    table = usual + noise * (random.normal(size=(*hot.shape, 3)) + 2 * levels)
    table += noise * load[:, :, None]
    table[:, :, 0] += shaking * noise[0] * (2.5 + 2 * random.normal(size=hot.shape))
    table[:, :, 1] += hot * 18
    source = np.tile(np.arange(len(sources), dtype=np.int32), len(steps))
    values = Values.of_table(table.reshape(-1, 3).round(3), list(_SENSORS))
    return ReadingBatch(start + np.repeat(steps, len(sources)) * INTERVAL, source, sources, values)
