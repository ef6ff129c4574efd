"""Observations paired with what came a horizon later, and their projection into vertical bitmaps.

Bitmaps over a whole log would be mostly zeros. Each rule is therefore counted among the pairs that hold its
rarest item, its root: there the bitmaps are short and dense, and roots can be worked on in parallel.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stream_app.compiled import Array, kernel
from stream_app.rules.rows import Rows, gather, row, transpose
from stream_app.rules.samples import Samples


@dataclass(frozen=True)
class Projection:
    """One root's pairs, padded with empty ones so that each 64-bit word lies within one block."""

    before: Rows
    after: Rows
    word_blocks: Array

    def slices(self, targets: Array, memory: int) -> Iterator[Array]:
        """The targets in runs whose bitmaps fit in `memory` bytes."""
        size = max(1, memory // (8 * max(1, len(self.word_blocks))))
        return (targets[start : start + size] for start in range(0, len(targets), size))


class Pairs:
    """Pairs of an itemset and the alarms that followed, each in a block. What a block means is up to the maker."""

    def __init__(self, samples: Samples, before: Array, after: Array, blocks: Array) -> None:
        blocks = blocks.astype(np.int8)
        order = np.argsort(blocks, kind="stable")
        before, last_items = before[order], np.append(-1, samples.itemsets.values)[samples.itemsets.starts[1:]]
        self._table = np.stack([before, after[order], blocks[order], last_items[before]], axis=1, dtype=np.int32)
        self._sets = samples.itemsets, samples.alarmsets
        self._block_count = int(blocks.max(initial=0)) + 1
        self.item_count, self.alarm_count = samples.item_count, samples.alarm_count
        self._by_item = transpose(samples.itemsets, self._table[:, 0].copy(), self.item_count)

    @classmethod
    def merged(cls, samples: Samples) -> "Pairs":
        """Equal pairs merged into one. A pair in block `b` weighs 2**b, so one seen 5 times is in 0 and 2.

        A weighted count is then still a bit count, shifted by the word's block.
        """
        distinct, weights = np.unique(samples.before.astype(np.int64) << 32 | samples.after, return_counts=True)
        parts = [distinct[weights >> power & 1 == 1] for power in range(int(weights.max(initial=1)).bit_length())]
        joined = np.concatenate(parts)
        powers = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        return cls(samples, joined >> 32, joined & 0xFFFFFFFF, powers)

    def occurring_items(self) -> list[int]:
        return np.flatnonzero(np.diff(self._by_item.starts)).tolist()

    def followers(self, root: int) -> tuple[int, Array]:
        """Of merged pairs: the weight of those that hold an item, and by alarm that of those which it followed."""
        hits = np.zeros(self.alarm_count, np.int64)
        return _weigh_followers(self._table, self._holding(root), self._sets[1], hits), hits

    def project(self, root: int, extensible: bool = False) -> Projection:
        """With `extensible`, only the pairs that have a later item too. In a sparse log those are few."""
        chosen = self._holding(root)
        word_blocks = np.empty(len(chosen) // 64 + self._block_count, np.int64)
        sides = np.empty((2, 64 * len(word_blocks)), np.int32)
        sides[0], sides[1] = (len(sets.starts) - 2 for sets in self._sets)
        words = _align(self._table, chosen, root if extensible else -1, sides, word_blocks)
        before, after = (gather(sets, side[: 64 * words]) for sets, side in zip(self._sets, sides, strict=True))
        return Projection(before, after, word_blocks[:words])

    def _holding(self, item: int) -> Array:
        return self._by_item.values[self._by_item.starts[item] : self._by_item.starts[item + 1]]


@kernel
def _weigh_followers(table: Array, chosen: Array, alarmsets: Rows, hits: Array) -> int:
    total = 0
    for pair in chosen:
        total += 1 << table[pair, 2]
        for alarm in row(alarmsets, table[pair, 1]):
            hits[alarm] += 1 << table[pair, 2]
    return total


@kernel
def _align(table: Array, chosen: Array, unless_last: int, sides: Array, word_blocks: Array) -> int:
    position, block = 0, -1
    for pair in chosen:
        if table[pair, 3] == unless_last:
            continue
        if table[pair, 2] != block:
            block = table[pair, 2]
            position = (position + 63) & ~63
        sides[0, position], sides[1, position] = table[pair, 0], table[pair, 1]
        word_blocks[position >> 6] = block
        position += 1
    return (position + 63) >> 6
