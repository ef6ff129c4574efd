"""The engine over a whole recorded log."""

import logging
from collections.abc import Iterator

from stream_app.engine.engine import Engine
from stream_app.engine.outputs import Outputs
from stream_app.engine.rulebook import Rulebook
from stream_app.progress import Progress, unwatched
from stream_app.records.batch import AlarmBatch

BATCH_SIZE = 1 << 14

logger = logging.getLogger("forewarn")


def replay_log(log: AlarmBatch, rulebook: Rulebook, progress: Progress = unwatched) -> Iterator[Outputs]:
    """Outputs for a log that is in time order. At its end every clock advances to its last time."""
    engine, done = Engine(rulebook), 0
    for batch in log.slices(BATCH_SIZE):
        yield engine.process(batch)
        done += len(batch)
        progress("Replaying", done / len(log))
    yield engine.advance(log.time[-1] if len(log) else 0)


def warn_if_futile(log: AlarmBatch, rulebook: Rulebook) -> None:
    if not rulebook.model.rules:
        logger.warning("The model has no rules, so it predicts nothing.")
    elif not rulebook.highest_probability():
        logger.warning(f"No rules of this model reach --min-probability {rulebook.settings.min_probability} together.")
    elif len(log) and rulebook.alarms.numbers.keys().isdisjoint(log.alarm_names):
        logger.warning(
            f"The model knows none of this log's alarms: it has names like {rulebook.alarms.names[0]!r}, "
            f"the log like {log.alarm_names[-1]!r}. Name the same --alarm columns as in training."
        )
