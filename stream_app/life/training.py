"""From runs to a life model."""

from collections.abc import Sequence

import numpy as np

from stream_app.compiled import Array
from stream_app.errors import InputError
from stream_app.life.alike import past_units
from stream_app.life.calibration import fit_bands
from stream_app.life.estimators import estimate_life
from stream_app.life.factors import fit_gauge
from stream_app.life.fleet import Fleet
from stream_app.life.model import Learnt, LifeModel, LifeTraining, Trend
from stream_app.life.networks import fit_networks
from stream_app.life.runs import Histories, Run
from stream_app.life.samples import Sampler, Samples
from stream_app.life.settings import LifeSettings
from stream_app.progress import Progress, part_of, unwatched

FOLDS = 5
FEWEST_FAILURES, FEWEST_READINGS = 5, 10
MOST_CHANNELS, MOST_VALUES = 500, 50_000_000
SAMPLES = 100_000  # for each of the two estimators
_ROWS_FOLLOWED, _MOST_PASSES, _MOST_COURSES = 700_000, 24, 4000
_WEAR_SHOWS = 0.1  # the share of its whole fall by which the health index has fallen


def train_life_model(histories: Histories, settings: LifeSettings, progress: Progress = unwatched) -> LifeModel:
    return train_on_runs(histories.runs(histories.in_cycles), histories.in_cycles, settings, progress)


def train_on_runs(runs: list[Run], in_cycles: bool, settings: LifeSettings, progress: Progress) -> LifeModel:
    progress("Finding regimes and wear", 0)
    fleet = Fleet(usable_runs(runs))
    gauge, factors = fit_gauge(fleet, settings.settings)
    index = factors @ gauge.index[:-1] + gauge.index[-1]
    curves = {
        run.name: (run.ages.age, index[rows]) for run, rows in zip(fleet.runs, fleet.rows, strict=True) if run.failed
    }
    cap = settings.cap or _learn_cap(list(curves.values()))
    progress("Finding regimes and wear", 1)

    sampler, fold_of_run = Sampler(fleet, gauge, factors, cap, settings.seed), deal(fleet.runs, FOLDS, settings.seed)
    passes = int(np.clip(min(_ROWS_FOLLOWED / len(fleet.table), _MOST_COURSES / len(fleet.runs)), 1, _MOST_PASSES))
    real = sampler.draw(1, SAMPLES, stretched=False, withheld=False)
    if len(np.unique(fold_of_run[real.run])) < FOLDS:
        raise InputError("Too few units have a history that is long and full enough to learn from.")
    estimator, of_folds = _fit(sampler, real, passes, fleet, fold_of_run, cap, settings, progress)

    held_out = Samples.join([real, sampler.draw(max(1, passes // 2), SAMPLES, stretched=False, withheld=True)])
    life, truth = np.empty(len(held_out.age)), np.minimum(held_out.left, cap)
    for fold, unseeing in enumerate(of_folds):
        part = held_out.take(rows := fold_of_run[held_out.run] == fold)
        life[rows] = estimate_life(unseeing, part.values, part.grade, part.age, cap)
    training = LifeTraining(
        failed=len(curves),
        running=len(fleet.runs) - len(curves),
        too_short=len(runs) - len(fleet.runs),
        readings=len(fleet.table),
        unused=[name for name in fleet.channels if name not in gauge.channels],
        rmse=float(np.sqrt(np.mean((life - truth)[: len(real.age)] ** 2))),
    )
    bands = fit_bands(life, truth, held_out.grade, len(curves), averaged=isinstance(estimator, Learnt))
    past = past_units(curves, gauge.typical_life)
    return LifeModel("cycles" if in_cycles else "hours", float(cap), gauge, estimator, bands, past, training)


def usable_runs(runs: list[Run]) -> list[Run]:
    usable = [run for run in runs if len(np.unique(run.ages.age)) >= FEWEST_READINGS]
    if (failed := sum(run.failed for run in usable)) < FEWEST_FAILURES:
        raise InputError(
            f"Training needs {FEWEST_FAILURES} units that ran to failure, each with {FEWEST_READINGS} readings or "
            f"more. Of these {len(runs):,}, {failed} did, {len(usable) - failed:,} still run and "
            f"{len(runs) - len(usable):,} are too short. Check --source; tell which failed with --failed, --running "
            "or --maintenance."
        )
    channels = len(usable[0].readings.values.channel_names)
    if channels > MOST_CHANNELS or channels * sum(len(run.readings) for run in usable) > MOST_VALUES:
        raise InputError(
            f"Training takes at most {MOST_CHANNELS} channels, and {MOST_VALUES:,} readings times channels. "
            "Leave columns out with --ignore, or average the readings over longer times."
        )
    return usable


def deal(runs: list[Run], folds: int, seed: int) -> Array:
    """A fold for each run. Every fold gets its share of those that failed."""
    shuffled = np.random.default_rng(seed).permutation(len(runs))
    return np.asarray(np.argsort(sorted(shuffled, key=lambda number: not runs[number].failed)) % folds)


def _fit(
    sampler: Sampler,
    real: Samples,
    passes: int,
    fleet: Fleet,
    fold_of_run: Array,
    cap: float,
    settings: LifeSettings,
    progress: Progress,
) -> tuple[Learnt | Trend, Sequence[Learnt | Trend]]:
    training = part_of(progress, "Training", 0, 1)
    training(0)
    if settings.method == "trend":
        from stream_app.life.trend import fit_trend

        failed = np.array([run.failed for run in fleet.runs])
        return fit_trend(real.take(failed[real.run]), fold_of_run, cap, settings.seed, training)
    parts = [sampler.draw(1, SAMPLES // 10, stretched=False, withheld=False)]
    parts += [sampler.draw(passes, SAMPLES, stretched=True, withheld=withheld) for withheld in (False, True)]
    return fit_networks(Samples.join(parts), fold_of_run, cap, settings.seed, training)


def _learn_cap(curves: list[tuple[Array, Array]]) -> float:
    """How long before its failure the median unit begins to show wear, to two figures."""
    leads = []
    for age, index in curves:
        unworn = np.flatnonzero(np.abs(index - index[0]) <= _WEAR_SHOWS * abs(index[-1] - index[0]))
        leads.append(max(age[-1] - age[unworn[-1]], (age[-1] - age[0]) / 10))
    return float(f"{np.median(leads):.2g}")
