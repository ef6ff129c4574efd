"""What symptoms add to the prediction of trips, on simulated plants whose sensors do and do not foretell them."""

import logging

import numpy as np

from benchmarks.common import show
from stream_app.engine.lesson import Lesson
from stream_app.engine.settings import EngineSettings, LessonSettings
from stream_app.evaluation.evaluation import evaluate
from stream_app.simulator.sensors import simulate_sensors

SEEDS = (11, 12, 13)


def recall_at_80(log):
    """Of the alarm TRIP, one window ahead, in the forward test."""
    lesson = Lesson(log, *LessonSettings.of("10m", {"target": "TRIP", "horizons": 1}), {})
    (result,) = evaluate(lesson, EngineSettings(), cross_validate=False)[0].forward
    return max((recall for recall, precision in result.curve if precision >= 0.8), default=0)


def main():
    logging.disable()
    for telling in (True, False):
        runs = [simulate_sensors(20, 90, seed, telling, mishaps=4) for seed in SEEDS]
        without, with_ = np.transpose([(recall_at_80(run.alarms), recall_at_80(run.events())) for run in runs])
        what = "foretell trips (target twice)" if telling else "tell nothing (target the same)"
        show(f"recall at 0.8 precision, sensors that {what}", f"{with_.round(3)} against {without.round(3)}")
