"""A replay that retrains as a worker would, with the log's own time for a clock."""

import logging
from collections.abc import Iterator

import numpy as np

from stream_app.engine.engine import Engine
from stream_app.engine.outputs import HIT, MISS, Outputs
from stream_app.engine.replay import BATCH_SIZE, replay_log, warn_if_futile
from stream_app.engine.retraining import challenge
from stream_app.engine.rulebook import Rulebook
from stream_app.engine.settings import RetrainingSettings
from stream_app.progress import Progress, unwatched
from stream_app.records.batch import AlarmBatch
from stream_app.records.times import format_time

logger = logging.getLogger("forewarn")


def replay_for_user(
    log: AlarmBatch, rulebook: Rulebook, settings: RetrainingSettings, progress: Progress = unwatched
) -> Iterator[Outputs]:
    """With or without retraining, and with a warning if the model can have nothing to say."""
    warn_if_futile(log, rulebook)
    if settings.interval is None:
        return replay_log(log, rulebook, progress)
    return _replay_retraining(log, rulebook, settings, settings.interval, progress)


def _replay_retraining(
    log: AlarmBatch, rulebook: Rulebook, settings: RetrainingSettings, interval: int, progress: Progress
) -> Iterator[Outputs]:
    """Each retraining sees only the log before it."""
    from stream_app.engine.drift import MIN_SPACING, DriftWatch  # river takes a second to import

    step = -(-interval // MIN_SPACING)
    engine, drift, done = Engine(rulebook), DriftWatch(), 0
    start = last_retraining = int(log.time[0])
    while done < len(log):
        now = start + (int(log.time[done]) - start) // step * step
        if trigger := drift.trigger(now - last_retraining, interval):
            verdict = challenge(log.take(slice(done)), engine.rulebook.model, rulebook.settings, settings)
            if verdict.winner:
                engine = Engine(Rulebook(verdict.winner, rulebook.settings), engine.snapshot())
            result = f"Model {verdict.winner.id} takes over" if verdict.winner else "The model stays"
            logger.warning(f"{format_time(now)}: retrained ({trigger}). {result}: {verdict.reason}.")
            drift, last_retraining = DriftWatch(), now
        end = int(np.searchsorted(log.time, now + step))
        for batch in log.take(slice(done, end)).slices(BATCH_SIZE):
            outputs = engine.process(batch)
            kind = outputs.records["kind"]
            drift.add((kind[np.isin(kind, (HIT, MISS))] == HIT).tolist())
            yield outputs
        done = end
        progress("Replaying", done / len(log))
    yield engine.advance(log.time[-1])
