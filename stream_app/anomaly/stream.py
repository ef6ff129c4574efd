"""The scorer's inner loop: one reading after the other, so that no batch boundary can show."""

import math
from typing import NamedTuple

import numpy as np

from stream_app.anomaly.episodes import ACCEPTED, INTERRUPTED, Events, announce, culprit, set_levels, share_of, track
from stream_app.anomaly.normal import Work, distance, emphasise, follow_drift, learn_late
from stream_app.anomaly.settings import Span
from stream_app.anomaly.state import QUEUE, State, dimensions_of
from stream_app.anomaly.summaries import FEATURES, bound, slide, soften
from stream_app.compiled import Array, kernel, subkernel, widen

_GAP = 20  # times the usual interval, or its jitter
_HOLE = 3  # readings in a row without a channel that is seldom missing
_CREDIT_KEPT = 0.999  # in a stride
_SLOWING = 1.05
_UNREST = 2.0  # standard deviations of the smoothed distance, beyond which nothing is learnt


class Limits(NamedTuple):
    warmup: int
    acceptance: Span
    budget: Span


class Rows(NamedTuple):
    """Readings in the scorer's numbering. `position` is a channel's among its source's, or -1."""

    time: Array
    source: Array
    starts: Array
    position: Array
    value: Array


class Results(NamedTuple):
    """By reading."""

    score: Array  # of the subsequence that ends there; NaN if there is none
    length: Array
    culprit: Array  # while an episode is open and has not subsided, the name of the channel most to blame; else -1

    @classmethod
    def of(cls, count: int) -> "Results":
        return cls(np.empty(count), np.empty(count, np.int32), np.empty(count, np.int32))


@kernel
def process(rows: Rows, start: int, state: State, limits: Limits, work: Work, results: Results, events: Events) -> int:
    """Take readings from `start` on. Gives the row after which its source must be calibrated, or the number of rows."""
    for row in range(start, len(rows.time)):
        source = widen(rows.source[row])
        results.score[row], results.length[row], results.culprit[row] = math.nan, 0, -1
        if source < 0:
            continue
        status = state.sources[source]
        results.length[row] = status["length"]
        is_new, is_ripe = take_values(rows, row, state, source, limits)
        if is_new and status["length"]:
            score, nearest = distance(state, source, dimensions_of(state.summary, status), work.clusters)
            if status["readings"] > limits.warmup:
                results.score[row] = score
                track(state, source, row, score, nearest, events)
            is_ripe |= _adapt(state, source, score, limits, work)
            if status["strain"] >= 1 and status["revision"]:
                announce(state, source, row, ACCEPTED, events)
        if status["revision"] and not status["subsided"]:
            place = culprit(state, source, math.inf)
            results.culprit[row] = state.channels[max(place, status["first"])]["name"]
        if is_ripe and not status["revision"]:
            return row
    return len(rows.time)


@subkernel
def take_values(rows: Rows, row: int, state: State, source: int, limits: Limits) -> tuple[bool, bool]:
    """Whether the reading had a value, and whether a channel has now shown enough to be calibrated."""
    status, is_new, is_ripe = state.sources[source], False, False
    enough, has_hole = min(limits.warmup, state.rings.shape[1]), False
    is_gap = 0 < (_HOLE + 0.5) * status["interval"] + _GAP * status["jitter"] < rows.time[row] - status["clock"]
    for cell in range(rows.starts[row], rows.starts[row + 1]):
        if rows.position[cell] < 0:
            continue
        place, is_new = status["first"] + rows.position[cell], True
        channel, ring = state.channels[place], state.rings[place]
        if not channel["count"]:
            channel["since"] = status["readings"]
        elif _follow_spacing(channel, status) or is_gap:
            # In an episode the scores go on as they are, or a hole would close it.
            channel["unbroken"], has_hole = channel["unbroken"] if status["revision"] else 0, True
        channel["unbroken"] += 1
        channel["head"] = channel["head"] + 1 if channel["head"] + 1 < len(ring) else 0
        channel["count"], channel["heard"] = min(channel["count"] + 1, len(ring)), status["readings"] + 1
        if channel["spread"]:
            ring[channel["head"]] = soften(rows.value[cell], channel["centre"], channel["spread"])
            first = place * FEATURES
            slide(ring, channel["head"], status["length"], channel["drift"], state.sums[first:], state.summary[first:])
        else:
            ring[channel["head"]] = bound(rows.value[cell])
            is_ripe |= 4 * channel["count"] >= 3 * enough and status["readings"] + 1 >= enough
    if is_new:
        _advance(status, rows.time[row])
    if has_hole and status["length"]:
        emphasise(state, source)
    return is_new, is_ripe


@subkernel
def _follow_spacing(channel: Array, status: Array) -> bool:
    """Gives whether the channel's value comes after a hole."""
    missed = max(status["readings"] - channel["heard"], 0)
    is_hole = missed >= _HOLE + int(10 * (channel["spacing"] - 1))
    if not is_hole:
        channel["spacing"] += (missed + 1 - channel["spacing"]) / 1000 * (channel["spread"] > 0)
    elif channel["spread"] and channel["unbroken"] <= status["length"]:
        # Hole upon hole is a sensor that now reports less often. It would else never count again.
        channel["spacing"] *= _SLOWING
    return bool(is_hole)


@subkernel
def _advance(status: Array, time: int) -> None:
    """A gap counts as a few intervals only."""
    if status["readings"]:
        elapsed = float(max(time - status["clock"], 0))
        elapsed = min(elapsed, _GAP * status["interval"]) if status["interval"] and status["readings"] > 8 else elapsed
        rate = 1 / min(widen(status["readings"]), 1000)
        status["interval"] += rate * (elapsed - status["interval"])
        status["jitter"] += rate * (abs(elapsed - status["interval"]) - status["jitter"])
    status["clock"] = max(status["clock"], time) if status["readings"] else time
    status["readings"] += 1


@subkernel
def _adapt(state: State, source: int, score: float, limits: Limits, work: Work) -> bool:
    """Learn unless something is amiss. Gives whether the source has moved so far that it must be calibrated anew."""
    status = state.sources[source]
    status["unrest"] += (min(score, 2 * status["threshold"]) - status["unrest"]) / (3 * status["stride"])
    if not status["revision"]:
        status["credit"] = max(status["credit"], min(score, status["recurring"]))
    if status["readings"] % status["stride"]:
        return False
    status["credit"] *= _CREDIT_KEPT
    repaid = status["stride"] * share_of(limits.budget, status)
    status["debt"], status["lasting_debt"] = (
        max(status["debt"] - repaid, 0.0),
        max(status["lasting_debt"] - repaid, 0.0),
    )
    calm = (status["typical"] + _UNREST * math.sqrt(status["variance"])) ** 1.5
    step = min(status["stride"] * share_of(limits.acceptance, status), 1 / (2 * QUEUE))
    is_broken = emphasise(state, source)
    is_far = follow_drift(state, source)
    if status["readings"] > limits.warmup and (status["revision"] or status["unrest"] > calm):
        status["queued"], status["strain"] = 0, status["strain"] + step
        return bool(status["strain"] >= 1)
    if not is_broken:
        status["strain"] = max(status["strain"] - step / 4, 0.0)
        learn_late(state, source, score, work)
    set_levels(status, limits.budget)
    return is_far and not is_broken


@kernel
def settle_levels(state: State, source: int, limits: Limits) -> None:
    set_levels(state.sources[source], limits.budget)


@kernel
def interrupt(state: State, source: int, events: Events) -> None:
    if state.sources[source]["revision"]:
        announce(state, source, 0, INTERRUPTED, events)
