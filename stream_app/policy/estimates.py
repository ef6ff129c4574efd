"""Health histories from raw readings. A life model is too sure of the units it learnt from, so none sees its own."""

from collections.abc import Callable

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.life.model import LifeModel
from stream_app.life.runs import Histories, Run
from stream_app.life.settings import HealthSettings, LifeSettings
from stream_app.life.training import deal, train_on_runs
from stream_app.life.watcher import HealthWatcher
from stream_app.progress import unwatched

_FOLDS = 3


def out_of_fold(
    runs: list[Run], in_cycles: bool, settings: LifeSettings, progress: Callable[[float], None]
) -> list[Array]:
    """For each run, `reported_life` under a model that was trained without it."""
    fold = deal(runs, _FOLDS, settings.seed)
    estimates: dict[int, Array] = {}
    for number in range(_FOLDS):
        progress(number / _FOLDS)
        model = train_on_runs([runs[run] for run in np.flatnonzero(fold != number)], in_cycles, settings, unwatched)
        settings = msgspec.structs.replace(settings, cap=model.cap)
        estimates |= {run: reported_life(model, runs[run]) for run in np.flatnonzero(fold == number).tolist()}
    progress(1.0)
    return [estimates[run] for run in range(len(runs))]


def reported_life(model: LifeModel, run: Run) -> Array:
    """The life in each reading's health message, NaN where there is none: only a message can carry advice."""
    watcher, alone = HealthWatcher(model, HealthSettings()), Histories.of_runs([run], model.unit == "cycles")
    if alone.replaced[0]:
        watcher.reset(run.name)
    messages, rows, _ = watcher.process(alone.readings)
    life = np.full(len(run.readings), np.nan)
    life[rows] = np.array([message.life for message in messages], np.float64)
    return life
