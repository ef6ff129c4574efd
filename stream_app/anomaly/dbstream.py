"""DBSTREAM (Hahsler and Bolanos, 2016): fading micro-clusters, joined by the density that they share.

Nothing is faded step by step. Instead each new point counts `gain` times, and the gain grows.
"""

import math
from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array, subkernel, widen

CLOCK = np.dtype([("steps", "i8"), ("used", "i8"), ("gain", "f8"), ("radius", "f8")])
_MAX_GAIN = 1e100


class Parameters(NamedTuple):
    fading: float  # lambda: weights halve in 1 / fading steps
    gap: int  # steps between clean-ups
    alpha: float  # the shared density that links two clusters, as a share of their mean weight
    min_weight: float  # of a cluster that is part of a macro-cluster


class Clusters(NamedTuple):
    """There is a fixed number of places. One of weight 0 is free, as are all from `clock["used"]` on."""

    clock: Array  # a CLOCK
    centres: Array  # by dimension and place
    emphasis: Array  # by dimension: the factor of its squared differences
    weights: Array
    shared: Array  # by the higher and the lower place


class Scratch(NamedTuple):
    """By place."""

    squares: Array  # the squared distance from the point in hand
    near: Array
    pulls: Array

    @classmethod
    def of(cls, places: int) -> "Scratch":
        return cls(np.zeros(places), np.zeros(places, np.int64), np.zeros(places))


@subkernel
def measure(clusters: Clusters, point: Array, squares: Array) -> None:
    used = clusters.clock["used"]
    for place in range(used):
        squares[place] = 0.0
    for dimension in range(len(point)):
        centres, value, emphasis = clusters.centres[dimension], point[dimension], clusters.emphasis[dimension]
        for place in range(used):
            squares[place] += emphasis * (value - centres[place]) ** 2


@subkernel
def learn(clusters: Clusters, point: Array, parameters: Parameters, scratch: Scratch) -> tuple[int, bool]:
    """Gives the place of the point's cluster, and whether the point founded it."""
    clock, count, nearest = clusters.clock, 0, -1
    clock["steps"] += 1
    clock["gain"] *= 2.0**parameters.fading
    measure(clusters, point, scratch.squares)
    for place in range(clock["used"]):
        if clusters.weights[place] > 0 and scratch.squares[place] < clock["radius"] ** 2:
            clusters.weights[place] += clock["gain"]
            for other in scratch.near[:count]:
                clusters.shared[place, other] += clock["gain"]
            scratch.near[count], count = place, count + 1
            if nearest < 0 or scratch.squares[place] < scratch.squares[nearest]:
                nearest = place
    if count:
        _attract(clusters, point, scratch, count)
    else:
        nearest = _found(clusters, point)
    if clock["steps"] % parameters.gap == 0:
        _clean_up(clusters, parameters)
    if clock["gain"] > _MAX_GAIN:
        _rescale(clusters)
    return nearest, count == 0


@subkernel
def weigh_macro_clusters(clusters: Clusters, parameters: Parameters, scratch: Scratch, totals: Array) -> None:
    """For each place, the faded weight of its macro-cluster; 0 if it is in none."""
    weights, roots, used, gain = clusters.weights, scratch.near, clusters.clock["used"], clusters.clock["gain"]
    least = max(parameters.min_weight * gain, 5e-324)
    for place in range(used):
        roots[place], totals[place] = place, 0.0
        for other in range(place if weights[place] >= least else 0):
            shared = clusters.shared[place, other]
            if (
                shared
                and weights[other] >= least
                and shared >= parameters.alpha * (weights[place] + weights[other]) / 2
            ):
                roots[_root(roots, other)] = place
    for place in range(used):
        if weights[place] >= least:
            totals[_root(roots, place)] += weights[place] / gain
    for place in range(used):
        totals[place] = totals[_root(roots, place)]


@subkernel
def _root(roots: Array, place: int) -> int:
    while roots[place] != place:
        roots[place] = roots[roots[place]]
        place = roots[place]
    return place


@subkernel
def _attract(clusters: Clusters, point: Array, scratch: Scratch, count: int) -> None:
    """Move the neighbours towards the point, unless two of them would collide."""
    centres, near, pulls, radius = clusters.centres, scratch.near, scratch.pulls, clusters.clock["radius"]
    for first in range(count):
        pulls[first] = math.exp(-4.5 * scratch.squares[near[first]] / radius**2)
        for second in range(first):
            square = 0.0
            for dimension in range(len(point)):
                one, other, value = centres[dimension, near[first]], centres[dimension, near[second]], point[dimension]
                apart = one + pulls[first] * (value - one) - other - pulls[second] * (value - other)
                square += clusters.emphasis[dimension] * apart**2
            if square < (0.9 * radius) ** 2:
                return
    for dimension in range(len(point)):
        for first in range(count):
            centres[dimension, near[first]] += pulls[first] * (point[dimension] - centres[dimension, near[first]])


@subkernel
def _found(clusters: Clusters, point: Array) -> int:
    """In a free place, or else in that of the lightest cluster."""
    weights, used, place = clusters.weights, widen(clusters.clock["used"]), 0
    for other in range(used):
        if weights[other] < weights[place]:
            place = other
    if used < len(weights) and (used == 0 or weights[place] > 0):
        place, clusters.clock["used"] = used, used + 1
    weights[place] = clusters.clock["gain"]
    for other in range(used):
        clusters.shared[max(place, other), min(place, other)] = 0.0
    for dimension in range(len(point)):
        clusters.centres[dimension, place] = point[dimension]
    return place


@subkernel
def _clean_up(clusters: Clusters, parameters: Parameters) -> None:
    weak = clusters.clock["gain"] * 2.0 ** (-parameters.fading * parameters.gap)
    for place in range(clusters.clock["used"]):
        # A cluster of one point from exactly a gap ago is on the limit, but for rounding.
        if clusters.weights[place] <= weak * (1 + 1e-9):
            clusters.weights[place] = 0.0
        for other in range(place):
            if clusters.shared[place, other] < parameters.alpha * weak * (1 - 1e-9):
                clusters.shared[place, other] = 0.0


@subkernel
def _rescale(clusters: Clusters) -> None:
    for place in range(clusters.clock["used"]):
        clusters.weights[place] /= clusters.clock["gain"]
        for other in range(place):
            clusters.shared[place, other] /= clusters.clock["gain"]
    clusters.clock["gain"] = 1.0
