"""How much each rule adds to the log-odds of its target: logistic regression with no negative weight.

So a probability can only rise as items come true, and every rule that fires is a reason for the prediction.
"""

import math
from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array, kernel, subkernel
from stream_app.rules.cells import Patterns
from stream_app.rules.rows import Rows, gather, row, transpose
from stream_app.threads import in_parallel

_OWN_RIDGE, _MINED_RIDGE, _BIAS_RIDGE, _SHARED_RIDGE = 10.0, 1.0, 0.1, 1.0
_PLATEAU = 1.0  # the ridge pulls no harder beyond this, or a strong cause would be spread over many rules
_LASSO = 1.0  # the hits beyond those expected that a rule must explain to get a weight at all
_STANDARD_ERRORS = 3
_SWEEPS, _WORK_A_TARGET = (8, 300), 3_000_000
_TOLERANCE = 0.005


class _Problem(NamedTuple):
    members: Rows  # for each weight, its patterns
    cells: Array
    hits: Array
    odds: Array  # by pattern, under the current weights
    weights: Array
    prior: Array
    ridge: Array
    lasso: Array
    floor: Array


def fit(patterns: Patterns, targets: Array, kinds: Array, samples: int, positives: Array) -> tuple[Array, Array]:
    """The weights of rules, and the bias of each alarm.

    `kinds` is -1 for a mined rule. A rule on its target's own record has its item's kind, and starts from a
    weight that all targets share, so that rare alarms learn from frequent ones how alarms recur.
    """
    rule_count, alarm_count = len(targets), len(positives)
    pattern_targets = targets[patterns.first_rules()]
    # One more pattern for each alarm: the samples in which none of its rules fired.
    cells = np.append(patterns.cells, samples - np.bincount(pattern_targets, patterns.cells, alarm_count))
    hits = np.append(patterns.hits, positives - np.bincount(pattern_targets, patterns.hits, alarm_count))
    pattern_targets = np.append(pattern_targets, np.arange(alarm_count)).astype(np.int32)
    every = np.arange(len(cells), dtype=np.int32)
    by_target = transpose(Rows.of_table(pattern_targets[:, None]), every, alarm_count)
    by_rule = transpose(patterns.rules, every[: len(patterns.cells)], rule_count)
    bias = np.log((positives + 0.5) / (samples - positives + 0.5))

    def problem(members: Rows, odds: Array, prior: Array, ridge: Array, lasso: Array) -> _Problem:
        """With the biases after the other weights."""
        joined = Rows(
            np.append(members.starts, by_target.starts[1:] + members.starts[-1]),
            np.append(members.values, by_target.values),
        )
        start, is_bias = np.append(prior, bias), np.arange(len(prior) + alarm_count) >= len(prior)
        ridges = np.append(ridge, np.full(alarm_count, _BIAS_RIDGE))
        return _Problem(
            joined,
            cells,
            hits,
            odds,
            start,
            start.copy(),
            ridges,
            np.pad(lasso, (0, alarm_count)),
            np.where(is_bias, -np.inf, 0),
        )

    kind_count = int(kinds.max(initial=0)) + 1
    own = np.flatnonzero(kinds >= 0)
    own = own[np.argsort(kinds[own], kind="stable")].astype(np.int32)
    by_kind = Rows.of_lengths(
        np.bincount(kinds[own], np.diff(by_rule.starts)[own], kind_count).astype(np.int64), gather(by_rule, own).values
    )
    shared = problem(
        by_kind,
        np.exp(bias)[pattern_targets],
        np.zeros(kind_count),
        np.full(kind_count, _SHARED_RIDGE),
        np.zeros(kind_count),
    )
    _descend(shared, np.arange(len(shared.weights)), _SWEEPS[0])
    # A shared weight makes a rule for every alarm, so it counts only if three standard errors from 0.
    spread = np.sqrt(
        np.bincount(np.repeat(np.arange(kind_count), np.diff(by_kind.starts)), hits[by_kind.values], kind_count)
    )
    prior = np.where(
        kinds >= 0,
        np.where(shared.weights[:kind_count] * spread > _STANDARD_ERRORS, shared.weights[:kind_count], 0)[kinds],
        0,
    )

    bias = shared.weights[kind_count:]
    odds = np.exp(bias[pattern_targets] + np.append(patterns.sums(prior), np.zeros(alarm_count)))
    # An own rule has passed no test of luck, unless its kind has.
    fired, rule_hits = patterns.by_rule(rule_count)
    lasso = np.where(
        (kinds >= 0) & (prior == 0),
        _STANDARD_ERRORS * np.sqrt(rule_hits * (1 - rule_hits / np.maximum(fired, 1)) + 1),
        _LASSO,
    )
    full = problem(by_rule, odds, prior, np.where(kinds >= 0, _OWN_RIDGE, _MINED_RIDGE), lasso)
    bounds = np.searchsorted(targets, np.arange(alarm_count + 1))

    def solve(alarm: int) -> None:
        size = by_rule.starts[bounds[alarm + 1]] - by_rule.starts[bounds[alarm]]
        sweeps = int(np.clip(_WORK_A_TARGET // (size + 1), *_SWEEPS))
        _descend(full, np.append(rule_count + alarm, np.arange(bounds[alarm], bounds[alarm + 1])), sweeps)

    list(in_parallel(solve, np.unique(targets).tolist()))
    return full.weights[:rule_count], full.weights[rule_count:]


@kernel
def _descend(problem: _Problem, chosen: Array, sweeps: int) -> None:
    """Newton steps on one weight at a time."""
    for _ in range(sweeps):
        largest = 0.0
        for weight in chosen:
            step = _step(problem, weight)
            if step:
                problem.weights[weight] += step
                factor = math.exp(step)
                for pattern in row(problem.members, weight):
                    problem.odds[pattern] *= factor
                largest = max(largest, abs(step))
        if largest < _TOLERANCE:
            return


@subkernel
def _step(problem: _Problem, weight: int) -> float:
    moved = problem.weights[weight] - problem.prior[weight]
    slope, curvature = problem.ridge[weight] * min(max(moved, -_PLATEAU), _PLATEAU), problem.ridge[weight]
    for pattern in row(problem.members, weight):
        probability = problem.odds[pattern] / (1 + problem.odds[pattern])
        slope += problem.cells[pattern] * probability - problem.hits[pattern]
        curvature += problem.cells[pattern] * probability * (1 - probability)
    free = moved - slope / curvature
    shrunk = math.copysign(max(abs(free) - problem.lasso[weight] / curvature, 0.0), free)
    return max(min(shrunk - moved, 1.0), -1.0, problem.floor[weight] - problem.weights[weight])
