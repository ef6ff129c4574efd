"""The training runs as one table, and what can be said of its columns run by run."""

import numpy as np
from scipy.ndimage import median_filter

from stream_app.compiled import Array
from stream_app.life.deviations import hold_settings
from stream_app.life.runs import Run, natural_order

_LARGEST = 1e100  # beyond it a value is a placeholder, and its square would overflow
_STAGES = ((0.0, 0.15), (0.4, 0.55), (0.85, 1.0))


class Fleet:
    def __init__(self, runs: list[Run]) -> None:
        self.runs = runs
        names = {name for run in runs for name in run.readings.values.compact().channel_names}
        self.channels = sorted(names, key=natural_order)
        self.table = np.concatenate([run.readings.values.to_table(self.channels) for run in runs])
        self.table[np.abs(self.table) > _LARGEST] = np.nan
        ends = np.cumsum([len(run.readings) for run in runs])
        self.rows = [slice(end - len(run.readings), end) for run, end in zip(runs, ends, strict=True)]
        self.run_of_row = np.repeat(np.arange(len(runs)), np.diff(ends, prepend=0))
        self._drop_spikes()

    def columns(self, names: list[str]) -> Array:
        return self.table[:, [self.channels.index(name) for name in names]]

    def held(self, table: Array) -> Array:
        """With each gap filled by the run's latest value, if it has had one."""
        return hold_settings(table, self.run_of_row, np.full((len(self.runs), table.shape[1]), np.nan))

    def smoothed(self, table: Array) -> Array:
        """Each run's columns fitted by a line and two exponentials, which hold most shapes of wear."""
        smooth = np.empty_like(table)
        for run, rows in zip(self.runs, self.rows, strict=True):
            x, present = run.phase, ~np.isnan(table[rows])
            basis = np.column_stack([np.ones(len(x)), x, np.exp(3 * (x - 1)), np.exp(7 * (x - 1))])
            products = (present.T @ (basis[:, :, None] * basis[:, None]).reshape(len(x), -1)).reshape(-1, 4, 4)
            sums = np.nan_to_num(table[rows]).T @ basis
            smooth[rows] = basis @ np.linalg.solve(products + 1e-4 * np.eye(4), sums[..., None])[..., 0].T
        return smooth

    def detail(self, residue: Array) -> Array:
        """What smooth curves leave of steps and wanderings, as far as it stands out from the noise. No gaps."""
        detail = np.empty_like(residue)
        for rows in self.rows:
            own = residue[rows]
            width = max(5, len(own) // 30) | 1
            local = np.column_stack([median_filter(column, width) for column in own.T])
            by_chance = np.diff(own, axis=0).var(axis=0) / 2 * (np.pi / 2) / width
            detail[rows] = local * np.maximum(1 - 2 * by_chance / (local.var(axis=0) + 1e-12), 0)
        return detail

    def wears(self, table: Array) -> Array:
        """Which columns move the same way in most units that failed, or move either way mostly towards the end.

        Units are the samples, so a column that only wanders slowly does not pass.
        """
        stages = np.ma.stack(
            [
                np.ma.stack([_mean(table[rows][(run.phase >= start) & (run.phase <= end)]) for start, end in _STAGES])
                for run, rows in zip(self.runs, self.rows, strict=True)
                if run.failed
            ]
        )
        early, late = stages[:, 1] - stages[:, 0], stages[:, 2] - stages[:, 1]
        change, units = early + late, np.maximum((early + late).count(axis=0), 1)
        agreed = np.abs(change.mean(axis=0)) * np.sqrt(units) > 4 * change.std(axis=0) + 1e-6
        quickens = (late**2).mean(axis=0) > (3 + 40 / units) * (early**2).mean(axis=0) + 1e-6
        return np.asarray(np.ma.filled(agreed | quickens, False) & (units >= 3))

    def ends(self, table: Array) -> tuple[Array, Array]:
        """The first row of every run, and the last of those that failed."""
        lasts = [rows.stop - 1 for run, rows in zip(self.runs, self.rows, strict=True) if run.failed]
        return table[[rows.start for rows in self.rows]], table[lasts]

    def _drop_spikes(self) -> None:
        """Such as -9999 from a broken transmitter."""
        low, high = np.nanquantile(self.table, [0.01, 0.99], axis=0)
        reach = 5 * (high - low)
        self.table[(self.table < low - reach) | (self.table > high + reach)] = np.nan


def _mean(rows: Array) -> Array:
    counts = (~np.isnan(rows)).sum(axis=0)
    return np.ma.masked_array(np.nansum(rows, axis=0) / np.maximum(counts, 1), counts == 0)
