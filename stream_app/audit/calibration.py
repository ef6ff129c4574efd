"""How often the alarms that a flood is expected to raise do come, on floods that the patterns never saw."""

from collections.abc import Iterator

import numpy as np

from stream_app.audit.episodes import Episodes, floods_by_area, own_areas
from stream_app.audit.learning import MAX_FLOODS, recurring
from stream_app.audit.matching import NAME_BITS
from stream_app.audit.patterns import FloodPattern
from stream_app.audit.watcher import FloodWatcher
from stream_app.records.batch import AlarmBatch
from stream_app.records.maintenance import alarms_in_service
from stream_app.records.times import from_datetime
from stream_app.rules.calibration import Curve, calibrate, scores_of


def learn_floods(log: AlarmBatch) -> tuple[list[FloodPattern], Curve]:
    """The floods that recur in a log's areas, the most frequent first, and the curve for what they expect.

    For the curve, patterns are learnt again without the newest quarter of the floods. The log is in time order.
    """
    log = alarms_in_service(log)
    floods = floods_by_area(log)
    patterns = [pattern for pattern, _ in recurring(log, floods)]
    if not patterns:
        return [], []
    in_order = floods.in_order()
    older, newer = np.split(in_order, [len(in_order) - min(len(in_order), MAX_FLOODS) // 4])
    known = [pattern for pattern, _ in recurring(log, floods.take(older))]
    first, stated, came = np.array(list(_trials(log, floods.take(newer), known))).reshape(-1, 3).T
    # A flood's alarms come or fail together, so all of them count as one trial.
    _, flood, sizes = np.unique(first, return_inverse=True, return_counts=True)
    return patterns, calibrate(scores_of(stated), 1 / sizes[flood], came / sizes[flood])


def _trials(log: AlarmBatch, floods: Episodes, patterns: list[FloodPattern]) -> Iterator[tuple[int, float, bool]]:
    """For each alarm expected in these floods: the flood's first row, the stated chance, and whether it came."""
    areas, rows = own_areas(log), np.unique(floods.rows()[0])
    raised: dict[tuple[str, int], tuple[int, set[tuple[str | None, str]]]] = {}
    for first, stop, started in zip(floods.first, floods.stop, floods.started.tolist(), strict=True):
        own = floods.order[first:stop]
        keys = np.unique(log.source[own].astype(np.int64) << 32 | log.alarm[own]).tolist()
        named = {(log.source_names[key >> 32], log.alarm_names[key & NAME_BITS]) for key in keys}
        raised[areas[log.source[own[0]]], started] = own[0], {*named, *((None, alarm) for _, alarm in named)}
    for message in FloodWatcher(patterns).process(log.take(rows)):
        if flood := raised.get((message.source, from_datetime(message.started_at))):
            row, whole = flood
            yield from ((row, each.probability, (each.source, each.alarm) in whole) for each in message.expected)
