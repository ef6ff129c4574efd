"""Grouping floods by the alarms that they have.

`has` is a matrix of ones and zeros with a row for each flood and a column for each alarm. All sums over it are of
whole numbers or of rounded weights, so they are exact and the groups are the same on every machine.
"""

import numpy as np

from stream_app.audit.patterns import MAX_PATTERNS, MIN_SIMILARITY
from stream_app.compiled import Array

MIN_FLOODS = 3
_NEIGHBOURLY = 2 / 3
_ROUNDS = 4
_STRAY = 0.02


def group_floods(has: Array, sizes: Array) -> list[Array]:
    """The floods of each group, the largest first. `sizes` also counts the alarms that have no column."""
    groups = _settle(has, sizes, _neighbourhoods(has, sizes))
    whole: list[Array] = []
    while groups:
        group = groups.pop(0)
        if len(whole) + len(groups) + 2 <= MAX_PATTERNS and (side := _split(has[group])) is not None:
            groups += [group[side], group[~side]]
        else:
            whole.append(group)
    return sorted(_settle(has, sizes, whole), key=lambda group: (-len(group), group[0]))


def presence_weights(shares: Array) -> tuple[Array, Array]:
    """A flood's log-likelihood is the second, plus the first for each alarm that it has. A column is a group."""
    chance = np.clip(shares, _STRAY, 1 - _STRAY)
    return _rounded(np.log(chance / (1 - chance))), _rounded(np.log1p(-chance)).sum(axis=0)


def _rounded(weights: Array) -> Array:
    return np.asarray(np.round(weights * 1024) / 1024, np.float32)


def _neighbourhoods(has: Array, sizes: Array) -> list[Array]:
    """The flood that most others resemble takes them, and so on with the rest."""
    near = 2 * (has @ has.T) >= (_NEIGHBOURLY * (sizes[:, None] + sizes) - 1e-3)
    groups: list[Array] = []
    free, neighbours = np.ones(len(has), bool), near.sum(axis=1)
    while (
        len(groups) < MAX_PATTERNS and neighbours[centre := np.argmax(neighbours * free)] * free[centre] >= MIN_FLOODS
    ):
        groups.append(group := np.flatnonzero(near[centre] & free))
        free[group] = False
        neighbours -= near[group].sum(axis=0)
    return groups


def _likeliest(has: Array, groups: list[Array]) -> tuple[Array, Array]:
    """Each flood's likeliest group, and each alarm's share in each group."""
    shares = np.stack([has[group].sum(axis=0) / np.float64(len(group)) for group in groups], axis=1)
    weights, bases = presence_weights(shares)
    return np.argmax(has @ weights + bases + _rounded(np.log([len(group) for group in groups])), axis=1), shares


def _settle(has: Array, sizes: Array, groups: list[Array]) -> list[Array]:
    """Move each flood to its likeliest group, or out of all if it is unlike that one."""
    for _ in range(_ROUNDS):
        if not groups:
            break
        best, shares = _likeliest(has, groups)
        common = (has @ _rounded(shares))[np.arange(len(has)), best]
        best[2 * common < MIN_SIMILARITY * (sizes + shares.sum(axis=0)[best])] = -1
        groups = [group for number in range(len(groups)) if len(group := np.flatnonzero(best == number)) >= MIN_FLOODS]
    return groups


def _split(has: Array) -> Array | None:
    """One of two kinds of flood in a group, if they differ in two alarms or more and by more than chance."""
    shares = has.mean(axis=0, dtype=np.float64)
    has = has[:, (shares >= 0.1) & (shares <= 0.9)]
    if len(has) < 2 * MIN_FLOODS or has.shape[1] < 2:
        return None
    counts = has.sum(axis=0).astype(np.int64)
    ties = np.abs(len(has) * (has.T @ has).astype(np.int64) - np.outer(counts, counts))
    np.fill_diagonal(ties, 0)
    side = has[:, np.argmax(ties.max(axis=0))] > 0
    for _ in range(_ROUNDS):
        best, shares = _likeliest(has, [np.flatnonzero(side), np.flatnonzero(~side)])
        side = best == 0
        if min(side.sum(), (~side).sum()) < MIN_FLOODS:
            return None
    gain = _evidence(has[side]) + _evidence(has[~side]) + _evidence(side[:, None]) - _evidence(has)
    return side if gain > 0 and np.count_nonzero(np.abs(shares[:, 0] - shares[:, 1]) > 1 / 3) >= 2 else None


def _evidence(has: Array) -> float:
    """The log of the chance of these rows if each alarm has a share of its own, any being as likely as another."""
    log_factorial = np.append(0, np.cumsum(np.log(np.arange(1, len(has) + 2))))
    counts = has.sum(axis=0).astype(np.int64)
    return float((log_factorial[counts] + log_factorial[len(has) - counts] - log_factorial[-1]).sum())
