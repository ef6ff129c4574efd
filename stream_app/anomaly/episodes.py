"""From distances to episodes: a threshold by the false-alarm budget, and hysteresis."""

import math
from typing import NamedTuple

import numpy as np

from stream_app.anomaly.settings import Span
from stream_app.anomaly.state import NAMED, State, dimensions_of
from stream_app.anomaly.summaries import FEATURES
from stream_app.compiled import Array, subkernel

OPENED, PEAK, RECOVERED, ACCEPTED, INTERRUPTED = range(5)
EVENT = np.dtype(
    [
        *((name, "i8") for name in ("row", "source", "kind", "revision", "time", "started", "serial", "peak_time")),
        ("peak", "f8"),
        ("threshold", "f8"),
        ("channels", "i8", NAMED),  # -1 for none
        ("shares", "f8", NAMED),
    ]
)
_FREE_EPISODES = 3  # real faults use up the budget too, and a few must not dull the scorer
_RAISE = 1.15  # the threshold's factor for each episode beyond those
_LASTING = 2  # subsequences; a spike leaves the scores after one
_TAIL = 1.4  # how much further out than a normal distribution's its rare values lie, on simulated noise
_MARGIN = 1.4  # over a distance that keeps coming in normal running
_DOUBT = 20  # learnt subsequences; while there are few, the threshold is higher
_CHANCES_A_SUBSEQUENCE = 8  # its shortest features are new so often


class Events(NamedTuple):
    records: Array  # EVENT
    filled: Array

    @classmethod
    def of(cls, readings: int) -> "Events":
        """A reading brings at most two."""
        return cls(np.empty(2 * readings, EVENT), np.zeros(1, np.int64))

    def written(self) -> Array:
        return self.records[: self.filled[0]]


@subkernel
def share_of(span: Span, status: Array) -> float:
    """How much of a span one reading is."""
    return max(float(status["interval"] / span.time), 1 / span.readings)


@subkernel
def _raised_by(debt: float) -> float:
    return float(_RAISE ** max(debt - _FREE_EPISODES, 0.0))


@subkernel
def set_levels(status: Array, budget: Span) -> None:
    """A distance to the power 2/3 is near normal (Wilson and Hilferty); `debt` makes up for heavier tails."""
    chance = min(share_of(budget, status) * status["length"] / _CHANCES_A_SUBSEQUENCE, 0.01)
    deviations = _TAIL * math.sqrt(-2 * math.log(chance)) * (1 + _DOUBT / status["learnt"])
    deviation = math.sqrt(status["variance"])
    raised = _raised_by(float(status["debt"]))
    usual = _MARGIN * status["credit"]
    status["threshold"] = max((status["typical"] + deviations * deviation) ** 1.5, usual) * raised
    status["release"] = max((status["typical"] + deviations * deviation / 2) ** 1.5, usual * 0.9) * raised
    # Spikes that keep coming must not hide a fault that stays.
    status["relief"] = _raised_by(float(status["lasting_debt"])) / raised


@subkernel
def track(state: State, source: int, row: int, score: float, nearest: int, events: Events) -> None:
    status = state.sources[source]
    _follow_duration(status, score)
    threshold, release = _in_force(status) * status["threshold"], _in_force(status) * status["release"]
    status["subsided"] = status["revision"] > 0 and score < min(status["peak"] / 4, 2 * threshold)
    if not status["revision"]:
        if score > threshold:
            status["started"], status["calm"], status["announced"] = status["clock"], 0, score
            status["debt"], status["serial"] = status["debt"] + 1, status["readings"]
            _note_peak(state, source, score, nearest)
            announce(state, source, row, OPENED, events)
        return
    if score > status["peak"]:
        _note_peak(state, source, score, nearest)
    status["calm"] = status["calm"] + 1 if score < release else 0
    if status["calm"] > 4 * status["stride"]:
        announce(state, source, row, RECOVERED, events)
    elif status["peak"] > 1.5 * status["announced"] and score < 0.9 * status["peak"]:
        status["announced"] = status["peak"]
        announce(state, source, row, PEAK, events)


@subkernel
def _follow_duration(status: Array, score: float) -> None:
    if score > status["relief"] * status["threshold"]:
        status["over"] += 1
        if status["over"] > _LASTING * status["length"] and not status["lasting"]:
            status["lasting"], status["lasting_debt"] = 1, status["lasting_debt"] + 1
    elif score < status["relief"] * status["release"]:
        status["over"] = 0


@subkernel
def _in_force(status: Array) -> float:
    """The share of the threshold and the release that holds now."""
    return float(status["relief"]) if status["lasting"] else 1.0


@subkernel
def culprit(state: State, source: int, below: float) -> int:
    """The channel most to blame for the open episode, of those with a lower share than given; or -1."""
    status, found, most = state.sources[source], -1, 0.0
    for place in range(status["first"], status["first"] + status["channels"]):
        if most < state.channels[place]["blame"] < below:
            found, most = place, state.channels[place]["blame"]
    return found


@subkernel
def announce(state: State, source: int, row: int, kind: int, events: Events) -> None:
    status, event, below = state.sources[source], events.records[events.filled[0]], math.inf
    events.filled[0] += 1
    event["row"], event["source"], event["kind"], event["revision"] = row, source, kind, status["revision"] + 1
    event["time"], event["started"], event["peak_time"] = status["clock"], status["started"], status["peak_time"]
    event["serial"], event["peak"] = status["serial"], status["peak"]
    event["threshold"] = _in_force(status) * status["threshold"]
    for rank in range(NAMED):
        place = culprit(state, source, below)
        below = state.channels[place]["blame"] if place >= 0 else 0.0
        event["channels"][rank], event["shares"][rank] = state.channels[place]["name"] if place >= 0 else -1, below
    status["revision"] += 1
    if kind > PEAK:
        status["revision"] = status["lasting"] = status["over"] = 0


@subkernel
def _note_peak(state: State, source: int, score: float, nearest: int) -> None:
    status, total = state.sources[source], 1e-300
    status["peak"], status["peak_time"] = score, status["clock"]
    channels = state.channels[status["first"] : status["first"] + status["channels"]]
    summary, emphasis = dimensions_of(state.summary, status), dimensions_of(state.emphasis, status)
    centres = dimensions_of(state.centres, status)
    for position in range(len(channels)):
        square = 0.0
        for dimension in range(position * FEATURES, (position + 1) * FEATURES):
            square += emphasis[dimension] * (summary[dimension] - centres[dimension, nearest]) ** 2
        channels[position]["blame"] = square * (1 - 1e-12 * position)  # no two are equal, so they can be ranked
        total += square
    for position in range(len(channels)):
        channels[position]["blame"] /= total
