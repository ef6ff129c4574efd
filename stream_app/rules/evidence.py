"""When a rule says more than a shorter one.

Were the shorter rule's precision the truth, a record as good as the longer rule's would come by luck with a
probability of at most exp(-evidence), where the evidence is the firings times the relative entropy of the
two precisions (Chernoff's bound). A rule is kept when that probability is under the significance.
"""

import math
from typing import NamedTuple

from stream_app.compiled import subkernel


class Bar(NamedTuple):
    """What a rule must reach."""

    support: int
    precision: float
    evidence: float


def default_significance(alarm_types: int) -> float:
    """One in the number of ways to pick an added alarm and a consequent, so that luck explains few rules."""
    return 1 / max(20, alarm_types**2)


@subkernel
def evidence(hits: int, fired: int, shorter: float) -> float:
    """For a rule that is more precise than its best shorter form."""
    precision = hits / fired
    of_misses = (fired - hits) * math.log((1 - precision) / (1 - shorter)) if hits < fired else 0.0
    return hits * math.log(precision / shorter) + of_misses


@subkernel
def clears(bar: Bar, hits: int, fired: int, shorter: float) -> bool:
    """Whether a rule reaches the bar, given the best precision among its shorter forms."""
    if hits < bar.support or hits / fired < bar.precision or hits / fired <= shorter:
        return False
    return evidence(hits, fired, shorter) >= bar.evidence


@subkernel
def may_improve(bar: Bar, hits: int, best: float) -> bool:
    """Whether a longer rule could still clear the bar. At best it keeps every hit and has no miss."""
    return hits >= bar.support and best < 1 and hits * math.log(1 / best) >= bar.evidence


@subkernel
def narrows(bar: Bar, fired: int, fired_shorter: int) -> bool:
    """Whether an added item can be part of any rule: each window that it rules out adds at most 1 of evidence."""
    return fired < fired_shorter and fired_shorter - fired >= bar.evidence
