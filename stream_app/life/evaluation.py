"""How near the estimates come, on units that training never saw."""

from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.errors import InputError
from stream_app.life.model import LifeModel
from stream_app.life.prediction import predict
from stream_app.life.runs import Histories, Run
from stream_app.life.settings import LifeSettings
from stream_app.life.tracker import Estimates
from stream_app.progress import Progress, unwatched

FOLDS = 5
_CUTS = np.linspace(0.2, 0.95, 16)  # shares of a life at which a unit that failed is tested


class LifeScores(msgspec.Struct, frozen=True):
    """Estimates and truth are both capped."""

    test: str
    unit: str
    cap: float
    units: int
    cases: int  # with an estimate
    refused: int
    rmse: float
    mae: float
    bias: float  # above 0, estimates are late
    score: float | None  # the PHM08 challenge's, at one case a unit; it is defined for cycles
    coverage: float  # of the 80% interval
    interval_width: float
    age_alone_rmse: float  # of the typical life less the age


@dataclass(frozen=True)
class Trial:
    """One unit's test."""

    name: str
    course: Estimates
    rows: Array  # those of `course` that are tested
    end: float  # the age at which it failed


class Cases(NamedTuple):
    """A row a tested reading that has an estimate."""

    life: Array
    low: Array
    high: Array
    age: Array
    truth: Array  # capped
    unit: Array

    @classmethod
    def of(cls, trials: list[Trial], cap: float) -> "Cases":
        parts = []
        for trial in trials:
            at = trial.course.take(trial.rows[~np.isnan(trial.course.life[trial.rows])])
            parts.append(
                (at.life, at.low, at.high, at.age, np.minimum(trial.end - at.age, cap), [trial.name] * len(at.age))
            )
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def covered(self) -> Array:
        return np.asarray((self.low <= self.truth) & (self.truth <= self.high))


@dataclass(frozen=True)
class LifeEvaluation:
    scores: LifeScores
    trials: list[Trial]
    model: LifeModel  # of the last fold, if there are several


def evaluate_model(model: LifeModel, histories: Histories, truth: Array | None) -> LifeEvaluation:
    """With `truth`, each unit at its last reading. Without, the units that failed, at points along their lives."""
    if truth is None:
        trials = _along_lives(model, histories.runs(model.unit == "cycles"))
        return _judged("along the lives of units that failed", model, trials)
    outlook = predict(model, histories)
    if len(truth) != len(outlook.sources):
        raise InputError(f"There are {len(truth):,} true lives for {len(outlook.sources):,} units. Give one for each.")
    trials = [
        Trial(name, course, np.array([len(course.age) - 1]), course.age[-1] + left)
        for name, course, left in zip(outlook.sources, outlook.courses, truth, strict=True)
    ]
    return _judged("at each unit's last reading", model, trials)


def cross_validate(histories: Histories, settings: LifeSettings, progress: Progress = unwatched) -> LifeEvaluation:
    """All of training is done again without each fold of units. The cap is that of the first."""
    from stream_app.life.training import FEWEST_FAILURES, deal, train_on_runs, usable_runs

    runs = usable_runs(histories.runs(histories.in_cycles))
    if sum(run.failed for run in runs) * (FOLDS - 1) // FOLDS < FEWEST_FAILURES:
        raise InputError("Too few units failed to hold some out. Give a separate set of units with --test.")
    folds, trials = deal(runs, FOLDS, settings.seed), []
    for fold in range(FOLDS):
        progress("Training without each fold", fold / FOLDS)
        seen, unseen = ([run for run, its in zip(runs, folds, strict=True) if (its == fold) == held] for held in (0, 1))
        model = train_on_runs(seen, histories.in_cycles, settings, unwatched)
        settings = msgspec.structs.replace(settings, cap=model.cap)
        trials += _along_lives(model, unseen)
    return _judged(f"along the lives of held-out units, in {FOLDS} folds", model, trials)


def challenge_score(errors: Array) -> float:
    """Of estimates less the truth. Late is worse than early."""
    with np.errstate(over="ignore"):
        return float(np.expm1(np.where(errors < 0, -errors / 13, errors / 10)).sum())


def _along_lives(model: LifeModel, runs: list[Run]) -> list[Trial]:
    if not (failed := [run for run in runs if run.failed]):
        raise InputError("None of these units ran to failure. Give their true remaining lives with --truth.")
    outlook = predict(model, Histories.of_runs(failed, model.unit == "cycles"))
    return [
        Trial(name, course, np.searchsorted(course.age, np.interp(_CUTS, [0, 1], course.age[[0, -1]])), course.age[-1])
        for name, course in zip(outlook.sources, outlook.courses, strict=True)
        if np.isfinite(course.age).all()
    ]


def _judged(test: str, model: LifeModel, trials: list[Trial]) -> LifeEvaluation:
    cases = Cases.of(trials, model.cap)
    if not len(truth := cases.truth):
        raise InputError("The model gives none of these units an estimate. `forewarn life predict` says why.")
    errors, by_age = cases.life - truth, np.clip(model.gauge.typical_life - cases.age, 0, model.cap) - truth
    score = challenge_score(errors) * len(trials) / len(truth)
    scores = LifeScores(
        test, model.unit, model.cap, len(trials), len(truth), sum(len(trial.rows) for trial in trials) - len(truth),
        rmse=float(np.sqrt(np.mean(errors**2))),
        mae=float(np.abs(errors).mean()),
        bias=float(errors.mean()),
        score=score if model.unit == "cycles" and np.isfinite(score) else None,
        coverage=float(cases.covered.mean()),
        interval_width=float(np.mean(cases.high - cases.low)),
        age_alone_rmse=float(np.sqrt(np.mean(by_age**2))),
    )  # fmt: skip
    return LifeEvaluation(scores, trials, model)


def evaluate(
    runs: Histories,
    test: Histories | None,
    truth: Array | None,
    model: LifeModel | None,
    settings: LifeSettings,
    progress: Progress = unwatched,
) -> LifeEvaluation:
    """A given model on `runs`; else one trained on `runs`, on `test`; else cross-validation."""
    if model:
        if test or settings != LifeSettings():
            raise InputError("--model is tested as it is, on RUNS. Leave out --test and the options of training.")
        return evaluate_model(model, runs, truth)
    if test:
        from stream_app.life.training import train_life_model

        return evaluate_model(train_life_model(runs, settings, progress), test, truth)
    if truth is not None:
        raise InputError("--truth needs the units that it is the truth of: give --test, or --model to test RUNS.")
    return cross_validate(runs, settings, progress)
