"""What a policy would have earned on logged episodes that followed another.

Rows are sorted into cells. In each cell, the moves in which the log did as the policy would stand for all; chained
together they give the policy's value. Where the log never did so, what it did instead stands in.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from stream_app.compiled import Array
from stream_app.features.partition import Partition
from stream_app.policy.episodes import Episodes
from stream_app.policy.process import Steps, count_process, occupancy, solve

CONFIDENCE = 0.95
_MAX_LAYERS = 100
_MOVES_A_NODE = 30
_BORROWED_MOVES = 2
_PLAINLY_UNTRIED = 20  # moves from a cell, of which none is the policy's


class Estimate(NamedTuple):
    value: float
    influence: Array  # by episode: its share of the estimate's error
    untried: float  # discounted moves from cells in which the log plainly avoids the policy's action
    unmatched: float  # the share of discounted moves for which another action stood in
    ahead: Array  # by cell: the value of starting there


def standard_error(influence: Array) -> float:
    return float(np.sqrt(influence @ influence))


def interval(value: float, influence: Array) -> tuple[float, float]:
    degrees = len(influence) - 1
    margin = float(stdtrit(degrees, (1 + CONFIDENCE) / 2) * standard_error(influence) * np.sqrt(1 + 1 / degrees))
    return value - margin, value + margin


def estimate(episodes: Episodes, cells: Partition, agrees: Array, discount: float, by_step: bool = False) -> Estimate:
    """`agrees` says of each move whether its action is the policy's.

    `by_step` gives the chain a layer of cells for an episode's first step, one for its second, and so on. Without
    that, episodes of a fixed length would seem to end at random.
    """
    moves, cell = episodes.moves, np.append(cells.state, -1)
    origin = cell[moves.row]
    matches = np.bincount(origin, agrees, cells.size)
    used = np.flatnonzero(agrees | (matches == 0)[origin])
    layers, layer = 1, np.zeros(len(used), np.int64)
    if by_step:
        layers = min(int(episodes.position.max()), _MAX_LAYERS)
        used, layer = _in_layers(episodes, origin, used, layers)
    nodes, target, starts = layers * cells.size, cell[moves.next_row[used]], episodes.starts(cells)
    ends = (target < 0) | (by_step and layers < _MAX_LAYERS) & (layer == layers - 1)
    steps = Steps(
        layer * cells.size + origin[used],
        np.where(ends, nodes, np.minimum(layer + 1, layers - 1) * cells.size + target),
        np.zeros_like(used),
        moves.reward[used],
        np.ones(len(used)),
    )
    chain = count_process(steps, nodes)
    value = solve(chain, discount).value
    visits = occupancy(chain, np.bincount(starts, minlength=nodes + 1) / len(starts), discount)[:-1]

    mean, seen = float(value[starts].mean()), np.bincount(steps.origin, minlength=nodes)
    errors = _errors(steps.reward + discount * value[steps.target] - value[steps.origin], seen[steps.origin])
    influence = np.bincount(moves.episode[used], visits[steps.origin] * errors, len(starts))
    unmatched = np.tile(matches == 0, layers)
    return Estimate(
        mean,
        influence + (value[starts] - mean) / len(starts),
        float(visits[unmatched & (seen >= _PLAINLY_UNTRIED)].sum()),
        float(visits[unmatched].sum() / (visits.sum() or 1)),
        value[: cells.size],
    )


def _errors(surprises: Array, seen: Array) -> Array:
    """Each move's share of the error of a mean of `seen`. A few moves hide their spread, so they borrow the others'."""
    usual = surprises @ surprises / max(float((1 - 1 / seen).sum()), 1.0)
    variances = (seen * surprises**2 + _BORROWED_MOVES * usual) / (seen - 1 + _BORROWED_MOVES)
    return np.asarray(np.copysign(np.sqrt(variances), surprises) / seen)


def _in_layers(episodes: Episodes, origin: Array, used: Array, layers: int) -> tuple[Array, Array]:
    """For each layer and cell, the moves made there at that step, and enough from the nearest steps; and their layers.

    Steps that mostly end an episode and steps that mostly do not lend each other none, if that can be helped.
    """
    position = episodes.position[episodes.moves.row]
    is_final = np.bincount(position, episodes.moves.next_row == episodes.rows) > np.bincount(position) / 2
    position, is_final = np.minimum(position, layers - 1), is_final & (layers < _MAX_LAYERS)
    parts, layer_of_part = [], []
    for cell in np.unique(origin[used]):
        own = used[origin[used] == cell]
        for layer in range(layers):
            alike = is_final[position[own]] == is_final[layer]
            lenders = own[alike] if alike.any() else own
            distance = np.abs(position[lenders] - layer)
            parts.append(lenders[distance <= np.searchsorted(np.bincount(distance).cumsum(), _MOVES_A_NODE)])
            layer_of_part.append(layer)
    return np.concatenate(parts), np.repeat(layer_of_part, [len(part) for part in parts])
