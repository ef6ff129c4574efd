"""What the scorer remembers, as arrays by source, by channel and by dimension."""

from typing import NamedTuple

import numpy as np

from stream_app.anomaly.dbstream import CLOCK, Clusters
from stream_app.anomaly.summaries import FEATURES
from stream_app.compiled import Array, inlined

MAX_CLUSTERS = 32
STRIDES = 16  # in a subsequence
QUEUE = 3 * STRIDES // 2  # summaries that wait to be learnt
GONE_AFTER = 100  # usual spacings without a value
NAMED = 3  # channels in an episode's message

SOURCE = np.dtype(
    [
        ("first", "i8"),  # its channels lie together
        ("channels", "i8"),
        ("readings", "i8"),
        ("clock", "i8"),
        ("interval", "f8"),  # the usual time between its readings
        ("jitter", "f8"),  # by how much that usually varies
        ("length", "i8"),  # of a subsequence; 0 until the first calibration
        ("stride", "i8"),  # readings from one learnt subsequence to the next
        ("queued", "i8"),
        ("learnt", "i8"),
        ("typical", "f8"),  # the mean and variance of normal subsequences' distances, by their power 2/3
        ("variance", "f8"),
        ("recurring", "f8"),  # a distance that its calibration reached twice, as the edges of a square wave do
        ("credit", "f8"),  # how much of that is still normal: it fades unless it keeps coming
        ("threshold", "f8"),
        ("release", "f8"),
        ("relief", "f8"),  # the share of those two that holds for what lasts
        ("unrest", "f8"),  # the distance, smoothed
        ("strain", "f8"),  # how far it has come to accepting a new normal, which is at 1
        ("debt", "f8"),  # episodes beyond the budget
        ("lasting_debt", "f8"),  # the same, of lasting ones alone
        ("over", "i8"),  # readings over the threshold for what lasts, since it was last calm
        ("lasting", "i8"),  # whether its open episode is such a one
        ("revision", "i8"),  # of its open episode; 0 if there is none
        ("started", "i8"),
        ("serial", "i8"),  # the reading that opened it, since times may repeat
        ("calm", "i8"),
        ("subsided", "i8"),  # whether its score is far under its peak, and not far over the threshold
        ("peak", "f8"),
        ("peak_time", "i8"),
        ("announced", "f8"),
    ]
)
CHANNEL = np.dtype(
    [
        ("name", "i8"),
        ("count", "i8"),  # values in its ring
        ("head", "i8"),
        ("heard", "i8"),  # at which of the source's readings, last
        ("since", "i8"),  # the readings before its first
        ("spacing", "f8"),  # the usual readings from one value to the next
        ("unbroken", "i8"),  # values since its last hole
        ("centre", "f8"),
        ("spread", "f8"),  # 0 until it is calibrated; its ring has raw values until then
        ("drift", "f8"),  # how far its normal level has wandered, in spreads
        ("heading", "f8"),  # 1 or -1 while its normal level is catching up, else 0
        ("blame", "f8"),  # its share in the open episode's peak
    ]
)


class State(NamedTuple):
    """A channel has FEATURES dimensions."""

    sources: Array  # SOURCE
    clocks: Array
    weights: Array
    shared: Array
    rarities: Array  # by source and cluster: what is added to a distance from it
    channels: Array  # CHANNEL
    rings: Array
    sums: Array  # by dimension, as are all that follow
    summary: Array
    means: Array
    variances: Array
    emphasis: Array
    centres: Array
    queue: Array

    @classmethod
    def empty(cls, sources: int, channels: int, ring: int) -> "State":
        clusters, dimensions = (sources, MAX_CLUSTERS), channels * FEATURES
        return cls(
            np.zeros(sources, SOURCE),
            np.zeros(sources, CLOCK),
            np.zeros(clusters),
            np.zeros((*clusters, MAX_CLUSTERS)),
            np.zeros(clusters),
            np.zeros(channels, CHANNEL),
            np.zeros((channels, ring)),
            sums=np.zeros(dimensions),
            summary=np.zeros(dimensions),
            means=np.zeros(dimensions),
            variances=np.zeros(dimensions),
            emphasis=np.zeros(dimensions),
            centres=np.zeros((dimensions, MAX_CLUSTERS)),
            queue=np.zeros((dimensions, QUEUE)),
        )

    def restart(self, source: int) -> None:
        """Forget all of a source but which channels it has."""
        first, count = (int(self.sources[source][name]) for name in ("first", "channels"))
        channels = self.channels[first : first + count]
        names = channels["name"].copy()
        self.sources[source], channels[:] = 0, 0
        self.sources[source]["first"], self.sources[source]["channels"], channels["name"] = first, count, names


def copy_state(arrays: list[Array], target: State, sources: tuple[Array, Array], channels: tuple[Array, Array]) -> None:
    """Each pair has the places in a state's arrays, and those in the target.

    The list is emptied on the way, so that a state which is no longer needed is not held twice.
    """
    dimensions = tuple((places[:, None] * FEATURES + np.arange(FEATURES)).ravel() for places in channels)
    places = [sources] * State._fields.index("channels") + [channels] * 2
    for position, copy in enumerate(target):
        array, (here, there) = arrays.pop(0), places[position] if position < len(places) else dimensions
        for start in range(0, len(here), 4096):
            copy[there[start : start + 4096]] = array[here[start : start + 4096]]


@inlined
def dimensions_of(array: Array, status: Array) -> Array:
    return array[status["first"] * FEATURES : (status["first"] + status["channels"]) * FEATURES]


@inlined
def clusters_of(state: State, source: int) -> Clusters:
    status = state.sources[source]
    centres, emphasis = dimensions_of(state.centres, status), dimensions_of(state.emphasis, status)
    return Clusters(state.clocks[source], centres, emphasis, state.weights[source], state.shared[source])
