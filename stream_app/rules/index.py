"""Rules laid out so that an item touches only those that it can complete."""

from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array, subkernel, widen
from stream_app.rules.context import has
from stream_app.rules.rows import Rows, transpose


class RuleIndex(NamedTuple):
    """A signature has a bit for each item, modulo 64. One test of it rules out most rules."""

    antecedents: Array  # by rule, its items and then -1
    signatures: Array
    by_item: Rows  # each item's rules
    signatures_by_item: Array  # beside those, to be read in one sweep


def build_index(antecedents: Array, item_count: int) -> RuleIndex:
    """`antecedents` has a row of items for each rule, padded with -1."""
    is_item = antecedents >= 0
    signatures = np.bitwise_or.reduce(is_item.astype(np.uint64) << (antecedents % 64).astype(np.uint64), axis=1)
    rows = Rows.of_lengths(is_item.sum(axis=1), antecedents[is_item])
    by_item = transpose(rows, np.arange(len(antecedents), dtype=np.int32), item_count)
    padded = np.pad(antecedents, ((0, 0), (0, 1)), constant_values=-1).astype(np.int32, order="C")
    return RuleIndex(padded, signatures, by_item, signatures[by_item.values])


@subkernel
def fires(index: RuleIndex, seen: Array, rule: int) -> bool:
    if index.signatures[rule] & ~seen[0]:
        return False
    position = 0
    while index.antecedents[rule, position] >= 0 and has(seen, widen(index.antecedents[rule, position])):
        position += 1
    return bool(index.antecedents[rule, position] < 0)


@subkernel
def complete(index: RuleIndex, seen: Array, item: int, rules: Array, count: int) -> int:
    """List the rules with `item` whose items are all `seen`. Gives the new length of the list."""
    end, absent = count, ~seen[0]
    for entry in range(index.by_item.starts[item], index.by_item.starts[item + 1]):
        rules[end] = index.by_item.values[entry]
        end += not index.signatures_by_item[entry] & absent
    for rule in rules[count:end]:
        rules[count] = rule
        count += fires(index, seen, widen(rule))
    return count
