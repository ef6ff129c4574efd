"""Logged episodes: each row has the action that led to it, the reward received, and what was then observed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array
from stream_app.features.columns import Column
from stream_app.features.partition import Partition
from stream_app.features.transforms import Feature
from stream_app.policy.process import Steps

MAX_LABELS = 64  # text with more values names things rather than describing them


class Moves(NamedTuple):
    """Every move from a row to the next of its episode, sorted by action."""

    row: Array
    next_row: Array  # one past all rows where it is its episode's last
    action: Array
    reward: Array
    episode: Array


@dataclass(frozen=True, eq=False)
class Episodes:
    episode: Array  # by row: ascending from 0 without gaps, two rows or more each
    action: Array  # indexing `actions`; that of an episode's first row is not used, nor is its reward
    reward: Array
    actions: list[str]
    columns: dict[str, Column]

    def __len__(self) -> int:
        return len(self.first_rows)

    @property
    def rows(self) -> int:
        return len(self.episode)

    @cached_property
    def first_rows(self) -> Array:
        return np.flatnonzero(np.diff(self.episode, prepend=-1))

    @cached_property
    def position(self) -> Array:
        """Of each row in its episode, from 0."""
        return np.asarray(np.arange(self.rows) - self.first_rows[self.episode])

    @cached_property
    def moves(self) -> Moves:
        is_last = np.diff(self.episode, append=-1) != 0
        row = np.flatnonzero(~is_last)
        row = row[np.argsort(self.action[row + 1], kind="stable")]
        next_row = np.where(is_last[row + 1], self.rows, row + 1)
        return Moves(row, next_row, self.action[row + 1], self.reward[row + 1], self.episode[row])

    @cached_property
    def usual_action(self) -> int:
        return int(np.bincount(self.moves.action, minlength=1).argmax())

    def steps(self, states: Partition) -> Steps:
        moves, state = self.moves, np.append(states.state, states.size)
        return Steps(state[moves.row], state[moves.next_row], moves.action, moves.reward, np.ones(len(moves.row)))

    def starts(self, states: Partition) -> Array:
        return np.asarray(states.state[self.first_rows])

    def states(self, features: Sequence[Feature]) -> Partition:
        return Partition.of(self.rows, [(feature.codes(self.columns), feature.code_count) for feature in features])

    def returns(self, discount: float) -> Array:
        """Each episode's discounted rewards."""
        moves = self.moves
        return np.bincount(moves.episode, moves.reward * discount ** self.position[moves.row], len(self))

    def levelled(self) -> "Episodes":
        """With rewards of mean 0, if all episodes are equally long.

        That changes every policy's value alike. But a process takes the ends for chance, and would prefer the actions
        that happened to come less often last, the more so the higher the rewards.
        """
        if np.ptp(np.bincount(self.episode)):
            return self
        return replace(self, reward=self.reward - self.moves.reward.mean())

    def take(self, chosen: Array) -> "Episodes":
        """Those for which `chosen` is true."""
        rows = chosen[self.episode]
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        episode = (np.cumsum(chosen) - 1)[self.episode[rows]]
        return Episodes(episode, self.action[rows], self.reward[rows], self.actions, columns)


def folds(count: int, parts: int, seed: int) -> Array:
    """A fold for each of `count` things, at random and evenly."""
    return np.asarray(np.random.default_rng(seed).permutation(count) % parts)
