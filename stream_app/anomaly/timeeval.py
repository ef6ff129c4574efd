"""TimeEval's offline score: minus the final weight of each subsequence's macro-cluster."""

import numpy as np

from stream_app.anomaly.dbstream import CLOCK, Clusters, Parameters, Scratch, learn, weigh_macro_clusters
from stream_app.anomaly.points import covering_mean
from stream_app.anomaly.settings import MethodSettings
from stream_app.compiled import Array, kernel


def score_offline(table: Array, settings: MethodSettings) -> Array:
    """`table` has one source's readings, a column a channel. A missing value repeats the one before it."""
    length = min(settings.subsequence, len(table))
    weights = macro_weights(_scaled(table), length, settings)
    return covering_mean(np.append(np.full(length - 1, np.nan), -weights), length)


def macro_weights(table: Array, length: int, settings: MethodSettings) -> Array:
    """For each subsequence, that of the cluster to which it was assigned; 0 if that has gone or is in none."""
    count, dimensions = len(table) - length + 1, length * table.shape[1]
    places = min(settings.max_clusters, count)
    clock = np.array([(0, 0, 1.0, settings.radius)], CLOCK)
    arrays = np.zeros((dimensions, places)), np.ones(dimensions), np.zeros(places), np.zeros((places, places))
    parameters = Parameters(float(settings.fading), settings.gap, float(settings.alpha), float(settings.min_weight))
    assigned, founded, totals = np.empty(count, np.int64), np.zeros(places, np.int64), np.zeros(places)
    _cluster(table.flatten(), table.shape[1], clock, arrays, parameters, Scratch.of(places), assigned, founded, totals)
    return np.where(np.arange(count) >= founded[assigned], totals[assigned], 0.0)


def _scaled(table: Array) -> Array:
    """Each channel from 0 to 1, by the whole series."""
    present = np.isfinite(table)
    latest = np.maximum.accumulate(np.where(present, np.arange(len(table))[:, None], present.argmax(axis=0)))
    halves = np.nan_to_num(np.take_along_axis(table, latest, axis=0)) / 2  # so that no range overflows
    return np.asarray((halves - halves.min(axis=0)) / np.maximum(np.ptp(halves, axis=0), 1e-300))


@kernel
def _cluster(
    values: Array, width: int, clock: Array, arrays: tuple[Array, Array, Array, Array], parameters: Parameters,
    scratch: Scratch, assigned: Array, founded: Array, totals: Array,
) -> None:  # fmt: skip
    clusters = Clusters(clock[0], *arrays)
    for step in range(len(assigned)):
        assigned[step], is_new = learn(clusters, values[step * width :][: len(clusters.emphasis)], parameters, scratch)
        if is_new:
            founded[assigned[step]] = step
    weigh_macro_clusters(clusters, parameters, scratch, totals)
