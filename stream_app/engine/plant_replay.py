"""All methods over a recorded log. It can retrain as a worker would, with the log's own time for a clock."""

import logging
from collections.abc import Generator, Iterator

import numpy as np

from stream_app.anomaly.channels import TOO_MANY_CHANNELS
from stream_app.engine.model import Model
from stream_app.engine.outputs import HIT, MISS
from stream_app.engine.plant import Plant
from stream_app.engine.replay import BATCH_SIZE
from stream_app.engine.results import Results
from stream_app.engine.retraining import challenge
from stream_app.engine.rulebook import Rulebook
from stream_app.engine.settings import RetrainingSettings, SensorSettings
from stream_app.engine.training import USUAL_WINDOW
from stream_app.errors import InputError
from stream_app.progress import Progress, unwatched
from stream_app.records.batch import AlarmBatch, Signal, is_signal
from stream_app.records.times import format_time

logger = logging.getLogger("forewarn")


def model_for(log: AlarmBatch) -> Model:
    """Where none is given: readings show their anomalies without one."""
    if log.values is None:
        raise InputError("Alarms are replayed under a model. Give --model, with one from `forewarn train`.")
    return Model.without_rules(USUAL_WINDOW)


def replay_plant(
    log: AlarmBatch, rulebook: Rulebook, sensors: SensorSettings, retraining: RetrainingSettings,
    progress: Progress = unwatched,
) -> Iterator[Results]:  # fmt: skip
    """`log` is in time order. At its end every clock advances to its last time."""
    _warn_if_futile(log, rulebook)
    plant = Plant(rulebook, sensors)
    if retraining.interval is None:
        yield from _run(plant, log, slice(0, len(log)), progress)
    else:
        plant = yield from _run_retraining(plant, log, rulebook, sensors, retraining, retraining.interval, progress)
    yield plant.advance(log.time[-1] if len(log) else 0)


def _run(plant: Plant, log: AlarmBatch, rows: slice, progress: Progress) -> Iterator[Results]:
    for start in range(rows.start, rows.stop, BATCH_SIZE):
        end = min(start + BATCH_SIZE, rows.stop)
        results = plant.process(log.take(slice(start, end)))
        if len(results.surplus):
            raise InputError(TOO_MANY_CHANNELS)
        yield results
        progress("Replaying", end / len(log))


def _run_retraining(
    plant: Plant, log: AlarmBatch, rulebook: Rulebook, sensors: SensorSettings, settings: RetrainingSettings,
    interval: int, progress: Progress,
) -> Generator[Results, None, Plant]:  # fmt: skip
    """Each retraining sees only the log before it. Gives the plant as it is at the end."""
    from stream_app.engine.drift import MIN_SPACING, DriftWatch  # river takes a second to import

    step, alarms = -(-interval // MIN_SPACING), log.without_values().take(~log.rows_of(Signal.READING))
    drift, done, symptoms = DriftWatch(), 0, list[AlarmBatch]()
    start = last_retraining = int(log.time[0])
    while done < len(log):
        now = start + (int(log.time[done]) - start) // step * step
        if trigger := drift.trigger(now - last_retraining, interval):
            history = AlarmBatch.join([*symptoms, alarms.take(alarms.time < now)]).in_time_order()
            verdict = challenge(history, plant.model, rulebook.settings, settings)
            if verdict.winner:
                plant = Plant(Rulebook(verdict.winner, rulebook.settings), sensors, plant.to_bytes())
            result = f"Model {verdict.winner.id} takes over" if verdict.winner else "The model stays"
            logger.warning(f"{format_time(now)}: retrained ({trigger}). {result}: {verdict.reason}.")
            drift, last_retraining = DriftWatch(), now
        end = int(np.searchsorted(log.time, now + step))
        for results in _run(plant, log, slice(done, end), progress):
            kind = results.outputs[-1].records["kind"]
            drift.add((kind[np.isin(kind, (HIT, MISS))] == HIT).tolist())
            symptoms += [results.symptoms.compact()] if results.symptoms else []
            yield results
        done = end
    return plant


def _warn_if_futile(log: AlarmBatch, rulebook: Rulebook) -> None:
    alarms, model = [name for name in log.alarm_names if not is_signal(name)], rulebook.model
    known = [name for name in rulebook.alarms.names if not is_signal(name)]
    if (model.symptoms or model.life) and log.values is None:
        logger.warning("The model also works on sensor readings, but none were given.")
    if not alarms:
        return
    if not model.rules:
        logger.warning("The model has no rules, so it predicts nothing.")
    elif not rulebook.highest_probability():
        logger.warning(f"No rules of this model reach --min-probability {rulebook.settings.min_probability} together.")
    elif set(known).isdisjoint(alarms):
        logger.warning(
            f"The model knows none of this log's alarms: it has names like {known[0]!r}, "
            f"the log like {alarms[-1]!r}. Name the same --alarm columns as in training."
        )
