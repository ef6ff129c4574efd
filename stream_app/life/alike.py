"""The past units whose health curves are most like a unit's own."""

from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array
from stream_app.life.model import PastUnits

MOST_PAST_UNITS, _STEPS_A_LIFE, _LONGEST_CURVE = 500, 50, 500


class Alike(NamedTuple):
    name: str
    life: float  # what it had left at the same point


def past_units(curves: dict[str, tuple[Array, Array]], typical_life: float) -> PastUnits:
    """From ages and health indexes by name."""
    names = list(curves)[:: -(-len(curves) // MOST_PAST_UNITS)]
    lives = np.array([curves[name][0][-1] for name in names])
    longest = float(lives.max())
    step = max(typical_life / _STEPS_A_LIFE, longest / _LONGEST_CURVE)
    ages = np.arange(int(longest / step) + 1) * step
    return PastUnits(names, lives, step, np.array([np.interp(ages, *curves[name], np.nan, np.nan) for name in names]))


def most_alike(past: PastUnits, age: Array, index: Array, age_known: bool, count: int = 3) -> list[Alike]:
    """Curves are compared at equal ages, or wherever they fit best if the unit's age is not known."""
    age, index = age[~np.isnan(index)], index[~np.isnan(index)]
    length = past.curves.shape[1]
    if not len(age) or (last := int(age[-1] / past.step)) >= length:
        return []
    steps = np.arange(min(int(np.ceil(age[0] / past.step)), last), last + 1)
    own = np.interp(steps * past.step, age, index)
    shifts = np.arange(1 if age_known else length - last)
    distances = np.array([_distances(past.curves[:, steps + shift], own) for shift in shifts])
    best, left = distances.min(axis=0), np.maximum(past.lives - age[-1] - distances.argmin(axis=0) * past.step, 0)
    nearest = np.argsort(best, kind="stable")[: min(count, np.isfinite(best).sum())]
    return [Alike(past.names[number], float(left[number])) for number in nearest]


def _distances(curves: Array, own: Array) -> Array:
    """Infinite for units that had failed by the last step. Recent steps count most."""
    weights = np.linspace(0.2, 1, len(own)) * ~np.isnan(curves)
    means = np.nansum(weights * (curves - own) ** 2, axis=1) / np.maximum(weights.sum(axis=1), 1e-9)
    return np.where(np.isnan(curves[:, -1]), np.inf, means)
