"""Rules laid out so that an item touches only those that it can complete."""

from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array, subkernel, unsigned, widen
from stream_app.rules.context import has
from stream_app.rules.rows import Rows, transpose


class RuleIndex(NamedTuple):
    """A signature has a bit for each item, modulo 64. One test of it rules out most rules."""

    antecedents: Array  # by rule, its items and then -1
    signatures: Array
    by_item: Rows  # each item's rules
    companions: Array  # beside those: another item of the rule, or the same if it has no other


def build_index(antecedents: Array, item_count: int) -> RuleIndex:
    """`antecedents` has a row of items for each rule, padded with -1."""
    is_item = antecedents >= 0
    signatures = np.bitwise_or.reduce(is_item.astype(np.uint64) << (antecedents % 64).astype(np.uint64), axis=1)
    rows = Rows.of_lengths(is_item.sum(axis=1), antecedents[is_item])
    by_item = transpose(rows, np.arange(len(antecedents), dtype=np.int32), item_count)
    padded = np.pad(antecedents, ((0, 0), (0, 1)), constant_values=-1).astype(np.int32, order="C")
    first, second = padded[by_item.values, 0], padded[by_item.values, 1]
    is_first = first == np.repeat(np.arange(item_count), np.diff(by_item.starts))
    return RuleIndex(padded, signatures, by_item, np.where(is_first & (second >= 0), second, first))


@subkernel
def fires(index: RuleIndex, seen: Array, rule: int) -> bool:
    if index.signatures[unsigned(rule)] & ~seen[0]:
        return False
    items, position = index.antecedents[unsigned(rule)], 0
    while items[position] >= 0 and has(seen, widen(items[position])):
        position += 1
    return bool(items[position] < 0)


@subkernel
def complete(index: RuleIndex, seen: Array, item: int, rules: Array, count: int) -> int:
    """List the rules with `item` whose items are all `seen`. Gives the new length of the list."""
    starts, end = index.by_item.starts, count
    for entry in range(unsigned(starts[unsigned(item)]), unsigned(starts[unsigned(item + 1)])):
        rules[unsigned(end)] = index.by_item.values[entry]
        end += has(seen, widen(index.companions[entry]))
    for place in range(unsigned(count), unsigned(end)):
        rule = rules[unsigned(count)] = rules[place]
        count += fires(index, seen, widen(rule))
    return count
