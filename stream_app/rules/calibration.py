"""A rule's probability: its held-out hit rate where no better rule fired.

Precision would overstate it. If A and B lead to C, then A alone has a fair precision, all of it earned in the
windows that also hold B; and there the longer rule speaks. Where A has the last word, C hardly ever comes.
"""

import numpy as np

from stream_app.compiled import Array, kernel, widen
from stream_app.rules.index import NO_RANK, Firing, RuleIndex, build_index, fire
from stream_app.rules.pairs import Pairs
from stream_app.rules.rows import Rows, row
from stream_app.rules.threads import in_parallel


def calibrate(rules: Array, trained: Array, precision: Array, pairs: Pairs) -> Array:
    """Play each fold against the rules of the other nine, ranked by their precision there.

    `trained` is that precision by rule and fold, 0 where the nine do not yield the rule.
    """
    index = build_index(rules[:, 1:], rules[:, 0], pairs.item_count)

    def play(fold: int) -> Array:
        by_rank = np.lexsort([*rules.T, -trained[:, fold]])  # of equals, the shortest and rarest
        ranks = np.where(trained[:, fold] > 0, np.argsort(by_rank), NO_RANK).astype(np.int32)
        counts = np.zeros((len(rules), 2), np.int64)
        seen = np.zeros(pairs.item_count // 64 + 1, np.uint64)
        _play(index, ranks, pairs.itemsets, pairs.block(fold), seen, Firing.of(pairs.item_count), counts)
        return np.asarray(counts[np.argsort(by_rank)])

    fired, hits = sum(in_parallel(play, range(trained.shape[1])), np.zeros((len(rules), 2))).T
    # One firing at its precision and one miss are added, so that a short record states little.
    return np.asarray(np.minimum(precision, (hits + precision) / (fired + 2)))


@kernel
def _play(
    index: RuleIndex, ranks: Array, itemsets: Rows, pairs: Array, seen: Array, firing: Firing, counts: Array
) -> None:
    """Count, by rank, how often each rule was the best for its target and how often the target then came."""
    for pair in range(len(pairs)):
        count = 0
        for alarm in row(itemsets, pairs[pair, 0]):
            count = fire(index, ranks, seen, widen(alarm), firing, count)
        for alarm in row(itemsets, pairs[pair, 0]):
            seen[alarm >> 6] = 0
        for target in row(itemsets, pairs[pair, 1]):
            if firing.best[target] != NO_RANK:
                counts[firing.best[target], 1] += 1
        for target in firing.forecasts[:count]:
            counts[firing.best[target], 0] += 1
            firing.best[target] = NO_RANK
