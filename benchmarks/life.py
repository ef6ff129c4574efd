"""Remaining life on NASA's turbofans, beside the reference method and boosted trees; and its speed."""

import time

import msgspec
import numpy as np

from benchmarks.common import PUBLIC_DATA, best_of, show
from benchmarks.peers.life_sketch import predict_last_cycles
from stream_app.engine.plant import Plant
from stream_app.engine.rulebook import Rulebook
from stream_app.engine.settings import EngineSettings, SensorSettings
from stream_app.files.model_parts import with_parts
from stream_app.files.nasa import read_true_lives
from stream_app.files.runs import read_nasa
from stream_app.life.evaluation import challenge_score, evaluate_model
from stream_app.life.runs import Histories
from stream_app.life.settings import HealthSettings, LifeSettings
from stream_app.life.tracker import Estimates, LifeTracker
from stream_app.life.training import train_life_model
from stream_app.life.watcher import HealthWatcher
from stream_app.records.batch import AlarmBatch
from stream_app.records.durations import SECOND
from stream_app.records.health import Health
from stream_app.simulator.log import START

CAP, SEEDS = 125, 5
TURBOFANS = PUBLIC_DATA / "turbofans"


def main():
    if not TURBOFANS.is_dir():
        return show("skipped", f"no {TURBOFANS}")
    for name in ("FD001", "FD002", "FD004"):
        model, readings = accuracy(name)
    return speed(model, readings)


def accuracy(name):
    files = [TURBOFANS / f"{part}_{name}.txt" for part in ("train", "test")]
    (train, test), truth = map(histories, files), read_true_lives(TURBOFANS / f"RUL_{name}.txt")
    results, seconds = [], []
    for seed in range(SEEDS):
        started = time.perf_counter()
        model = train_life_model(train, LifeSettings(cap=CAP, seed=seed))
        seconds.append(time.perf_counter() - started)
        results.append(evaluate_model(model, test, truth).scores)
    assert not any(scores.refused for scores in results)
    rmse, score, coverage = np.mean([(scores.rmse, scores.score, scores.coverage) for scores in results], axis=0)
    show(f"{name}: RMSE / score, mean of {SEEDS} seeds", f"{rmse:.2f} / {score:.0f}")
    show(f"{name}: truth within the 80% interval", f"{coverage:.1%}")
    show(f"{name}: training", f"{np.median(seconds):.1f} s")
    trend = train_life_model(train, LifeSettings(cap=CAP, method="trend"))
    scores = evaluate_model(trend, test, truth).scores
    show(f"{name}: --method trend ({trend.estimator.winner})", f"{scores.rmse:.2f} / {scores.score:.0f}")
    errors = predict_last_cycles(*files, CAP) - np.minimum(truth, CAP)
    show(f"{name}: LightGBM on moving averages", f"{np.sqrt(np.mean(errors**2)):.2f} / {challenge_score(errors):.0f}")
    return model, train.readings


def speed(model, readings):
    """249 units with 24 channels, read once a second."""
    readings = msgspec.structs.replace(readings, time=START + readings.time - SECOND)
    tracker = LifeTracker(model)
    streamed = Estimates.join([tracker.process(batch) for batch in readings.slices(777)])
    seconds, whole = best_of(3, lambda: LifeTracker(model).process(readings))
    assert all(np.array_equal(ours, theirs, equal_nan=True) for ours, theirs in zip(streamed, whole, strict=True))
    show("estimates, equal in batches and at once", f"{len(readings) / seconds:,.0f} readings/s")
    seconds, (messages, _, _) = best_of(3, lambda: HealthWatcher(model, HealthSettings()).process(readings))
    show("health messages", f"{len(readings) / seconds:,.0f} readings/s")
    log, rulebook = AlarmBatch.of_readings(readings), Rulebook(with_parts(None, life=model)[0], EngineSettings())

    def through_the_engine():
        plant = Plant(rulebook, SensorSettings())
        return [notice for batch in log.slices(1 << 14) for notice in plant.process(batch).notices]

    seconds, notices = best_of(3, through_the_engine)
    assert [notice for notice in notices if isinstance(notice, Health)] == messages
    show("through the engine, which also scores anomalies", f"{len(readings) / seconds:,.0f} readings/s")


def histories(path):
    readings = read_nasa(path)
    return Histories(readings, np.zeros(len(readings), bool), np.ones(len(readings), bool))
