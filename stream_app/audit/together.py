"""Alarms that always come together: closed sets over each console's ten-minute periods.

Mining all alarms at once would drown in what a busy console has together by chance. So min-hashes first find the
families of alarms that come in nearly the same periods, and each family is mined alone.
"""

from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from stream_app.audit.consoles import Consoles
from stream_app.audit.episodes import PERIOD, changes
from stream_app.audit.findings import Companions
from stream_app.audit.nuisances import Tags
from stream_app.compiled import Array
from stream_app.itemsets.mining import TooManySets, closed_sets

MIN_PERIODS = 10
ALWAYS = 0.9
MAX_SETS = 100
_TOO_COMMON = 1 / 3  # of all periods: such an alarm is there whatever else comes
_MAX_FAMILIES = 500
_HASHES = 24
_BAND = 2
_SETS_A_FAMILY = 20_000


class Together(NamedTuple):
    subjects: list[int]
    periods: Array  # those with all of them, as `period_of` numbers them
    share: float

    def figures(self, tags: Tags) -> Companions:
        return Companions([tags.named(subject) for subject in self.subjects], len(self.periods), self.share)

    def saving(self) -> int:
        return (len(self.subjects) - 1) * len(self.periods)


def period_of(tags: Tags, rows: slice) -> Array:
    """One number for a console and a period."""
    return np.asarray((tags.console[rows].astype(np.int64) << 32) + tags.time[rows] // PERIOD)


def find_together(tags: Tags, consoles: Consoles) -> list[Together]:
    """Sets that share no alarm, those that would save the most first."""
    period = period_of(tags, slice(None))
    is_new = changes(tags.subject, period)
    subject, period = tags.subject[is_new], period[is_new]
    counts = np.bincount(subject)
    on_record = consoles.length.sum() if consoles.kind == "source" else consoles.length.max()
    wanted = (counts >= MIN_PERIODS) & (counts <= _TOO_COMMON * on_record / PERIOD)
    subjects, period, counts = np.flatnonzero(wanted), period[wanted[subject]], counts[wanted]
    starts = np.cumsum(counts) - counts
    families = sorted(
        _families(_signatures(period, starts)), key=lambda family: counts[family].max() - counts[family].sum()
    )
    found = [
        together
        for family in families[:_MAX_FAMILIES]
        for together in _mine(subjects[family], [period[starts[n] : starts[n] + counts[n]] for n in family])
    ]
    return sorted(found, key=lambda together: -together.saving())[:MAX_SETS]


def _signatures(period: Array, starts: Array) -> Array:
    """Two alarms agree in a row as often as a period with either has both."""
    stirred = period.view(np.uint64)
    for _ in range(2):
        stirred = (stirred ^ (stirred >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    codes = (stirred >> np.uint64(32)).astype(np.uint32)
    factors = [np.uint32(pow(0x9E3779B1, power, 1 << 32)) for power in range(_HASHES)]
    return np.stack([np.minimum.reduceat(codes * factor, starts) for factor in factors])


def _families(signatures: Array) -> list[list[int]]:
    """Alarms are linked if they agree in one band of rows, and in half of all."""
    links: set[tuple[int, int]] = set()
    for high, low in signatures.reshape(_HASHES // _BAND, _BAND, signatures.shape[1]):
        keys = high.astype(np.int64) << 32 | low
        order = np.argsort(keys, kind="stable")
        later = np.flatnonzero(~changes(keys[order]))
        one, other = order[later - 1], order[later]
        alike = (signatures[:, one] == signatures[:, other]).mean(axis=0) >= 0.5
        links.update(zip(one[alike].tolist(), other[alike].tolist(), strict=True))
    parents: dict[int, int] = {}

    def root(member: int) -> int:
        while parents.setdefault(member, member) != member:
            parents[member] = parents[parents[member]]
            member = parents[member]
        return member

    for first, second in links:
        parents[root(second)] = root(first)
    families = defaultdict(list)
    for member in sorted(parents):
        families[root(member)].append(member)
    return list(families.values())


def _mine(subjects: Array, periods: list[Array]) -> list[Together]:
    counts, period = np.array([len(own) for own in periods]), np.concatenate(periods)
    order = np.argsort(period, kind="stable")
    starts = np.append(np.flatnonzero(changes(period[order])), len(period))
    items = np.repeat(np.arange(len(periods)), counts)[order]
    least = max(MIN_PERIODS, int(ALWAYS * counts.min()))
    while True:
        with suppress(TooManySets):
            sets = closed_sets(starts, items, least, _SETS_A_FAMILY)
            break
        least += (counts.max() - least) // 4 + 1
    found, taken = [], np.zeros(len(periods), bool)
    for number in np.argsort((1 - np.diff(sets.starts)) * sets.counts, kind="stable").tolist():
        members = sets.items[sets.starts[number] : sets.starts[number + 1]]
        if len(members) < 2:
            break
        share = float(sets.counts[number] / counts[members].max())
        if share >= ALWAYS and not taken[members].any():
            taken[members] = True
            candidates, times = np.unique(np.concatenate([periods[n] for n in members]), return_counts=True)
            found.append(Together(subjects[members].tolist(), candidates[times == len(members)], share))
    return found
