"""Itemsets by counting every subset of every transaction."""

from collections import Counter
from itertools import combinations


def itemsets(transactions, kind, min_count, max_count=None):
    """Each set's count. Items in more than `max_count` transactions are left out first."""
    rows = [set(row) for row in transactions]
    common = {item for item, n in Counter(item for row in rows for item in row).items() if n > (max_count or n)}
    counts = Counter(
        frozenset(subset)
        for row in rows
        for size in range(1, len(row - common) + 1)
        for subset in combinations(row - common, size)
    )
    frequent = {items: count for items, count in counts.items() if count >= min_count}
    beaten = {
        items - {item}
        for items, count in frequent.items()
        for item in items
        if kind == "maximal" or (kind == "closed" and counts[items - {item}] == count)
    }
    return {items: count for items, count in frequent.items() if items not in beaten}
