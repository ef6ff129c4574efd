"""The maintenance policy with the least cost a cycle, by value iteration on bins of estimated life.

Each cycle run earns a fixed rate, and a replacement or a failure ends the episode at its cost. The rate at which the
best policy just breaks even is its cost a cycle. Replacing needs no examples, as its outcome is known.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from stream_app.compiled import Array
from stream_app.features.discretisers import bins_of, cut_points
from stream_app.policy.lives import Ending, Lives
from stream_app.policy.process import Solution, Steps, count_process, solve
from stream_app.policy.settings import Costs

ACTIONS = ("run on", "inspect", "replace")
RUN_ON, INSPECT, REPLACE = range(3)

_BINS = 10
_ZOOMS = (1, 0.3, 0.1, 0.03)  # the lowest rows get bins of their own, since that is where the decision falls
_DOUBT = 3.0  # standard errors by which inspecting must beat running on


class Plan(NamedTuple):
    edges: Array
    action: Array  # by bin
    rows: Array  # by bin
    failures: Array  # by bin: the units that failed from it


class _Moves(NamedTuple):
    steps: Steps  # with minus the costs for rewards
    duration: Array
    afresh: Array  # each step's target by the next estimate alone, as after an inspection
    starts: Array
    first_age: float  # the mean age at which a history begins
    states: int


def plan(lives: Lives, costs: Costs, min_evidence: int) -> Plan:
    life = _lowest_so_far(lives)
    is_last = np.diff(lives.number, append=-1) != 0
    has_outcome = ~is_last | (lives.ending[lives.number] == Ending.FAILED)
    edges = _edges(life, life[has_outcome], min_evidence)
    state, states = bins_of(life, edges), len(edges) + 1
    moves = _moves(lives, state, edges, is_last, costs)
    origin, action = moves.steps.origin, moves.steps.action

    # The lowest bin has no floor, and one that no unit was seen to leave would seem to last for ever.
    exits = np.bincount(origin, (action == RUN_ON) * (moves.steps.target != origin) * moves.steps.weight, states)
    allowed = (action == REPLACE) | ((action == RUN_ON) & (origin > 0) & (exits[origin] > 0))
    rate = _break_even(moves, allowed, costs)
    if (worthwhile := _worth_inspecting(moves, rate, allowed, min_evidence)[origin] & (action == INSPECT)).any():
        rate = _break_even(moves, allowed := allowed | worthwhile, costs)

    def replacing_up_to(top: int) -> Array:
        return np.asarray(allowed & (((action == REPLACE) == (origin <= top)) | (exits[origin] == 0)))

    # Advice that said "run on" below a life at which it says "replace" would be noise, and is never followed.
    tops = np.flatnonzero(_solve(moves, rate, allowed).action == REPLACE).tolist()
    top = max(tops, key=lambda top: _start_value(moves, rate, replacing_up_to(top)))
    best = _solve(moves, rate, replacing_up_to(top)).action
    best = np.where(np.arange(states) <= top, REPLACE, np.where(best == INSPECT, INSPECT, RUN_ON))
    failed_from = state[is_last][lives.ending == Ending.FAILED]
    return Plan(edges, best, np.bincount(state, minlength=states), np.bincount(failed_from, minlength=states))


def _lowest_so_far(lives: Lives) -> Array:
    """Since the last inspection. A unit is replaced when its estimate first falls so low, whatever it says later."""
    stretches = np.union1d(lives.first_rows, np.flatnonzero(lives.inspections) + 1)
    return np.concatenate([np.minimum.accumulate(part) for part in np.split(lives.life, stretches)])


def _edges(life: Array, run_from: Array, min_evidence: int) -> Array:
    """The first edge is the lowest life from which enough units were let run."""
    floor = np.sort(run_from)[min(min_evidence, len(run_from)) - 1]
    above, edges = np.sort(life[life > floor]), [np.empty(0)]
    for zoom in _ZOOMS:
        part = above[: round(zoom * len(above))]
        if len(finer := cut_points(part, min(_BINS, len(part) // (4 * min_evidence)), "frequency")):
            edges = [coarse[coarse > part[-1]] for coarse in edges] + [finer]
    lowest = cut_points(np.array([floor, *above[:1]]), 2, "width") if len(above) else np.array([floor])
    return np.unique(np.concatenate([lowest, *edges]))


def _moves(lives: Lives, state: Array, edges: Array, is_last: Array, costs: Costs) -> _Moves:
    states, afresh = len(edges) + 1, np.roll(bins_of(lives.life, edges), -1)
    end, ending = lives.end[lives.number], lives.ending[lives.number]
    next_age = np.where(is_last, end, np.roll(lives.age, -1))
    alive, still_alive = (
        np.where(ending == Ending.FAILED, -np.expm1((age - end) / _blur(lives, is_last)), 1.0)
        for age in (lives.age, next_age)
    )
    action = np.where(lives.inspections > 0, INSPECT, RUN_ON)
    paid, duration, over = lives.inspections * (costs.inspect or 0.0), next_age - lives.age, np.full(len(state), states)
    condemned = is_last & (ending == Ending.REPLACED) & (action == INSPECT)
    going_on = state, np.roll(state, -1), action, -paid, still_alive * ~is_last, duration, afresh
    failing = state, over, action, -paid - costs.failure, alive - still_alive, duration, over
    found_worn = state, over, action, -paid - costs.replace, condemned * 1.0, duration, over
    replacing = np.broadcast_arrays(np.arange(states), states, REPLACE, -float(costs.replace), 1.0, 0.0, states)
    columns = [np.concatenate(parts) for parts in zip(going_on, failing, found_worn, replacing, strict=True)]
    unsorted = Steps(*columns[:-2])
    kept = np.flatnonzero(unsorted.weight > 1e-12)
    kept = kept[np.argsort(unsorted.action[kept], kind="stable")]
    *steps, duration, afresh = (column[kept] for column in columns)
    firsts = lives.first_rows
    return _Moves(Steps(*steps), duration, afresh, state[firsts], float(lives.age[firsts].mean()), states)


def _blur(lives: Lives, is_last: Array) -> float:
    """How much earlier a failure might as well have come: a kernel's width for the estimates' error at the end.

    Without it, the policy would run on right down to the highest life at which one of a few units happened to fail.
    """
    errors = (lives.life[is_last] - (lives.end - lives.age[is_last]))[lives.ending == Ending.FAILED]
    spread = np.ptp(np.quantile(errors, [0.25, 0.75])) / 1.34 * len(errors) ** -0.2 if len(errors) else 0.0
    return max(float(spread), 1e-9)


def _solve(moves: _Moves, rate: float, allowed: Array) -> Solution:
    steps = moves.steps._replace(reward=moves.steps.reward + rate * moves.duration, weight=moves.steps.weight * allowed)
    return solve(count_process(steps, moves.states), 1.0)


def _start_value(moves: _Moves, rate: float, allowed: Array) -> float:
    return float(_solve(moves, rate, allowed).value[moves.starts].mean()) + rate * moves.first_age


def _break_even(moves: _Moves, allowed: Array, costs: Costs) -> float:
    high = costs.replace * len(moves.starts) / float(moves.duration @ moves.steps.weight)
    for _ in range(64):
        if _start_value(moves, high, allowed) > 0:
            return float(brentq(lambda rate: _start_value(moves, rate, allowed), 0, high, rtol=1e-4, xtol=high * 1e-6))
        high *= 2
    return high


def _worth_inspecting(moves: _Moves, rate: float, allowed: Array, min_evidence: int) -> Array:
    """By state. A few inspections that no failure happened to follow prove nothing, so running on lends its spread."""
    steps, value = moves.steps, _solve(moves, rate, allowed).value
    lead = steps.reward + rate * moves.duration + value[moves.afresh] - value[steps.origin]

    def moments(action: int) -> tuple[Array, Array, Array]:
        weight = steps.weight * (steps.action == action)
        seen, total, squares = (np.bincount(steps.origin, weight * lead**power, moves.states) for power in range(3))
        return seen, total / np.maximum(seen, 1), squares / np.maximum(seen, 1) - (total / np.maximum(seen, 1)) ** 2

    (seen, mean, variance), (_, usual_mean, usual_variance) = moments(INSPECT), moments(RUN_ON)
    gain, noise = seen * (mean - np.maximum(usual_mean, 0)), seen * np.maximum(variance, usual_variance).clip(0)
    # Inspectors may pick units by signs that the estimate lacks, which flatters them in some states but not in all.
    pays_overall = gain.sum() > _DOUBT * np.sqrt(noise.sum())
    return np.asarray(pays_overall & (seen >= min_evidence) & (gain > _DOUBT * np.sqrt(noise)))
