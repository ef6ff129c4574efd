"""Five ways to cut a column of numbers into bins. A value on an edge belongs to the bin below it."""

import math
from collections.abc import Callable, Iterable
from typing import Literal, TypeAlias

import numpy as np

from stream_app.compiled import Array

Method: TypeAlias = Literal["width", "frequency", "modes", "k-means", "mean-shift"]
_Cutter: TypeAlias = Callable[[int], Array]

_SUMMARY_POINTS = 512  # clustering sees so many quantiles, so its cost does not grow with the column
_SEEDS = 12
_DENSITY_CELLS = 256
_LEAST_DIP = 0.1  # of the lower of its two peaks: a shallower valley is noise


def cut_points(values: Array, bins: int, method: Method) -> Array:
    """The sorted inner edges of at most `bins` bins, none empty. What is not finite is ignored.

    Each edge is the roundest number that parts the values in the same way.

    >>> cut_points(np.array([1.2, 1.9, 2.3, 7.7, 8.1, np.nan]), 2, "k-means")
    array([5.])
    """
    return cut_points_for_each(values, [bins], method)[0]


def cut_points_for_each(values: Array, bin_counts: Iterable[int], method: Method) -> list[Array]:
    """`cut_points` for several numbers of bins, which share the work that does not depend on them."""
    ordered = np.sort(values[np.isfinite(values)]).astype(np.float64)
    if not len(ordered) or ordered[0] == ordered[-1]:
        return [np.empty(0) for _ in bin_counts]
    scale = np.abs(ordered[[0, -1]]).max()  # so that no square overflows or vanishes
    cut = _CUTTERS[method](ordered / scale)
    return [_tidy(cut(bins), ordered, scale) if bins > 1 else np.empty(0) for bins in bin_counts]


def bins_of(values: Array, edges: Array) -> Array:
    """How many edges each value is above. NaN has a bin of its own, after the highest."""
    return np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))


def _equal_width(ordered: Array) -> _Cutter:
    return lambda bins: np.linspace(ordered[0], ordered[-1], bins + 1)[1:-1]


def _equal_frequency(ordered: Array) -> _Cutter:
    steps = np.flatnonzero(np.diff(ordered)) + 1  # equal values cannot be parted

    def cut(bins: int) -> Array:
        wanted = np.arange(1, bins) * len(ordered) / bins
        return ordered[steps[np.searchsorted((steps[:-1] + steps[1:]) / 2, wanted)] - 1]

    return cut


def _between_modes(ordered: Array) -> _Cutter:
    """At the deepest valleys of a kernel density estimate."""
    from scipy.ndimage import gaussian_filter1d
    from scipy.signal import find_peaks

    low, high = np.quantile(ordered, [0.001, 0.999], method="nearest")
    if high - low < 1e-9:
        return lambda bins: np.empty(0)
    counts, edges = np.histogram(ordered, _DENSITY_CELLS, (low, high))
    cells = _spread(ordered) * len(ordered) ** -0.2 / (edges[1] - edges[0])
    density = gaussian_filter1d(counts.astype(np.float64), np.clip(cells, 1, _DENSITY_CELLS), mode="constant")
    valleys, found = find_peaks(-density, prominence=0.02 * density.max())
    depths = found["prominences"]
    deepest_first = np.argsort(-depths, kind="stable")
    kept = deepest_first[(depths > _LEAST_DIP * (depths + density[valleys]))[deepest_first]]
    return lambda bins: (edges[:-1] + edges[1:])[valleys[kept[: bins - 1]]] / 2


def _k_means(ordered: Array) -> _Cutter:
    from sklearn.cluster import k_means

    summary = _summary(ordered)
    # Points that the library's arithmetic cannot tell apart are one.
    _, firsts, weights = np.unique((summary / np.ptp(summary)).round(6), return_index=True, return_counts=True)
    points = summary[firsts]

    def cut(bins: int) -> Array:
        if len(points) <= bins:
            return _midpoints(points)
        return _midpoints(k_means(points[:, None], bins, sample_weight=weights, n_init=1, random_state=0)[0])

    return cut


def _mean_shift(ordered: Array) -> _Cutter:
    """Between the centres that draw most values."""
    from sklearn.cluster import MeanShift

    points = _summary(ordered)[:, None]
    seeds = np.unique(np.quantile(points, np.linspace(0.02, 0.98, _SEEDS), method="nearest"))[:, None]
    centres = MeanShift(bandwidth=_spread(ordered) / 2, seeds=seeds, max_iter=30).fit(points).cluster_centers_
    return lambda bins: _midpoints(centres[:bins])


_CUTTERS: dict[Method, Callable[[Array], _Cutter]] = {
    "frequency": _equal_frequency,
    "width": _equal_width,
    "modes": _between_modes,
    "k-means": _k_means,
    "mean-shift": _mean_shift,
}
METHODS = tuple(_CUTTERS)


def _summary(ordered: Array) -> Array:
    return ordered[np.linspace(0, len(ordered) - 1, min(len(ordered), _SUMMARY_POINTS)).round().astype(np.int64)]


def _spread(ordered: Array) -> float:
    """The standard deviation, or what the quartiles suggest for it if outliers have swollen it."""
    lower, upper = np.quantile(ordered, [0.25, 0.75])
    return float(min(ordered.std(), (upper - lower) / 1.34 or np.inf))


def _midpoints(centres: Array) -> Array:
    ordered = np.sort(centres.ravel())
    return np.asarray((ordered[:-1] + ordered[1:]) / 2)


def _tidy(scaled_edges: Array, ordered: Array, scale: float) -> Array:
    firsts_above = np.unique(np.searchsorted(ordered / scale, scaled_edges, side="right"))
    inner = firsts_above[(firsts_above > 0) & (firsts_above < len(ordered))]
    return np.array([_roundest(float(ordered[first - 1]), float(ordered[first])) for first in inner])


def _roundest(below: float, above: float) -> float:
    """The number with fewest digits from `below` up to, but not including, `above`; the most central of several."""
    middle = below / 2 + above / 2
    coarsest = -math.floor(math.log10(max(abs(below), abs(above))))
    for digits in range(coarsest, coarsest + 17):
        for near in (middle, below):
            if below <= (edge := round(near, digits)) < above:
                return edge + 0.0  # never -0
    return below
