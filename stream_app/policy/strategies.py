"""What ways of choosing when to replace would have cost on logged lives.

A unit is replaced at the age that the strategy picks, if it got that far. Otherwise it ends as the log says.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array
from stream_app.policy.lives import Ending, Lives
from stream_app.policy.settings import Costs

_CANDIDATES = 200


class Bill(NamedTuple):
    """By life."""

    cost: Array
    length: Array
    failed: Array

    @property
    def rate(self) -> float:
        return float(self.cost.sum() / max(self.length.sum(), 1e-300))

    @property
    def influence(self) -> Array:
        return np.asarray((self.cost - self.rate * self.length) / max(self.length.sum(), 1e-300))


def bill(lives: Lives, stop: Array | float, costs: Costs) -> Bill:
    is_stopped, length = stop < lives.end, np.minimum(stop, lives.end)
    failed = ~is_stopped & (lives.ending == Ending.FAILED)
    replaced = is_stopped | (lives.ending == Ending.REPLACED)
    inspections = np.bincount(lives.number, lives.inspections * (lives.age < length[lives.number]))
    cost = failed * costs.failure + replaced * costs.replace + inspections * (costs.inspect or 0.0)
    return Bill(cost + length * costs.run_on, length, failed)


def first_age_where(lives: Lives, is_due: Array) -> Array:
    return np.asarray(np.minimum.reduceat(np.where(is_due, lives.age, np.inf), lives.first_rows))


def under_threshold(lives: Lives, threshold: float) -> Array:
    return first_age_where(lives, lives.life <= threshold)


def just_in_time(lives: Lives) -> Array:
    return np.where(lives.ending == Ending.FAILED, np.nextafter(lives.end, 0), np.inf)


def best_age(lives: Lives, costs: Costs) -> float:
    """Among the ages at which health was reported."""
    ages = np.unique(lives.age)
    before_an_end = ages[np.maximum(np.searchsorted(ages, lives.end) - 1, 0)]
    return _cheapest(lives, costs, np.linspace(0, 1, _CANDIDATES) ** 2, before_an_end, lambda age: age)


def best_threshold(lives: Lives, costs: Costs) -> float:
    shares = np.linspace(0, 1, _CANDIDATES) ** 3
    return _cheapest(lives, costs, shares, lives.life, lambda life: under_threshold(lives, life))


def _cheapest(
    lives: Lives, costs: Costs, shares: Array, values: Array, stop: Callable[[float], Array | float]
) -> float:
    candidates = np.unique(np.quantile(values, shares, method="lower")).tolist()
    return float(min(candidates, key=lambda value: bill(lives, stop(value), costs).rate))
