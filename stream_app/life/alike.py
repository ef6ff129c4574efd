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
    """Curves are compared at equal ages. If the age is not known, or few lived so long, wherever they fit best."""
    age, index = age[~np.isnan(index)], index[~np.isnan(index)]
    if not len(age):
        return []
    now = int(age[-1] / past.step)
    at_equal_ages = age_known and (past.lives >= age[-1]).sum() >= 2 * count
    # Back from now, so that curves end together.
    back = np.arange(min(int((age[-1] - age[0]) / past.step), now if at_equal_ages else _STEPS_A_LIFE // 2) + 1)[::-1]
    own = np.interp(age[-1] - back * past.step, age, index)
    ends = np.array([now]) if at_equal_ages else np.arange(min(back[0], past.curves.shape[1] - 1), past.curves.shape[1])
    distances = np.array([_distances(past.curves[:, end - back], own) for end in ends])
    best, left = distances.min(axis=0), past.lives - ends[distances.argmin(axis=0)] * past.step
    nearest = np.argsort(best, kind="stable")[: min(count, np.isfinite(best).sum())]
    return [Alike(past.names[number], float(left[number])) for number in nearest]


def _distances(curves: Array, own: Array) -> Array:
    """Infinite for units that had failed by the last step. Recent steps count most."""
    weights = np.linspace(0.2, 1, len(own)) * ~np.isnan(curves)
    means = np.nansum(weights * (curves - own) ** 2, axis=1) / np.maximum(weights.sum(axis=1), 1e-9)
    return np.where(np.isnan(curves[:, -1]), np.inf, means)
