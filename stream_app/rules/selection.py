"""Which items a log can afford: every kind for every alarm, unless the log is large."""

from collections import Counter

import numpy as np

from stream_app.compiled import Array
from stream_app.records.batch import AlarmBatch, is_symptom
from stream_app.rules.items import KINDS, Item, Kind

MAX_TRACKED = 256
_MAX_ENTRIES = 10_000_000  # items over all observations, for tracked alarms and for areas each
_ENTRIES_AN_ALARM = 30  # mostly its traces in the next 60 windows
_SAMPLE = 1_000_000
_RECURS = 3  # times as often as by chance, within ten windows


def choose_items(log: AlarmBatch, window: int, rich: bool) -> list[Item]:
    names, counts = log.alarm_names, np.bincount(log.alarm, minlength=len(log.alarm_names))
    items = [Item(name) for name in names]
    if rich:
        if any(map(is_symptom, names)):  # a symptom is asked for only as it is
            log = log.take(~log.rows_where(is_symptom))
            counts = np.bincount(log.alarm, minlength=len(names))
        other_kinds = [kind for kind in KINDS if kind not in (Kind.NOW, Kind.IN_AREA)]
        items += [Item(names[alarm], kind) for alarm in _tracked(log, counts, window) for kind in other_kinds]
        items += [Item(names[alarm], Kind.IN_AREA) for alarm in _relayed(log)]
    return items


def _tracked(log: AlarmBatch, counts: Array, window: int) -> Array:
    """Where not all fit, those that recur most beyond chance, judged on the log's newest part."""
    if len(log) * _ENTRIES_AN_ALARM <= _MAX_ENTRIES and len(counts) <= MAX_TRACKED:
        return np.flatnonzero(counts)
    newest = log.take(slice(-_SAMPLE, None))
    windows, series = newest.time // window, newest.source.astype(np.int64) * len(counts) + newest.alarm
    order = np.argsort(series, kind="stable")
    gaps = np.diff(windows[order])
    recurrences = np.bincount(
        newest.alarm[order[1:]], (np.diff(series[order]) == 0) & (gaps > 0) & (gaps <= 10), len(counts)
    )
    cells = (windows[-1] - windows[0] + 1) * len(log.source_names)
    by_chance = 10 * np.bincount(newest.alarm, minlength=len(counts)) ** 2.0 / cells
    ranked = np.argsort((by_chance + 5) / (recurrences + 1), kind="stable")[:MAX_TRACKED]
    if len(log) * _ENTRIES_AN_ALARM > _MAX_ENTRIES:
        ranked = ranked[recurrences[ranked] > _RECURS * (by_chance[ranked] + 5)]
    # An alarm that recurs leaves few traces of its own, as they overlap.
    return np.sort(ranked[(counts[ranked] > 0) & (np.cumsum(counts[ranked]) * 5 <= _MAX_ENTRIES * 2)])


def _relayed(log: AlarmBatch) -> Array:
    """The rarest first: in a large area a frequent alarm is always on somewhere, and says nothing."""
    sizes = Counter(log.source_areas)
    hearers = np.array([sizes[area] - 1 if area else 0 for area in log.areas()])
    copies = np.bincount(log.alarm, hearers[log.source], len(log.alarm_names))
    ranked = np.argsort(copies, kind="stable")
    return np.sort(ranked[(copies[ranked] > 0) & (np.cumsum(copies[ranked]) <= _MAX_ENTRIES)])
