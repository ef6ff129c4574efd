"""A source's idea of normal: how far a subsequence is from it, and how one becomes part of it."""

import math
from typing import NamedTuple

from stream_app.anomaly.dbstream import Parameters, Scratch, learn, measure, weigh_macro_clusters
from stream_app.anomaly.state import GONE_AFTER, QUEUE, STRIDES, State, clusters_of, dimensions_of
from stream_app.anomaly.summaries import FEATURES, KNEE, span_of
from stream_app.compiled import Array, kernel, subkernel

_PARAMETERS = Parameters(fading=0.001, gap=1000, alpha=0.1, min_weight=0.0)
LEAST_VARIANCE = 0.02**2  # of a feature, in the channel's spreads
LEAST_SCATTER = 0.05**2  # the variance of normal distances
_MEMORY = 1000  # learnt subsequences, over which scales follow a drift
_DRIFTS_BETWEEN = (1.5, 4.0)  # standard deviations of a level: less is noise, more is a jump
_REWEIGH = 8


class Work(NamedTuple):
    clusters: Scratch
    point: Array


@subkernel
def distance(state: State, source: int, point: Array, scratch: Scratch) -> tuple[float, int]:
    """To the nearest micro-cluster, in radii, and its place. One in a light macro-cluster counts as further."""
    clusters, rarities = clusters_of(state, source), state.rarities[source]
    measure(clusters, point, scratch.squares)
    least, nearest, reach = math.inf, 0, 1 / clusters.clock["radius"]
    for place in range(clusters.clock["used"]):
        scratch.pulls[place] = math.sqrt(scratch.squares[place]) * reach + rarities[place]
    for place in range(clusters.clock["used"]):
        if scratch.pulls[place] < least:
            least, nearest = scratch.pulls[place], place
    return least, nearest


@subkernel
def absorb(state: State, source: int, point: Array, scratch: Scratch) -> None:
    clusters, rarities = clusters_of(state, source), state.rarities[source]
    _, is_new = learn(clusters, point, _PARAMETERS, scratch)
    if is_new or clusters.clock["steps"] % _REWEIGH == 0:
        weigh_macro_clusters(clusters, _PARAMETERS, scratch, rarities)
        for place in range(clusters.clock["used"]):
            rarities[place] = 1 / max(rarities[place], 1.0) if clusters.weights[place] else math.inf


@subkernel
def learn_late(state: State, source: int, score: float, work: Work) -> None:
    """A subsequence is learnt one and a half lengths late, so that the start of a fault never is."""
    status = state.sources[source]
    summary, queue = dimensions_of(state.summary, status), dimensions_of(state.queue, status)
    point, slot = work.point[: len(summary)], status["queued"] % QUEUE
    for dimension in range(len(summary)):
        point[dimension], queue[dimension, slot] = queue[dimension, slot], summary[dimension]
    status["queued"] += 1
    status["learnt"] += 1
    if status["queued"] > QUEUE:
        absorb(state, source, point, work.clusters)
        _follow_scales(state, source, point)
    rate, deviation = 1 / min(status["learnt"], _MEMORY), score ** (2 / 3) - status["typical"]
    status["typical"] += rate * deviation
    status["variance"] = max(status["variance"] + rate * (deviation**2 - status["variance"]), LEAST_SCATTER)


@subkernel
def follow_drift(state: State, source: int) -> bool:
    """A normal level moves after its channel, by at most a standard deviation in a subsequence.

    It goes on until it has caught up: a level that always lagged would seem to vary ever more, and hide faults.
    Gives whether one has come so far that its channel must be scaled anew.
    """
    status, is_far = state.sources[source], False
    for place in range(status["first"], status["first"] + status["channels"]):
        channel, level = state.channels[place], place * FEATURES
        deviation, usual = state.summary[level] - state.means[level], math.sqrt(state.variances[level] + LEAST_VARIANCE)
        if state.emphasis[level]:
            if _DRIFTS_BETWEEN[0] < abs(deviation) / usual < _DRIFTS_BETWEEN[1]:
                channel["heading"] = math.copysign(1.0, deviation)
            elif not 0 < channel["heading"] * deviation / usual < _DRIFTS_BETWEEN[1]:
                channel["heading"] = 0
            channel["drift"] += channel["heading"] * usual / STRIDES
            is_far |= abs(state.means[level] + channel["drift"]) > 2 * KNEE
    return is_far


@subkernel
def _follow_scales(state: State, source: int, point: Array) -> None:
    status = state.sources[source]
    means, variances = dimensions_of(state.means, status), dimensions_of(state.variances, status)
    emphasis, rate = dimensions_of(state.emphasis, status), 1 / min(status["learnt"], _MEMORY)
    for dimension in range(len(point)):
        if emphasis[dimension]:
            deviation = point[dimension] - means[dimension]
            means[dimension] += rate * deviation
            variances[dimension] += rate * (deviation**2 - variances[dimension])


@subkernel
def emphasise(state: State, source: int) -> bool:
    """Features count in their own standard deviations; those that span a hole, or whose channel has gone, not at all.

    Gives whether any spans a hole.
    """
    status, present, is_broken = state.sources[source], 0, False
    variances, emphasis = dimensions_of(state.variances, status), dimensions_of(state.emphasis, status)
    for position in range(status["channels"]):
        channel = state.channels[status["first"] + position]
        is_present = channel["spread"] > 0 and status["readings"] - channel["heard"] <= GONE_AFTER * channel["spacing"]
        present += is_present
        is_broken |= is_present and channel["unbroken"] <= status["length"]
        for feature in range(FEATURES):
            counts = is_present and channel["unbroken"] > span_of(feature, status["length"])
            dimension = position * FEATURES + feature
            emphasis[dimension] = counts / (variances[dimension] + LEAST_VARIANCE)
    for dimension in range(len(emphasis)):
        emphasis[dimension] /= max(present, 1)
    return is_broken


@kernel
def absorb_all(state: State, source: int, points: Array, scratch: Scratch) -> None:
    emphasise(state, source)
    for row in range(len(points)):
        absorb(state, source, points[row], scratch)


@kernel
def measure_all(state: State, source: int, points: Array, scratch: Scratch, distances: Array) -> None:
    for row in range(len(points)):
        distances[row] = distance(state, source, points[row], scratch)[0]
