"""Remaining useful life.

>>> import stream_app
>>> model = stream_app.train_life("runs.csv", cap=125)  # doctest: +SKIP
>>> stream_app.predict_life("fleet.csv", model).nsmallest(3, "life")  # doctest: +SKIP
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from stream_app.api.alarms import TrainedModel, load
from stream_app.api.inputs import (
    FilePath,
    Log,
    destination,
    paths_of,
    read_alarms,
    read_options,
    tables_of,
    warn_of_bad_rows,
)
from stream_app.compiled import Array
from stream_app.errors import InputError
from stream_app.files.maintenance import maintenance_options
from stream_app.files.model_parts import life_of, with_parts
from stream_app.files.nasa import COLUMNS, read_true_lives
from stream_app.files.options import ReadOptions
from stream_app.files.reading_columns import role_counter
from stream_app.files.runs import read_histories
from stream_app.life import evaluation, prediction
from stream_app.life.runs import Histories
from stream_app.life.settings import EndingSettings, LifeSettings
from stream_app.life.training import train_life_model
from stream_app.options import updated


def train_life(
    runs: Log, *, model: TrainedModel | FilePath | None = None, maintenance: Log | None = None, **options: Any
) -> TrainedModel:
    """Learn from runs to failure. `options` are those of `forewarn life train`, with underscores for hyphens.

    The result has the other parts of `model`, but for a policy that was fitted for its old life model.
    """
    settings, reading = updated(LifeSettings(), options), read_options(options, LifeSettings, EndingSettings)
    old = None if model is None else _loaded(model)._model
    histories = _read(runs, reading, updated(EndingSettings(), options), maintenance, start_new=maintenance is None)
    return TrainedModel(with_parts(old, life=train_life_model(histories, settings))[0])


def predict_life(
    runs: Log,
    model: TrainedModel | FilePath,
    *,
    maintenance: Log | None = None,
    from_new: bool = False,
    report: FilePath | None = None,
    **options: Any,
) -> pd.DataFrame:
    """A row a source, with the columns of `forewarn life predict --details`. `attrs` has the unit and the cap."""
    life = life_of(_loaded(model)._model, "The model")
    page = destination(report, runs, maintenance, _file_of(model))
    outlook = prediction.predict(life, _read(runs, read_options(options), EndingSettings(), maintenance, from_new))
    if page:
        from stream_app.console.life_report import write_outlook

        write_outlook(page, outlook, paths_of(runs))
    frame = pd.DataFrame(outlook.columns() | outlook.details())
    frame = frame.astype(dict.fromkeys(("cycle", "life", "low", "high", "health"), float))
    frame.attrs = {"unit": life.unit, "cap": life.cap}
    return frame


def evaluate_life(
    runs: Log,
    *,
    test: Log | None = None,
    model: TrainedModel | FilePath | None = None,
    truth: FilePath | Sequence[float] | Array | None = None,
    maintenance: Log | None = None,
    from_new: bool = False,
    report: FilePath | None = None,
    **options: Any,
) -> dict[str, Any]:
    """What `forewarn life evaluate` prints, as a dict. `options` are that command's too."""
    settings, reading = updated(LifeSettings(), options), read_options(options, LifeSettings, EndingSettings)
    life = None if model is None else life_of(_loaded(model)._model, "The model")
    page = destination(report, runs, test, maintenance, _file_of(model), _file_of(truth))
    start_new = from_new or (model is None and maintenance is None)
    histories = _read(runs, reading, updated(EndingSettings(), options), maintenance, start_new)
    tested = None if test is None else _read(test, reading, EndingSettings(), None, from_new)
    result = evaluation.evaluate(histories, tested, None if truth is None else _true_lives(truth), life, settings)
    if page:
        from stream_app.console.life_report import write_evaluation

        write_evaluation(page, result, paths_of(runs if test is None else test))
    return msgspec.structs.asdict(result.scores)


def _file_of(given: object) -> FilePath | None:
    return given if isinstance(given, str | os.PathLike) else None


def _loaded(model: TrainedModel | FilePath) -> TrainedModel:
    return model if isinstance(model, TrainedModel) else load(model)


def _read(runs: Log, options: ReadOptions, endings: EndingSettings, log: Log | None, start_new: bool) -> Histories:
    if isinstance(runs, pd.DataFrame) and runs.columns[: len(COLUMNS)].equals(pd.RangeIndex(len(COLUMNS))):
        runs = runs.rename(columns=dict(enumerate(COLUMNS)))  # NASA's layout, as pandas reads it
    actions = None if log is None else read_alarms(log, maintenance_options(options))[0]
    with tables_of(runs, options, role_counter(options)) as tables:
        histories, report, _ = read_histories(tables, options, endings, actions, start_new)
    warn_of_bad_rows(report)
    return histories


def _true_lives(truth: FilePath | Sequence[float] | Array) -> Array:
    if isinstance(truth, str | os.PathLike):
        return read_true_lives(Path(truth))
    if not ((lives := np.asarray(truth, np.float64).ravel()) >= 0).all():
        raise InputError("True lives are numbers of 0 or more, one for each unit.")
    return lives
