"""What the search for state features raises."""

from statistics import NormalDist

import numpy as np

from stream_app.compiled import Array
from stream_app.features.partition import Partition
from stream_app.features.selection import Gain
from stream_app.policy.episodes import Episodes, folds
from stream_app.policy.off_policy import estimate, standard_error
from stream_app.policy.process import NO_RULE, Steps, count_process, solve
from stream_app.policy.settings import PolicySettings

FOLDS = 5
_FALSE_FEATURES = 0.1  # about the chance, at each step, of picking one that is of no use
_MOVES_A_STATE = 3  # a state must pay for itself with as much reward as so many moves vary by
_ROUNDING = 1e-4  # of the rewards' spread: value iteration is no more exact


def expected_cumulative_reward(episodes: Episodes, states: Partition, discount: float) -> float:
    """The mean value of the first states, in the process counted from these same episodes."""
    process = count_process(episodes.steps(states), states.size)
    return float(solve(process, discount, idle_below=len(episodes.actions)).value[episodes.starts(states)].mean())


def best_actions(steps: Steps, states: int, usual: int, settings: PolicySettings) -> Array:
    """For each state its rule's action, or the usual one."""
    action = solve(count_process(steps, states), settings.discount, settings.min_evidence).action
    return np.where(action == NO_RULE, usual, action)


class EcrObjective:
    def __init__(self, episodes: Episodes, settings: PolicySettings) -> None:
        self._episodes, self._discount = episodes, settings.discount

    def __call__(self, states: Partition, rivals: int) -> Gain:
        episodes, discount = self._episodes, self._discount
        before = expected_cumulative_reward(episodes, states, discount) + _ROUNDING * episodes.moves.reward.std()
        return lambda finer: expected_cumulative_reward(episodes, finer, discount) - before


class HeldOutObjective:
    """A lower bound on what a policy gains over the one before it, each episode following rules made without it.

    Both policies are valued in the finer states. In its own coarse states, "never repair" would look good in a log
    that repairs often, since nothing there shows the wear.
    """

    def __init__(self, episodes: Episodes, settings: PolicySettings) -> None:
        self._episodes, self._settings = episodes, settings
        self.fold = folds(len(episodes), FOLDS, settings.seed)
        fold_of_move = self.fold[episodes.moves.episode]
        self._folds = [(np.flatnonzero(fold_of_move == n), (fold_of_move != n) * 1.0) for n in range(FOLDS)]
        self._spread = float(episodes.moves.reward.std())
        horizon = (settings.discount ** episodes.position[episodes.moves.row]).sum() / len(episodes)
        self._price = _MOVES_A_STATE * self._spread * float(horizon) / len(fold_of_move)

    def __call__(self, states: Partition, rivals: int) -> Gain:
        before, doubt = self._agreement(states), _doubt(rivals)
        return lambda finer: (
            self._gain(before, self._agreement(finer), finer, doubt) - self._price * (finer.size - states.size)
        )

    def prefers(self, states: Partition, to: Partition) -> bool:
        """Whether the policy on `states` is surely better than that on others, which need not be coarser."""
        return self._gain(self._agreement(to), self._agreement(states), to.split(*states), _doubt(1)) > 0

    def _agreement(self, states: Partition) -> Array:
        steps = self._episodes.steps(states)
        agrees = np.empty(len(steps.origin), np.bool_)
        for held_out, weight in self._folds:
            action = best_actions(
                steps._replace(weight=weight), states.size, self._episodes.usual_action, self._settings
            )
            agrees[held_out] = action[steps.origin[held_out]] == steps.action[held_out]
        return agrees

    def _gain(self, before: Array, after: Array, cells: Partition, doubt: float) -> float:
        old, new = (estimate(self._episodes, cells, agrees, self._settings.discount) for agrees in (before, after))
        # An action that the log avoids in a state is presumed to be avoided for a reason.
        gain = new.value - old.value - self._spread * (new.untried - old.untried + _ROUNDING)
        # Nor is the old policy protected by leading to where little is known.
        return gain - doubt * min(standard_error(new.influence - old.influence), standard_error(new.influence))


def _doubt(rivals: int) -> float:
    """In standard errors. Folds teach each other, so a useless feature's gain has twice the variance that it shows."""
    return 2**0.5 * NormalDist().inv_cdf(1 - _FALSE_FEATURES / rivals)
