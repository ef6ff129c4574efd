"""80% intervals, from the errors on units that an estimator had not seen."""

import numpy as np

from stream_app.compiled import Array
from stream_app.life.layout import Grade
from stream_app.life.model import Bands

TAIL = 0.1
AVERAGED_TAIL = 0.125  # errors are those of single networks, and their average errs less
_KNOTS, _WIDER = 21, 1.1
_NEIGHBOURS, _FEWEST_SAMPLES = 0.06, 100


def fit_bands(life: Array, truth: Array, grade: Array, failed_units: int, averaged: bool) -> Bands:
    """A grade with few samples takes the errors of all. Lesser evidence always gives a wider interval."""
    estimates = np.linspace(0, truth.max(), _KNOTS)
    tail = max((AVERAGED_TAIL if averaged else TAIL) - 0.4 / failed_units, 0.01)  # few units hide their tails
    reaches = []
    for number in Grade:
        rows = grade == number if (grade == number).sum() >= 2 * _FEWEST_SAMPLES else slice(None)
        reaches.append(_reach(life[rows], truth[rows], estimates, tail))
    reaches[1:] = np.maximum(reaches[1:], _WIDER * (reaches[Grade.WHOLE] + estimates[-1] / 200))
    under, over = np.transpose(reaches, (2, 0, 1)).copy()
    return Bands(estimates, under, over)


def _reach(life: Array, truth: Array, estimates: Array, tail: float) -> Array:
    count = min(max(int(_NEIGHBOURS * len(life)), _FEWEST_SAMPLES), len(life))
    reaches = []
    for estimate in estimates:
        distance = np.abs(life - estimate)
        near = distance <= np.partition(distance, count - 1)[count - 1]
        reaches.append(np.quantile((truth - life)[near], [tail, 1 - tail]) * [-1, 1])
    return np.maximum(reaches, 0)
