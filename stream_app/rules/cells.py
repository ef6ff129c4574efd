"""Which rules fire together, and how often their target then comes.

A cell is one sample and one target. Cells in which the same rules fire are counted as one pattern.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from stream_app.compiled import Array, kernel, widen
from stream_app.rules.context import add, words_for
from stream_app.rules.index import RuleIndex, build_index, complete
from stream_app.rules.rows import Rows, distinct, row, sort
from stream_app.rules.samples import Samples
from stream_app.threads import in_parallel

_CHUNK = 4096
_ROOM = 1 << 20


@dataclass(frozen=True)
class Patterns:
    rules: Rows
    cells: Array
    hits: Array

    @classmethod
    def merged(cls, rules: Rows, cells: Array, hits: Array) -> "Patterns":
        twins, sets = distinct(rules)
        count = len(sets.starts) - 2
        return cls(
            Rows(sets.starts[:-1], sets.values), np.bincount(twins, cells, count), np.bincount(twins, hits, count)
        )

    def sums(self, by_rule: Array) -> Array:
        """For each pattern, the sum of a number over its rules."""
        return np.add.reduceat(by_rule[self.rules.values], self.rules.starts[:-1]) if len(self.cells) else by_rule[:0]

    def by_rule(self, rule_count: int) -> tuple[Array, Array]:
        """How often each rule fired, and with how many hits."""
        sizes = np.diff(self.rules.starts)
        fired, hits = (
            np.bincount(self.rules.values, np.repeat(counts, sizes), rule_count) for counts in (self.cells, self.hits)
        )
        return fired, hits

    def first_rules(self) -> Array:
        return np.asarray(self.rules.values[self.rules.starts[:-1]])


def find_patterns(rules: Array, samples: Samples) -> Patterns:
    """`rules` are rows of a target and items, sorted by target."""
    index = build_index(rules[:, 1:], samples.item_count)
    pairs, weights = np.unique(samples.before.astype(np.int64) << 32 | samples.after, return_counts=True)
    targets, size = rules[:, 0].copy(), max(_CHUNK, len(pairs) // 16)

    def play(start: int) -> list[Patterns]:
        room, end, parts = _ROOM + 2 * len(rules), min(start + size, len(pairs)), []
        fired, counts = Rows(np.zeros(room + 1, np.int64), np.empty(room, np.int32)), np.empty((2, room))
        seen, came = np.zeros(words_for(samples.item_count), np.uint64), np.full(samples.alarm_count, -1)
        while start < end:
            start, cells = _play(
                index,
                targets,
                samples.itemsets,
                samples.alarmsets,
                pairs[:end],
                weights,
                start,
                seen,
                came,
                fired,
                counts,
            )
            parts.append(Patterns.merged(Rows(fired.starts[: cells + 1], fired.values), *counts[:, :cells]))
        return parts

    parts = [part for parts in in_parallel(play, range(0, len(pairs), size)) for part in parts]

    def joined(columns: Iterable[Array]) -> Array:
        return np.concatenate([np.empty(0, np.int32), *columns])

    fired = Rows.of_lengths(
        joined(np.diff(part.rules.starts) for part in parts), joined(part.rules.values for part in parts)
    )
    return Patterns.merged(fired, joined(part.cells for part in parts), joined(part.hits for part in parts))


@kernel
def _play(
    index: RuleIndex, targets: Array, itemsets: Rows, alarmsets: Rows, pairs: Array, weights: Array, start: int,
    seen: Array, came: Array, fired: Rows, counts: Array,
) -> tuple[int, int]:  # fmt: skip
    """Gives the first pair for which there was no room, and the number of cells written."""
    cells = 0
    for pair in range(start, len(pairs)):
        first = end = fired.starts[cells]
        if first + 2 * len(targets) + 1 > len(fired.values):
            return pair, cells
        items = row(itemsets, pairs[pair] >> 32)
        for item in items:
            add(seen, item, fired.values[end:], 0)
            end = complete(index, seen, widen(item), fired.values, end)
        for item in items:
            seen[0] = seen[1 + (item >> 6)] = 0
        for alarm in row(alarmsets, pairs[pair] & 0xFFFFFFFF):
            came[alarm] = pair
        sort(fired.values[first:end])
        for position in range(first, end):
            target = targets[fired.values[position]]
            if position + 1 == end or targets[fired.values[position + 1]] != target:
                counts[0, cells], counts[1, cells] = weights[pair], weights[pair] * (came[target] == pair)
                cells += 1
                fired.starts[cells] = position + 1
    return len(pairs), cells
