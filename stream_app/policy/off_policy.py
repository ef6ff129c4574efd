"""What a policy would have earned on logged episodes that followed another.

Rows are sorted into cells. In each cell, the moves in which the log did as the policy would stand for all; chained
together they give the policy's value. Where the log never did so, what it did instead stands in.
"""

from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array
from stream_app.features.selection import Partition
from stream_app.policy.episodes import Episodes
from stream_app.policy.process import Steps, count_process, occupancy, solve

_ENOUGH_AT_A_STEP = 3
_PLAINLY_UNTRIED = 20  # moves from a cell, of which none is the policy's


class Estimate(NamedTuple):
    value: float
    influence: Array  # by episode: its share of the estimate's error
    untried: float  # discounted moves from cells in which the log plainly avoids the policy's action
    unmatched: float  # the share of discounted moves for which another action stood in
    ahead: Array  # by row, and 0 for one past them: the value from there on


def standard_error(influence: Array) -> float:
    return float(np.sqrt(influence @ influence))


def estimate(episodes: Episodes, cells: Partition, agrees: Array, discount: float, by_step: bool = False) -> Estimate:
    """`agrees` says of each move whether its action is the policy's.

    `by_step` keeps an episode's first, second, ... steps apart where each has moves enough. Without it, episodes of
    a fixed length would seem to end at random.
    """
    moves = episodes.moves
    origin = cells.state[moves.row]
    matches = np.bincount(origin, agrees, cells.size)
    used = np.flatnonzero(agrees | (matches == 0)[origin])
    nodes, origin, cell_of_node = cells, origin[used], np.arange(cells.size)
    if by_step:
        nodes, cell_of_node = _with_steps(episodes, cells, moves.row[used])
        own = used[nodes.state[moves.row[used]] >= cells.size]
        origin, used = np.concatenate([origin, nodes.state[moves.row[own]]]), np.concatenate([used, own])

    node = np.append(nodes.state, nodes.size)
    steps = Steps(origin, node[moves.next_row[used]], np.zeros_like(used), moves.reward[used], np.ones(len(used)))
    chain, starts = count_process(steps, nodes.size), node[episodes.start_rows]
    value = solve(chain, discount).value
    visits = occupancy(chain, np.bincount(starts, minlength=nodes.size + 1) / len(starts), discount)[:-1]

    seen = np.bincount(origin, minlength=nodes.size)
    # A mean leaves smaller surprises among its own moves than among new ones.
    weights = visits / np.sqrt(np.maximum(seen * (seen - 1), 1))
    surprises = steps.reward + discount * value[steps.target] - value[origin]
    mean = float(value[starts].mean())
    influence = np.bincount(moves.episode[used], weights[origin] * surprises, len(starts))
    unmatched = matches[cell_of_node] == 0
    return Estimate(
        mean,
        influence + (value[starts] - mean) / len(starts),
        float(visits[unmatched & (seen[cell_of_node] >= _PLAINLY_UNTRIED)].sum()),
        float(visits[unmatched].sum() / (visits.sum() or 1)),
        value[node],
    )


def _with_steps(episodes: Episodes, cells: Partition, used_rows: Array) -> tuple[Partition, Array]:
    """The cells, followed by a node for each cell and step with moves enough; and each node's cell."""
    timed = cells.split(episodes.position, int(episodes.position.max()) + 1)
    is_kept = np.bincount(timed.state[used_rows], minlength=timed.size) >= _ENOUGH_AT_A_STEP
    node = np.where(is_kept[timed.state], cells.size + is_kept.cumsum()[timed.state] - 1, cells.state)
    cell_of_node = np.arange(cells.size + is_kept.sum())
    cell_of_node[node] = cells.state
    return Partition(node, len(cell_of_node)), cell_of_node
