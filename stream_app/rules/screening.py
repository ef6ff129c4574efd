"""Which symptoms are worth a place among the items. Sensors that tell nothing leave the model as it would be."""

import math

import numpy as np

from stream_app.compiled import Array
from stream_app.records.batch import SYMPTOM, AlarmBatch, is_symptom
from stream_app.rules.course import target_mask
from stream_app.rules.settings import MiningSettings

MAX_SYMPTOMS = 64
MEASURED = SYMPTOM  # marks, in training, each window in which a source had a reading
_MAX_OCCURRENCES = 300_000
_LUCK = 0.01  # how likely it is that any symptom is kept though none tells anything


def telling_symptoms(log: AlarmBatch, window: int, settings: MiningSettings) -> list[str]:
    """Those that come before some target more often than their share of the time explains.

    Where it is known, only the time with readings counts: a machine that stands still has neither those nor alarms.
    """
    symptoms = [number for number, name in enumerate(log.alarm_names) if is_symptom(name) and name != MEASURED]
    if not symptoms or not len(log):
        return []
    first, last = min(span.first for span in settings.spans), max(span.last for span in settings.spans)
    windows = int(log.time[-1] // window - log.time[0] // window) + 1
    cells = log.source.astype(np.int64) * (windows + last + 1) + log.time // window - log.time[0] // window
    rows = np.flatnonzero(target_mask(log.alarm_names, settings.target)[log.alarm])[-_MAX_OCCURRENCES:]
    struck, alarm = np.unique(np.stack([cells[rows], log.alarm[rows]]), axis=1)

    def cover(shown: Array) -> tuple[int, Array]:
        """How many cells lie within a horizon of these, and a mask of the occurrences in them."""
        shown = np.unique(shown)
        count = np.minimum(np.diff(shown, prepend=-1 - last), last - first + 1).sum()
        return count, np.searchsorted(shown, struck - first, side="right") > np.searchsorted(shown, struck - last)

    all_cells, counted = windows * len(log.source_names), np.ones(len(alarm), bool)
    if MEASURED in log.alarm_names:
        all_cells, counted = cover(cells[log.rows_of(MEASURED)])
    occurrences, evidence = np.bincount(alarm, counted, len(log.alarm_names)), {}
    for symptom in symptoms:
        count, warned = cover(cells[log.alarm == symptom])
        hits = np.bincount(alarm, warned, len(occurrences))
        evidence[log.alarm_names[symptom]] = _surprise(hits, occurrences, count / max(all_cells, 1))
    bar = math.log(len(symptoms) * max(int(np.count_nonzero(occurrences)), 1) / _LUCK)
    ranked = sorted(evidence, key=lambda name: (-evidence[name], name))[:MAX_SYMPTOMS]
    return sorted(name for name in ranked if evidence[name] > bar)


def _surprise(hits: Array, trials: Array, share: float) -> float:
    """Chernoff's bound on minus the log of the chance of so many hits, for the alarm with the highest."""
    beyond = hits > share * trials
    hits, misses, trials = hits[beyond], (trials - hits)[beyond], trials[beyond]
    surprise = hits * np.log(hits / trials / share) + misses * np.log(np.maximum(misses, 1) / trials / (1 - share))
    return float(surprise.max(initial=0))
