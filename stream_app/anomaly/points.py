"""From the scores of subsequences to those of the points in them."""

import numpy as np

from stream_app.compiled import Array


def covering_mean(scores: Array, lengths: Array | int) -> Array:
    """For each point of one source, the mean over the subsequences that end at it or up to a length later.

    One that is NaN does not count. A point with none scores 0.
    """
    known = ~np.isnan(scores)
    sums, counts = (np.concatenate([[0], np.cumsum(column)]) for column in (np.where(known, scores, 0), known))
    ends = np.minimum(np.arange(len(scores)) + lengths, len(scores))
    return np.asarray((sums[ends] - sums[:-1]) / np.maximum(counts[ends] - counts[:-1], 1))


def blamed(is_open: Array, lengths: Array) -> Array:
    """The points of one source to which its episodes are due.

    An episode outlasts its cause by a subsequence, so these are the point that opened it, and those of which
    every covering subsequence lies within it.
    """
    return np.asarray(
        is_open & ((covering_mean(is_open.astype(float), lengths) == 1) | ~np.append(False, is_open[:-1]))
    )
