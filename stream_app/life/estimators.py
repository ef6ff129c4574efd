"""From features to life, and from life to its interval. No row's result depends on the rows beside it."""

import numpy as np

from stream_app.compiled import Array, kernel
from stream_app.life.layout import Column, Grade
from stream_app.life.model import Bands, Learnt, Networks, Trend

_NEAR_CAP = 0.98
_BLOCK = 256  # rows whose layers fit the processor's cache


def estimate_life(estimator: Learnt | Trend, values: Array, grade: Array, age: Array, cap: float) -> Array:
    if isinstance(estimator, Trend):
        return capped(total_life(estimator, values) - age, cap)
    life, whole = np.empty(len(values)), grade == Grade.WHOLE
    life[whole] = run_networks(estimator.whole, values[whole])
    life[~whole] = run_networks(estimator.partial, values[~whole])
    return capped(life, cap)


def capped(life: Array, cap: float) -> Array:
    return np.where(life >= _NEAR_CAP * cap, cap, np.maximum(life, 0))


def interval(bands: Bands, life: Array, grade: Array, cap: float) -> tuple[Array, Array]:
    low, high = life.copy(), life.copy()
    for number in np.flatnonzero(np.bincount(grade)):
        rows = grade == number
        low[rows] -= np.interp(life[rows], bands.estimates, bands.under[number])
        high[rows] += np.interp(life[rows], bands.estimates, bands.over[number])
    return np.maximum(low, 0), np.minimum(high, cap)


def total_life(trend: Trend, values: Array) -> Array:
    """Bilinear between the points of the grid."""
    row, down = _place(values[:, Column.INTERCEPT], trend.intercepts)
    column, across = _place(values[:, Column.SLOPE], trend.slopes)
    upper, lower = (
        (1 - across) * trend.total_life[at, column] + across * trend.total_life[at, column + 1] for at in (row, row + 1)
    )
    return np.asarray((1 - down) * upper + down * lower)


def _place(values: Array, grid: Array) -> tuple[Array, Array]:
    position = np.interp(values, grid, np.arange(len(grid)))
    cell = np.minimum(position.astype(np.int64), len(grid) - 2)
    return cell, position - cell


def run_networks(networks: Networks, values: Array) -> Array:
    """Inputs are held to the range of training, since a network says nothing sound beyond it."""
    inputs = np.clip(values[:, : networks.limits.shape[1]], *networks.limits).astype(np.float32)
    widest = max(max(layer.shape[1:]) for layer in networks.layers)
    total = np.zeros(len(values))
    _run_networks(tuple(networks.layers), inputs, np.empty((2, widest, _BLOCK), np.float32), total)
    return total / len(networks.layers[0])


@kernel
def _run_networks(layers: tuple[Array, ...], inputs: Array, units: Array, total: Array) -> None:
    """The innermost loops run along the rows: they use vector instructions, yet add in one order for any batch."""
    for first in range(0, len(inputs), _BLOCK):
        rows = min(_BLOCK, len(inputs) - first)
        for network in range(len(layers[0])):
            for row in range(rows):
                for column in range(inputs.shape[1]):
                    units[0, column, row] = inputs[first + row, column]
            for depth in range(len(layers)):
                weights, is_last = layers[depth][network], depth == len(layers) - 1
                _run_layer(weights, units[depth % 2], units[1 - depth % 2], rows, is_last)
            for row in range(rows):
                total[first + row] += units[len(layers) % 2, 0, row]


@kernel
def _run_layer(weights: Array, inputs: Array, outputs: Array, rows: int, is_last: bool) -> None:
    for unit in range(len(weights)):
        output = outputs[unit]
        output[:rows] = weights[unit, -1]
        for source in range(weights.shape[1] - 1):
            weight, given = weights[unit, source], inputs[source]
            for row in range(rows):
                output[row] += weight * given[row]
        if not is_last:
            for row in range(rows):
                output[row] = max(output[row], np.float32(0))
