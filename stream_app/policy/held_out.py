"""The reported value of a policy, from episodes that neither its rules nor the search for its features saw."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from stream_app.compiled import Array
from stream_app.features.columns import centre_and_spread, standardised
from stream_app.features.partition import Partition
from stream_app.features.transforms import Feature
from stream_app.policy.episodes import Episodes
from stream_app.policy.objectives import best_actions
from stream_app.policy.off_policy import estimate, interval
from stream_app.policy.settings import PolicySettings

_ROUNDS = 3
_MOVES_A_LEAF = 30
_MOVES_FOR_A_LEAF = 200  # on average: more leaves would leave the held-out episodes too thin
_MIN_LEAVES, _MAX_LEAVES = 8, 64
_MAX_TREE_MOVES = 30_000
_LEAST_EXPLAINED = 16  # variances: a split must explain so much, which chance seldom does


class HeldOut(NamedTuple):
    value: float
    interval: tuple[float, float]
    logged: float  # the same episodes' own mean return
    gain_interval: tuple[float, float]  # of the value over that
    unmatched: float


def judge(episodes: Episodes, features: Sequence[Feature], held_out: Array, settings: PolicySettings) -> HeldOut:
    """Make rules on these features without the `held_out` episodes, and value them on those alone."""
    levelled = episodes.levelled()
    known, tested = levelled.take(~held_out), levelled.take(held_out)
    is_tested, states = held_out[episodes.episode], episodes.states(features)
    steps = known.steps(Partition(states.state[~is_tested], states.size))
    action = best_actions(steps, states.size, known.usual_action, settings)[states.state]

    clues = _clues(episodes, states, action)
    tree = _grow_tree(known, clues[~is_tested], action[~is_tested], settings.discount)
    agrees = action[is_tested][tested.moves.row] == tested.moves.action
    cells = _cells(tree, clues[is_tested], action[is_tested])
    cells = _with_common_states(cells, states.state[is_tested], tested.moves.row[agrees])
    found = estimate(tested, cells, agrees, settings.discount, by_step=True)

    returns = tested.returns(settings.discount)
    gain, logged = found.value - float(returns.mean()), float(episodes.returns(settings.discount)[held_out].mean())
    gain_interval = interval(gain, found.influence - (returns - returns.mean()) / len(returns))
    return HeldOut(logged + gain, interval(logged + gain, found.influence), logged, gain_interval, found.unmatched)


def _clues(episodes: Episodes, states: Partition, action: Array) -> Array:
    """All that is known at a row. The policy's own states may hide what its actions do, or why the log took them."""
    rows = np.arange(episodes.rows)
    is_first = episodes.position == 0
    strayed = ~is_first & (episodes.action != np.roll(action, 1))
    followed_for = rows - np.maximum.accumulate(np.where(strayed | is_first, rows, 0))
    past = [np.where(is_first, -1, episodes.action), np.where(is_first, 0, episodes.reward), followed_for]
    clues = [states.state, action, *past, *(column.values for column in episodes.columns.values())]
    return np.array([standardised(clue, *centre_and_spread(clue)) for clue in clues], np.float32).T


def _grow_tree(known: Episodes, clues: Array, action: Array, discount: float) -> DecisionTreeRegressor:
    """Its leaves tell rows apart by whether the log follows the policy there, and by what comes of following it."""
    moves = known.moves
    agrees = action[moves.row] == moves.action
    sample = np.random.default_rng(0).permutation(len(agrees))[:_MAX_TREE_MOVES]

    def when_followed(outcome: Array) -> Array:
        return np.asarray(agrees * (outcome - (outcome[agrees].mean() if agrees.any() else 0)))

    targets = [agrees * 1.0, when_followed(moves.reward)]
    for _ in range(_ROUNDS):  # each round looks a step further ahead
        table = np.array([standardised(target, *centre_and_spread(target)) for target in targets]).T
        tree = DecisionTreeRegressor(
            min_samples_leaf=_MOVES_A_LEAF,
            max_leaf_nodes=int(np.clip(len(agrees) // _MOVES_FOR_A_LEAF, _MIN_LEAVES, _MAX_LEAVES)),
            min_impurity_decrease=_LEAST_EXPLAINED / np.sqrt(len(targets)) / len(sample),
            random_state=0,
        ).fit(clues[moves.row[sample]], table[sample])
        cells = _cells(tree, clues, action)
        ahead = np.append(estimate(known, cells, agrees, discount).ahead[cells.state], 0)
        targets.append(when_followed(ahead[moves.next_row]))
    return tree


def _cells(tree: DecisionTreeRegressor, clues: Array, action: Array) -> Partition:
    leaves = Partition.whole(len(action)).split(tree.apply(clues), tree.tree_.node_count)
    return leaves.split(action, int(action.max()) + 1)


def _with_common_states(cells: Partition, state: Array, followed: Array) -> Partition:
    """The policy's own states split the cells further, where enough rows `followed` it."""
    finer = cells.split(state, int(state.max()) + 1)
    enough = max(_MOVES_A_LEAF / 2, len(followed) / _MAX_LEAVES)
    is_common = np.bincount(finer.state[followed], minlength=finer.size) >= enough
    return cells.split((is_common * is_common.cumsum())[finer.state], int(is_common.sum()) + 1)
