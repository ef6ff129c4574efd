"""From summed weights to a probability that held on later data."""

from typing import Annotated

import msgspec
import numpy as np

from stream_app.compiled import Array

SCALE = 100
"""Weights are whole hundredths, so that their sums are exact on every machine."""

LOWEST, HIGHEST = -12 * SCALE, 8 * SCALE
_STEP = 50
_TRUST = 10  # cells that are taken to have come out as the weights say, beside each bin's real ones

Curve = list[tuple[Annotated[int, msgspec.Meta(ge=-10_000, le=10_000)], Annotated[float, msgspec.Meta(gt=0, lt=1)]]]


def sigmoid(scores: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-scores / SCALE)))


def scores_of(chances: Array) -> Array:
    return np.asarray(SCALE * np.log(chances / (1 - chances)))


def calibrate(scores: Array, cells: Array, hits: Array) -> Curve:
    """Rising points of score and hit rate, from cells that the weights never saw."""
    bins = (np.clip(scores, LOWEST, HIGHEST) - LOWEST).astype(np.int64) // _STEP
    counts, found, summed = (np.bincount(bins, column) for column in (cells, hits, cells * scores))
    blocks: list[Array] = []
    for count, hit, total in zip(counts[counts > 0], found[counts > 0], summed[counts > 0], strict=True):
        centre = total / count
        blocks.append(np.array([count + _TRUST, hit + _TRUST * sigmoid(centre), centre * (count + _TRUST)]))
        while len(blocks) > 1 and blocks[-2][1] / blocks[-2][0] >= blocks[-1][1] / blocks[-1][0]:
            blocks[-2:] = [blocks[-2] + blocks[-1]]
    return [
        (int(np.clip(round(total / count), LOWEST, HIGHEST)), round(float(np.clip(hit / count, 1e-6, 0.999)), 6))
        for count, hit, total in blocks
    ]


def probabilities(curve: Curve, scores: Array) -> Array:
    """Never more than the weights themselves say. Past the curve's top, each further step counts a quarter."""
    if not curve:
        return sigmoid(scores)
    knots, rates = np.array(curve).T
    log_odds = np.interp(scores, knots, scores_of(rates))
    log_odds += np.minimum(scores - knots[0], 0) + np.maximum(scores - knots[-1], 0) / 4
    return sigmoid(np.minimum(log_odds, scores))
