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


def blamed(is_raised: Array, lengths: Array) -> Array:
    """Scores stay raised for about three quarters of a subsequence after their cause, which is taken off."""
    return np.asarray(is_raised & (covering_mean(is_raised.astype(float), lengths * 3 // 4) == 1))
