"""Small worlds in which the best policy is known, and any policy can be tried out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stream_app.features.columns import Column
from stream_app.files.episodes import EpisodeColumns, read_episodes
from stream_app.files.options import ReadOptions
from stream_app.files.table import FrameTable

ACTIONS = np.array(["left", "right"])


@dataclass
class World:
    """Columns `x0`, `x1`, ... are drawn anew at each step. `wear` grows, until the action `right` resets it."""

    reward: Callable  # of the columns, and whether the action is `right`
    chance_of_right: Callable = lambda seen: 0.5  # in the log
    columns: int = 6
    steps: int = 12

    def play(self, episodes, seed, goes_right=None):
        random = np.random.default_rng(seed)
        wear, action, reward, rows = np.zeros(episodes), np.full(episodes, ""), np.zeros(episodes), []
        for _ in range(self.steps + 1):
            seen = {f"x{n}": random.normal(size=episodes).round(4) for n in range(self.columns)} | {"wear": wear}
            rows.append(pd.DataFrame({"episode": range(episodes), "action": action, "reward": reward} | seen))
            right = goes_right(seen) if goes_right else random.random(episodes) < self.chance_of_right(seen)
            action, reward = ACTIONS[right * 1], (self.reward(seen, right) + random.normal(size=episodes)).round(4)
            wear = np.where(right, 0, np.minimum(wear + (random.random(episodes) < 0.8), 5))
        return pd.concat(rows).sort_values("episode", kind="stable").reset_index(drop=True)

    def episodes(self, count, seed):
        return read_episodes([FrameTable(self.play(count, seed))], EpisodeColumns(), ReadOptions()).episodes

    def value_of(self, policy, discount=0.9):
        def goes_right(seen):
            advice = policy.recommend({name: Column(name, values) for name, values in seen.items()}, len(seen["wear"]))
            return np.array([action == "right" for action, _ in advice])

        rewards = self.play(2000, 999, goes_right).reward.to_numpy().reshape(-1, self.steps + 1)[:, 1:]
        return (rewards @ discount ** np.arange(self.steps)).mean()


def pays_for(is_right):
    return lambda seen, right: 1.0 * (right == is_right(seen))


NOISE = World(lambda seen, right: 0.0)
THRESHOLD = World(pays_for(lambda seen: seen["x2"] > 0.5))
EITHER_OR = World(pays_for(lambda seen: (seen["x1"] > 0) != (seen["x3"] > 0)))
DIFFUSE = World(pays_for(lambda seen: sum(seen[f"x{n}"] * (-1) ** n for n in range(12)) > 0), columns=16)
WEAR = World(lambda seen, right: np.where(right, -1.5, 1 - 4.0 * (seen["wear"] >= 3)))
# The log goes right where things are bad anyway, so right looks worse than left although it is always better.
CONFOUNDED = World(
    lambda seen, right: right - 4.0 * (seen["x0"] > 0), chance_of_right=lambda seen: np.where(seen["x0"] > 0, 0.8, 0.2)
)
