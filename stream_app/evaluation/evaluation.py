"""The forward test and the k-fold test."""

from itertools import pairwise

import msgspec
import numpy as np

from stream_app.engine.lesson import Lesson
from stream_app.engine.model import Model
from stream_app.engine.settings import EngineSettings
from stream_app.engine.training import train_model, verdict, without_symptoms
from stream_app.evaluation.cells import Trial, Truth
from stream_app.evaluation.graph import Edge, find_edges
from stream_app.evaluation.measures import HorizonResult, Measurer
from stream_app.progress import Progress, part_of, unwatched
from stream_app.records.durations import format_duration
from stream_app.records.times import format_time
from stream_app.rules.course import target_mask
from stream_app.rules.folds import fold_edges

TRAINING_SHARE = 0.7


class Evaluation(msgspec.Struct):
    alarms: int
    window: str
    min_probability: float
    tested_from: str
    rules: int
    verdict: str
    forward: list[HorizonResult]
    cross_validation: list[HorizonResult] | None
    graph: list[Edge]


def evaluate(
    lesson: Lesson, engine: EngineSettings, cross_validate: bool = True, progress: Progress = unwatched
) -> tuple[Evaluation, Model]:
    """Also gives the forward test's model. Window and groups are chosen without the tested part."""
    events, mining = lesson.log, lesson.settings
    until = int(events.time[0] + TRAINING_SHARE * np.ptp(events.time))
    window, groups = lesson.plan(events.without_values().take(events.time <= until), progress)
    log = lesson.observe(window, until, progress)[0]
    targets, alarms = target_mask(log.alarm_names, mining.target), without_symptoms(log)
    windows = log.time // window
    start, end = int(windows[0]), int(windows[-1]) + 1
    tested, truth = range(start + int((end - start) * TRAINING_SHARE), end), Truth(log, window, targets)
    model = train_model(log.take(windows < tested.start), window, mining, progress, groups)

    def measure(trials: list[Trial]) -> list[HorizonResult]:
        measurers = (Measurer(trial, engine.min_probability, mining.beta) for trial in trials)
        return [
            measurer.result(str(horizon), log.alarm_names, targets)
            for horizon, measurer in zip(mining.spans, measurers, strict=True)
        ]

    forward, by_fold = measure(truth.trials(model, tested, engine)), []
    for number, edges in enumerate(
        pairwise(np.unique(fold_edges(windows, mining.folds, end)).tolist()) if cross_validate else ()
    ):
        part_of(progress, "Testing on each fold", number, mining.folds)(0)
        by_fold.append(
            truth.trials(train_model(log, window, mining, groups=groups, left_out=range(*edges)), range(*edges), engine)
        )
    folded = measure([Trial.join(trials) for trials in zip(*by_fold, strict=True)]) if by_fold else None
    summary = (
        len(alarms),
        format_duration(window),
        engine.min_probability,
        format_time(tested.start * window),
        len(model.rules),
    )
    return Evaluation(*summary, verdict(model), forward, folded, find_edges(alarms)), model
