"""Scales, subsequence length, radius and first clusters of a source, from the values in its rings."""

import numpy as np

from stream_app.anomaly.dbstream import Scratch
from stream_app.anomaly.normal import LEAST_SCATTER, LEAST_VARIANCE, absorb_all, measure_all
from stream_app.anomaly.state import GONE_AFTER, STRIDES, State
from stream_app.anomaly.summaries import FEATURES, restore, summarise
from stream_app.compiled import Array

MAX_LENGTH = 128
SUBSEQUENCES = 6  # that fit the warm-up end to end
MAX_RING = SUBSEQUENCES * MAX_LENGTH
_LEAST_RADIUS = 0.5


def calibrate(state: State, source: int, enough: int, scratch: Scratch) -> None:
    """Channels with under half of `enough` values, and those that have gone, wait for a later calibration."""
    status = state.sources[source]
    places = range(status["first"], status["first"] + status["channels"])
    recent = {place: _recent_values(state, place, status["readings"]) for place in places}
    series = {place: values for place, values in recent.items() if 2 * len(values) >= enough}
    if not series:
        status["length"] = 0
        return
    count = min(map(len, series.values()))
    length = _choose_length(np.array([values[-count:] for values in series.values()]))
    summaries = np.zeros((count, len(places) * FEATURES))
    for place, values in series.items():
        first = (place - places.start) * FEATURES
        summaries[:, first : first + FEATURES] = _calibrate_channel(state, place, values, length, status)[-count:]

    step = max(length // STRIDES, 1)
    points, dimensions = summaries[length::step].copy(), slice(places.start * FEATURES, places.stop * FEATURES)
    state.means[dimensions], state.variances[dimensions] = points.mean(axis=0), points.var(axis=0)
    state.summary[dimensions] = summaries[-1]
    scales = np.sqrt(len(series) * (state.variances[dimensions] + LEAST_VARIANCE))
    # Channels yet to be heard depend on the batch, and even zeros would change how sums are rounded.
    in_use = np.repeat([place in series for place in places], FEATURES)
    distances = _distances_to_others((points / scales)[:, in_use], length // step)
    radius = max(float(np.median(distances)), _LEAST_RADIUS)
    state.clocks[source] = (0, 0, 1.0, radius)
    absorb_all(state, source, points, scratch)
    measure_all(state, source, summaries[length:], scratch, scores := np.empty(count - length))
    status["recurring"] = status["credit"] = _reached_twice(scores, length)

    # Until its first calibration a source's rings hold all its values, which shows how many readings bring one.
    readings_a_value = status["readings"] / max(map(len, series.values()))
    status["stride"] = status["stride"] or max(round(step * readings_a_value), 1)
    status["length"], status["queued"], status["learnt"], status["strain"] = length, 0, len(points), 0
    usual = (np.maximum(distances, _LEAST_RADIUS) / radius) ** (2 / 3)
    status["typical"], status["variance"], status["unrest"] = usual.mean(), usual.var() + LEAST_SCATTER, 0


def _recent_values(state: State, place: int, readings: int) -> Array:
    """Raw, the oldest first. Leaves the channel uncalibrated."""
    channel, ring = state.channels[place], state.rings[place]
    if channel["spread"]:
        ring[:] = restore(ring, channel["centre"], channel["spread"])
        channel["count"] *= readings - channel["heard"] <= GONE_AFTER * channel["spacing"]
        channel["spread"] = 0
    return np.asarray(ring[np.arange(channel["head"] + 1 - channel["count"], channel["head"] + 1)])


def _calibrate_channel(state: State, place: int, values: Array, length: int, status: Array) -> Array:
    channel, sums = state.channels[place], state.sums[place * FEATURES :][:FEATURES]
    centre = float(np.sort(values)[len(values) // 2])
    deviations = np.sort(np.abs(values - centre))
    # The wildest hundredth may be a historian's marks, such as -9999. A constant changes by its thousandths.
    spread = deviations[: len(values) * 99 // 100].mean() or deviations.mean() or abs(centre) / 1000 or 1.0
    channel["centre"], channel["spread"] = centre, max(spread, abs(centre) * 1e-9, 1e-100)
    channel["spacing"] = channel["spacing"] or (status["readings"] - channel["since"]) / len(values)
    channel["unbroken"] = len(values)
    channel["head"], channel["drift"], state.rings[place], sums[:] = len(values) - 1, 0, 0, 0
    summaries = np.empty((len(values), FEATURES))
    summarise(values, centre, float(channel["spread"]), length, state.rings[place], sums, summaries)
    return summaries


def _choose_length(series: Array) -> int:
    """As long as can be learnt from so many values, and a whole number of periods if some channel has one."""
    longest = min(MAX_LENGTH, max(series.shape[1] // SUBSEQUENCES, 4))
    signs = np.sign(series - series.mean(axis=1, keepdims=True))
    echoes = np.fft.irfft(np.abs(np.fft.rfft(signs, 2 * series.shape[1])) ** 2)[:, : longest + 1] / series.shape[1]
    # A period's echo comes after a lag at which the channel opposes itself.
    echoes[np.minimum.accumulate(echoes, axis=1) > -0.2] = 0
    period = int(echoes.max(axis=0).argmax())
    return longest // period * period if echoes.max() > 0.5 else longest


def _reached_twice(scores: Array, length: int) -> float:
    """The highest score of two subsequences that have no value in common."""
    return float(np.minimum(np.maximum.accumulate(scores)[: -length - 1], scores[length + 1 :]).max(initial=0))


def _distances_to_others(points: Array, overlap: int) -> Array:
    """From each subsequence to the nearest that does not overlap it."""
    points = points - points.mean(axis=0)
    norms, places = (points**2).sum(axis=1), np.arange(len(points))
    squares = norms[:, None] + norms - 2 * np.einsum("ik,jk->ij", points, points)
    squares[np.abs(places[:, None] - places) < min(overlap, len(points) // 2)] = np.inf
    return np.asarray(np.sqrt(np.maximum(squares.min(axis=1), 0)))
