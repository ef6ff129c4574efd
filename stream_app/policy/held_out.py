"""The reported value of a policy, from episodes that neither its rules nor the search for its features saw."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit
from sklearn.tree import DecisionTreeRegressor

from stream_app.compiled import Array
from stream_app.features.columns import centre_and_spread, standardised
from stream_app.features.selection import Partition
from stream_app.features.transforms import Feature
from stream_app.policy.episodes import Episodes
from stream_app.policy.objectives import best_actions
from stream_app.policy.off_policy import estimate, standard_error
from stream_app.policy.settings import PolicySettings

CONFIDENCE = 0.95
_ROUNDS = 3
_MOVES_A_LEAF = 30
_MAX_LEAVES = 64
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
    known, tested = episodes.take(~held_out), episodes.take(held_out)
    is_tested, states = held_out[episodes.episode], episodes.states(features)
    steps = known.steps(Partition(states.state[~is_tested], states.size))
    action = best_actions(steps, states.size, known.usual_action, settings)[states.state]

    clues = _clues(episodes, states, action)
    tree = _grow_tree(known, clues[~is_tested], action[~is_tested], settings.discount)
    agrees = action[is_tested][tested.moves.row] == tested.moves.action
    found = estimate(tested, _cells(tree, clues[is_tested], action[is_tested]), agrees, settings.discount, by_step=True)

    returns = tested.returns(settings.discount)
    logged = float(returns.mean())
    gain = _interval(found.value - logged, found.influence - (returns - logged) / len(returns))
    return HeldOut(found.value, _interval(found.value, found.influence), logged, gain, found.unmatched)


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
            max_leaf_nodes=_MAX_LEAVES,
            min_impurity_decrease=_LEAST_EXPLAINED / np.sqrt(len(targets)) / len(sample),
            random_state=0,
        ).fit(clues[moves.row[sample]], table[sample])
        ahead = estimate(known, _cells(tree, clues, action), agrees, discount).ahead
        targets.append(when_followed(ahead[moves.next_row]))
    return tree


def _cells(tree: DecisionTreeRegressor, clues: Array, action: Array) -> Partition:
    leaves = Partition.whole(len(action)).split(tree.apply(clues), tree.tree_.node_count)
    return leaves.split(action, int(action.max()) + 1)


def _interval(value: float, influence: Array) -> tuple[float, float]:
    degrees = len(influence) - 1
    margin = float(stdtrit(degrees, (1 + CONFIDENCE) / 2) * standard_error(influence) * np.sqrt(1 + 1 / degrees))
    return value - margin, value + margin
