"""Which alarm leads to which, from the alarms' own times rather than from windows.

Each alarm is explained as either background, at its source's own rate, or the offspring of an earlier alarm of
that source (a Hawkes process, fitted by expectation maximisation). As all causes compete for each alarm, one that
merely shares a cause with another gets little credit for it.
"""

import math
from dataclasses import dataclass

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.records.batch import AlarmBatch
from stream_app.records.durations import SECOND

_MAX_ALARMS = 200_000
_LOOK_BACK = 20  # alarms
_DELAYS = (1, 4, 15, 60, 240, 900, 3600, 14_400, 86_400)  # seconds; the likeliest mean delay is taken
_ROUNDS = 30


class Edge(msgspec.Struct):
    cause: str
    effect: str
    offspring: float  # effects that one cause brings, on average
    share: float  # of the effect's occurrences
    delay_seconds: float


@dataclass(frozen=True)
class _Fit:
    likelihood: float
    links: Array  # cause * types + effect
    credit: Array
    gain: Array  # what the log-likelihood would lose without the link
    delay: Array


def find_edges(log: AlarmBatch) -> list[Edge]:
    """The links that pay for their parameter by Schwarz's criterion, each in its stronger direction."""
    log = log.take(slice(-_MAX_ALARMS, None))
    log = log.take(np.unique(np.column_stack([log.source, log.time, log.alarm]), axis=0, return_index=True)[1])
    types, counts = len(log.alarm_names), np.bincount(log.alarm)
    fit = max((_fit(log, delay * SECOND) for delay in _DELAYS), key=lambda fit: fit.likelihood)
    credit = dict(zip(fit.links.tolist(), fit.credit.tolist(), strict=True))
    edges = []
    for link in np.flatnonzero(fit.gain > math.log(len(log)) / 2):
        cause, effect = divmod(int(fit.links[link]), types)
        if fit.credit[link] > credit.get(effect * types + cause, 0):
            figures = fit.credit[link] / counts[cause], fit.credit[link] / counts[effect], fit.delay[link] / SECOND
            edges.append(Edge(log.alarm_names[cause], log.alarm_names[effect], *np.round(figures, 4).tolist()))
    return sorted(edges, key=lambda edge: -edge.share)


def _fit(log: AlarmBatch, delay: int) -> _Fit:
    """`log` is in order of source, then time."""
    types, span = len(log.alarm_names), max(int(np.ptp(log.time)), 1)
    parents, children = _pairs(log, 8 * delay)
    gaps = log.time[children] - log.time[parents]
    links, link = np.unique(log.alarm[parents].astype(np.int64) * types + log.alarm[children], return_inverse=True)
    # One entry for each alarm and type of cause.
    entries, entry = np.unique(children * len(links) + link, return_inverse=True)
    density = np.exp(-gaps / delay) / delay
    pull, lag = np.bincount(entry, density), np.bincount(entry, density * gaps)
    child, link = np.divmod(entries, max(len(links), 1))
    series = np.unique(log.source.astype(np.int64) * types + log.alarm, return_inverse=True)[1]
    causes = np.bincount(log.alarm)[links // types]

    background, offspring = np.bincount(series) / span / 2, np.full(len(links), 0.1)
    for _ in range(_ROUNDS):
        rate = background[series] + np.bincount(child, offspring[link] * pull, len(log))
        blame = offspring[link] * pull / rate[child]
        background, offspring = (
            np.bincount(series, background[series] / rate) / span,
            np.bincount(link, blame, len(links)) / causes,
        )
    credit = offspring * causes
    mean_gap = np.bincount(link, blame * lag / pull, len(links)) / np.maximum(credit, 1e-12)
    gain = np.bincount(link, -np.log1p(-np.minimum(blame, 1 - 1e-9)), len(links)) - credit
    return _Fit(float(np.log(rate).sum()), links, credit, gain, mean_gap)


def _pairs(log: AlarmBatch, reach: int) -> tuple[Array, Array]:
    """Rows of an alarm and a later one of its source. Equal times show no order."""
    parents, children = [], []
    for back in range(1, _LOOK_BACK + 1):
        gaps = log.time[back:] - log.time[:-back]
        rows = np.flatnonzero((log.source[back:] == log.source[:-back]) & (gaps > 0) & (gaps <= reach))
        parents.append(rows)
        children.append(rows + back)
    return np.concatenate(parents), np.concatenate(children)
