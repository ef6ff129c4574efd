"""The alarm log of a simulated plant.

A cell is one window of one source, numbered so that the source's next window is the next cell.
"""

from dataclasses import dataclass

import numpy as np

from stream_app.compiled import Array
from stream_app.errors import InputError
from stream_app.records.batch import AlarmBatch
from stream_app.records.durations import SECOND
from stream_app.simulator.plant import WINDOW, Plant

START = int(np.datetime64("2026-01-05", "us").astype(np.int64))
MAX_ALARMS = 200_000_000
_FLOOD_PATTERNS = 4
_CHATTER_REPEATS = 5


@dataclass(frozen=True)
class Activity:
    """How often each thing happens, for one source in one window."""

    noise: float = 0.3
    incidents: float = 0.04
    chatter: float = 0.01
    floods: float = 0.001  # their alarms come in any order
    cascades: float = 0.0  # floods whose alarms come in turn, most of them more than once


USUAL = Activity()


@dataclass(frozen=True)
class PlantedFlood:
    """One kind of flood, and where and when it came."""

    alarms: list[str]
    source: Array
    window_start: Array


def simulate(plant: Plant, alarms: int, seed: int = 0, activity: Activity = USUAL, start: int = START) -> AlarmBatch:
    """The plant's first `alarms` alarms from `start` on, in time order."""
    return simulate_with_floods(plant, alarms, seed, activity, start)[0]


def simulate_with_floods(
    plant: Plant, alarms: int, seed: int = 0, activity: Activity = USUAL, start: int = START
) -> tuple[AlarmBatch, list[PlantedFlood]]:
    """The same log, and the truth about its floods."""
    if not 1 <= alarms <= MAX_ALARMS:
        raise InputError(f"A simulated log has 1 to {MAX_ALARMS:,} alarms, not {alarms:,}.")
    alarms_a_cell = activity.noise + 3 * activity.incidents + _CHATTER_REPEATS * activity.chatter
    windows = int(alarms / (alarms_a_cell * len(plant.sources))) + 1
    start -= start % WINDOW
    while len(log := (run := _Run(plant, activity, windows, seed)).log(start)) < alarms:
        windows = int(windows * 1.05 * alarms / max(len(log), 1)) + 1
    planted = [
        PlantedFlood(
            [plant.nuisances[member] for member in members], cells // windows, start + cells % windows * WINDOW
        )
        for members, cells in run.floods + run.cascades
        if len(cells)
    ]
    return log.take(slice(alarms)), planted


class _Run:
    def __init__(self, plant: Plant, activity: Activity, windows: int, seed: int) -> None:
        self.plant, self.windows = plant, windows
        self.random = np.random.default_rng(seed)
        self.cells: dict[str, list[Array]] = {name: [] for name in plant.nuisances + plant.symptoms + plant.faults}
        self.floods: list[tuple[Array, Array]] = []  # the nuisances and the cells of each kind
        self._add_noise(activity.noise)
        self._add_incidents(activity.incidents)
        self._add_floods(activity.floods)
        self._add_effects()
        self.chattering = self._draw_cells(activity.chatter)
        self.cascades = self._draw_cascades(activity.cascades) if activity.cascades else []

    def _draw_cells(self, rate: float) -> Array:
        cells = self.windows * len(self.plant.sources)
        return self.random.integers(cells, size=self.random.poisson(rate * cells))

    def _add_noise(self, rate: float) -> None:
        """A few alarms make most of the load, as in real plants."""
        shares = 1 / (np.arange(len(self.cells)) + 10.0)
        shares[-len(self.plant.faults) :] /= 10
        for cells, share in zip(self.cells.values(), shares / shares.sum(), strict=True):
            cells.append(self._draw_cells(rate * share))

    def _add_incidents(self, rate: float) -> None:
        """Each incident has near misses beside it, which lack one symptom and so lead to nothing."""
        symptoms = set(self.plant.symptoms)
        origins = [cause for cause in self.plant.causes if symptoms.issuperset(cause.because)]
        for cause in origins:
            cells = self._draw_cells(rate / len(origins))
            near_misses = self._draw_cells(rate / len(origins))
            missing = self.random.integers(len(cause.because), size=len(near_misses))
            for position, name in enumerate(cause.because):
                self.cells[name] += [cells, near_misses[missing != position]]

    def _add_floods(self, rate: float) -> None:
        """The same few floods keep coming back, each time with some alarms missing."""
        nuisances = self.plant.nuisances
        for pattern in range(_FLOOD_PATTERNS):
            members = np.random.default_rng(pattern).choice(len(nuisances), min(30, len(nuisances) - 2), replace=False)
            cells = self._draw_cells(rate / _FLOOD_PATTERNS)
            self.floods.append((members, cells))
            for member in members:
                self.cells[nuisances[member]].append(cells[self.random.random(len(cells)) < 0.9])

    def _draw_cascades(self, rate: float) -> list[tuple[Array, Array]]:
        nuisances = len(self.plant.nuisances)
        orders = [np.random.default_rng([kind, 1]).permutation(nuisances) for kind in range(_FLOOD_PATTERNS)]
        return [(order[: min(20, nuisances * 2 // 3)], self._draw_cells(rate / len(orders))) for order in orders]

    def _raise_cascade(self, members: Array, cells: Array) -> tuple[Array, Array, Array]:
        """Cells, alarms and seconds. An alarm is missing now and then, and neighbours may swap."""
        shape = len(cells), len(members)
        onsets = np.linspace(0, 400, len(members)) + self.random.uniform(0, 60, shape)
        times = np.where(self.random.random(shape) < 0.9, self.random.integers(1, 4, shape), 0)
        flood, place, repeat = np.nonzero(times[:, :, None] > np.arange(3))
        return cells[flood], members[place].astype(np.int32), onsets[flood, place].astype(np.int64) + 45 * repeat

    def _add_effects(self) -> None:
        present: dict[str, Array] = {}
        for cause in self.plant.causes:
            for name in cause.because:
                if name not in present:
                    present[name] = np.unique(np.concatenate(self.cells[name]))
            cells = present[cause.because[0]]
            for name in cause.because[1:]:
                cells = np.intersect1d(cells, present[name], assume_unique=True)
            follows = self.random.random(len(cells)) < cause.probability
            self.cells[cause.alarm].append(
                cells[follows & (cells % self.windows + cause.horizon < self.windows)] + cause.horizon
            )

    def log(self, start: int) -> AlarmBatch:
        by_alarm = [np.concatenate(cells) for cells in self.cells.values()]
        alarm = np.repeat(np.arange(len(by_alarm), dtype=np.int32), [len(cells) for cells in by_alarm])
        second = self.random.integers(WINDOW // SECOND, size=len(alarm))
        # Chatter: one of the first nuisances, every ten seconds.
        bursts = len(self.chattering)
        burst_alarm = np.repeat(self.random.integers(3, size=bursts, dtype=np.int32), _CHATTER_REPEATS)
        burst_second = self.random.integers(WINDOW // SECOND - 60, size=(bursts, 1)) + 10 * np.arange(_CHATTER_REPEATS)
        parts = [
            (np.concatenate(by_alarm), alarm, second),
            (np.repeat(self.chattering, _CHATTER_REPEATS), burst_alarm, burst_second.ravel()),
            *(self._raise_cascade(*cascade) for cascade in self.cascades),
        ]
        cell, alarm, second = map(np.concatenate, zip(*parts, strict=True))
        del parts
        source, window = np.divmod(cell, self.windows)
        time = start + window * WINDOW + second * SECOND
        return AlarmBatch(time, source.astype(np.int32), alarm, self.plant.sources, list(self.cells)).in_time_order()
