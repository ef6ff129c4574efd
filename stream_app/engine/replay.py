"""The rules alone over a whole recorded log."""

from collections.abc import Iterator

from stream_app.engine.engine import Engine
from stream_app.engine.outputs import Outputs
from stream_app.engine.rulebook import Rulebook
from stream_app.progress import Progress, unwatched
from stream_app.records.batch import AlarmBatch

BATCH_SIZE = 1 << 14


def replay_log(log: AlarmBatch, rulebook: Rulebook, progress: Progress = unwatched) -> Iterator[Outputs]:
    """Outputs for a log that is in time order. At its end every clock advances to its last time."""
    engine, done = Engine(rulebook), 0
    for batch in log.slices(BATCH_SIZE):
        yield engine.process(batch)
        done += len(batch)
        progress("Replaying", done / len(log))
    yield engine.advance(log.time[-1] if len(log) else 0)
