"""A compression of all columns into one number, trained by gradient ascent on the policy's value.

The number puts each row into a few soft states. The value of the process counted from those is a smooth function
of the weights, and its gradient follows from the values and the visits of the states.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from stream_app.compiled import Array
from stream_app.features.columns import Column
from stream_app.features.compression import mixed_inputs
from stream_app.features.transforms import Compression, encode
from stream_app.policy.episodes import Episodes, Moves

_CENTRES = np.array([-1.2, -0.4, 0.4, 1.2])
_SHARPNESS = 2.0
_PRIOR_MOVES = 5.0  # of the mean reward, given to every pair, so that a rare one cannot look best
_ROUNDS = 30
_STRIDE = 0.03


def fit_value_compression(
    episodes: Episodes, columns: Sequence[Column], discount: float, fold: Array | None
) -> tuple[Compression, Array]:
    """Also each row's number. Given a `fold` for each episode, those come from weights trained without that fold."""
    inputs = mixed_inputs(columns)
    table = encode(inputs, episodes.columns)
    weights = train(episodes, table, discount)
    bare = replace(episodes, columns={})
    values = table @ weights
    for number in np.unique(fold) if fold is not None else ():
        rows = (fold == number)[episodes.episode]
        own = train(bare.take(fold != number), table[~rows], discount)
        values[rows] = table[rows] @ (own if own @ weights >= 0 else -own)
    return Compression.linear(inputs, weights[:, None]), values


def train(episodes: Episodes, table: Array, discount: float) -> Array:
    """Weights that give the rows of `table` a number of variance 1."""
    best = weights = _unit(table, _first_guess(episodes.moves, table))
    best_value = -np.inf
    for _ in range(_ROUNDS):
        numbers = table @ weights
        value, slopes = soft_value(episodes, numbers, discount)
        if value > best_value:
            best, best_value = weights, value
        slopes -= numbers * (slopes @ numbers) / len(numbers)  # the scale is fixed
        weights = _unit(table, weights + _STRIDE * _unit(table, slopes @ table))
    return best


def soft_value(episodes: Episodes, numbers: Array, discount: float) -> tuple[float, Array]:
    """The best policy's value on soft states, and its slope in each row's number."""
    moves, distances = episodes.moves, numbers[:, None] - _CENTRES
    member = np.vstack([softmax(-_SHARPNESS * distances**2, axis=1), np.zeros(len(_CENTRES))])
    here, there = member[moves.row], member[moves.next_row]
    bounds = np.searchsorted(moves.action, np.arange(len(episodes.actions) + 1))
    parts = list(map(slice, bounds, bounds[1:]))
    seen = np.array([here[part].sum(axis=0) for part in parts]) + _PRIOR_MOVES
    reward = (np.array([moves.reward[part] @ here[part] for part in parts]) + _PRIOR_MOVES * moves.reward.mean()) / seen
    onward = discount * np.array([here[part].T @ there[part] for part in parts]) / seen[:, :, None]

    states, action = np.arange(len(_CENTRES)), reward.argmax(axis=0)
    for _ in range(4 * len(_CENTRES)):  # policy iteration
        chosen = action
        system = np.eye(len(states)) - onward[chosen, states]
        value = np.linalg.solve(system, reward[chosen, states])
        action = (reward + onward @ value).argmax(axis=0)
        if (action == chosen).all():
            break
    starts = member[episodes.first_rows].mean(axis=0)
    pull = (moves.action[:, None] == chosen) * (np.linalg.solve(system.T, starts) / seen[chosen, states])

    slopes = np.zeros_like(member)
    slopes[moves.row] = pull * ((moves.reward + discount * there @ value)[:, None] - value)
    slopes[moves.next_row] += discount * (pull * here).sum(axis=1, keepdims=True) * value
    slopes[episodes.first_rows] += value / len(episodes)
    slopes -= (slopes * member).sum(axis=1, keepdims=True)
    return float(starts @ value), ((slopes * member)[:-1] * -2 * _SHARPNESS * distances).sum(axis=1)


def _first_guess(moves: Moves, table: Array) -> Array:
    """The direction in which the actions' rewards differ most. From a random one, all states would act alike."""
    slopes = []
    for action in np.unique(moves.action):
        rows, reward = table[moves.row[moves.action == action]], moves.reward[moves.action == action]
        ridge = np.eye(table.shape[1]) * len(moves.row) / 20
        slopes.append(np.linalg.solve(rows.T @ rows + ridge, (reward - reward.mean()) @ rows))
    return np.asarray(np.linalg.svd(slopes - np.mean(slopes, axis=0), full_matrices=False)[2][0])


def _unit(table: Array, weights: Array) -> Array:
    return weights / (float((table @ weights).std()) or 1.0)
