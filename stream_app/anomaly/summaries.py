"""A subsequence as the clusters see it: each channel's level and roughness over two lengths, and its latest rise.

Each is a running sum, so a point costs the same whatever the subsequence's length.
"""

import math

import numpy as np

from stream_app.compiled import Array, kernel, subkernel, widen

FEATURES = 5
LEVELS = 3
_DIVISORS = np.array([1, 4, 16, 1, 4])  # of the subsequence's length
KNEE = 16.0  # spreads from the centre; further out a value counts by its logarithm
_LARGEST = 1e100


@subkernel
def soften(value: float, centre: float, spread: float) -> float:
    """So that no value, however wild, upsets the sums."""
    deviation = (bound(value) - centre) / spread
    if abs(deviation) <= KNEE:
        return deviation
    return math.copysign(KNEE * (1 + math.log(abs(deviation) / KNEE)), deviation)


@subkernel
def bound(value: float) -> float:
    return min(max(value, -_LARGEST), _LARGEST)


def restore(softened: Array, centre: float, spread: float) -> Array:
    """The values before `soften`."""
    size = np.abs(softened)
    return np.asarray(
        centre + spread * np.where(size <= KNEE, softened, np.sign(softened) * KNEE * np.exp(size / KNEE - 1))
    )


@subkernel
def span_of(feature: int, length: int) -> int:
    return max(length // widen(_DIVISORS[feature]), 1)


@subkernel
def slide(ring: Array, head: int, length: int, drift: float, sums: Array, summary: Array) -> None:
    """Take in the newest value, which is at `head`. A negative position counts from the ring's end."""
    for feature in range(FEATURES):
        span = span_of(feature, length)
        if feature < LEVELS:
            sums[feature] += ring[head] - ring[head - span]
            summary[feature] = sums[feature] / span - drift
        else:
            sums[feature] += (ring[head] - ring[head - 1]) ** 2 - (ring[head - span] - ring[head - span - 1]) ** 2
            summary[feature] = math.sqrt(max(sums[feature], 0.0) / span)
    summary[1] = summary[2] - summary[1]  # a step shows in this, even within the range of a slow cycle


@kernel
def summarise(values: Array, centre: float, spread: float, length: int, ring: Array, sums: Array, out: Array) -> None:
    """Fill an emptied ring with a channel's values, and `out` with the summary after each."""
    for head in range(len(values)):
        ring[head] = soften(values[head], centre, spread)
        slide(ring, head, length, 0.0, sums, out[head])
