"""The depth-first walk over one root's antecedents, counting all consequents (targets) as it goes.

A node is an antecedent. It has a cover, the bitmap of the pairs in which it came, and a list of live targets:
those for which a longer antecedent could still make a rule, each with the best precision met on the way.
A node's children join it with each of its later siblings, and only targets live in both are counted.
"""

from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array, count_bits, kernel, lowest_bit, subkernel
from stream_app.rules.evidence import Bar, clears, may_improve, narrows
from stream_app.rules.rows import Rows, row

NODE = np.dtype([("item", "i8"), ("longest", "i8"), ("fired", "i8"), ("first_live", "i8"), ("end_live", "i8")])
LIVE = np.dtype([("target", "i8"), ("hits", "i8"), ("best", "f8")])
LEVEL = np.dtype([("next", "i8"), ("nodes", "i8"), ("lives", "i8"), ("words", "i8"), ("item", "i8"), ("longest", "i8")])
WORD = np.dtype([("index", "i8"), ("bits", "u8")])
TOTALS = np.dtype([("work", "i8"), ("found", "i8"), ("out_of_room", "?")], align=True)

_JUDGING_WORK = 8  # logarithms, against one step for a word of a bitmap


class View(NamedTuple):
    """One root's pairs, with items and targets numbered from 0. Item 0 is the root."""

    items: Array  # their numbers in the log
    longest: Array  # by item: the longest antecedent that it may be in
    targets: Array
    item_bits: Array
    target_bits: Array
    target_rows: Rows
    word_powers: Array  # each pair of word `w` weighs 2**word_powers[w]


class Singles(NamedTuple):
    """The precision of each one-item antecedent for its frequent targets, in the log's numbering."""

    targets: Rows
    precision: Array


class Stack(NamedTuple):
    """The walk's memory. Row `d` of the first four belongs to antecedents of `d + 1` items."""

    levels: Array
    nodes: Array
    lives: Array
    covers: Array  # only the words that are not zero
    best: Array  # by target, for the node being extended; negative where not live
    hits: Array  # by target, zero between uses
    counted: Array
    found: Array  # a target, then items, padded with -1
    totals: Array

    @classmethod
    def allocate(cls, view: View, depth: int, lives: int, found: int) -> "Stack":
        """Room for `lives` live targets a level and `found` rules. Untouched pages cost no memory."""
        items, words = view.item_bits.shape
        targets = len(view.targets)
        return cls(
            np.zeros(depth, LEVEL),
            np.empty((depth, items), NODE),
            np.empty((depth, max(targets, min(lives, items * targets))), LIVE),
            np.empty((depth, words), WORD),
            np.full(targets, -1.0),
            np.zeros(targets, np.int64),
            np.empty(targets, LIVE),
            np.empty((found, depth + 1), np.int32),
            np.zeros(1, TOTALS),
        )


@kernel
def walk(
    view: View, singles: Singles, bar: Bar, root_fired: int, root_best: Array, stack: Stack, max_work: int
) -> None:
    """Find the rules of two items or more that clear the bar against the shorter rules met on the way."""
    totals = stack.totals[0]
    _start(view, root_best, stack)
    stack.nodes[0, 0]["fired"] = root_fired  # the view lacks the pairs that have no later item
    depth = 0
    while depth >= 0 and totals["work"] <= max_work and not totals["out_of_room"]:
        level = stack.levels[depth]
        if level["next"] >= (1 if depth == 0 else level["nodes"] - 1):
            depth -= 1
            continue
        level["next"] += 1
        _extend(view, singles, bar, stack, depth, max_work)
        if depth + 2 < len(stack.levels):
            depth += 1


@subkernel
def _start(view: View, root_best: Array, stack: Stack) -> None:
    """Level 0 holds the root and, as its siblings, every other item with all targets live."""
    for target in range(len(root_best)):
        stack.lives[0, target]["target"], stack.lives[0, target]["best"] = target, root_best[target]
    for item in range(len(view.items)):
        node = stack.nodes[0, item]
        node["item"], node["fired"], node["first_live"], node["end_live"] = item, 1 << 62, 0, len(root_best)
        node["longest"] = view.longest[item]
    for index in range(len(view.word_powers)):
        stack.covers[0, index]["index"], stack.covers[0, index]["bits"] = index, view.item_bits[0, index]
    stack.levels[0]["nodes"], stack.levels[0]["words"] = len(view.items), len(view.word_powers)


@subkernel
def _extend(view: View, singles: Singles, bar: Bar, stack: Stack, depth: int, max_work: int) -> None:
    """Fill the next level with the children of this level's current node."""
    level, below, totals = stack.levels[depth], stack.levels[depth + 1], stack.totals[0]
    node = stack.nodes[depth, level["next"] - 1]
    level["item"] = node["item"]
    below["next"], below["nodes"], below["lives"] = 0, 0, 0
    _intersect(view, stack, max(depth - 1, 0), depth, node["item"])
    lives = stack.lives[depth, node["first_live"] : node["end_live"]]
    for live in lives:
        stack.best[live["target"]] = live["best"]
    for sibling in stack.nodes[depth, level["next"] : level["nodes"]]:
        if totals["work"] > max_work:
            break
        child_fired, pairs = _intersect(view, stack, depth, depth + 1, sibling["item"])
        if child_fired < bar.support or not narrows(bar, child_fired, min(node["fired"], sibling["fired"])):
            continue
        below["item"], below["longest"] = sibling["item"], min(node["longest"], sibling["longest"])
        # Under the root nearly every target is live, and few pairs are quicker read one by one.
        targets_a_pair = len(view.target_rows.values) / len(view.target_rows.starts)
        if depth == 0 and pairs * (4 + 2 * targets_a_pair) < len(lives) * below["words"]:
            count = _count_by_pair(view, stack)
        else:
            count = _count_by_bitmap(view, stack, depth, sibling)
        _judge(view, singles, bar, stack, depth + 1, child_fired, count)
    for live in lives:
        stack.best[live["target"]] = -1.0


@subkernel
def _intersect(view: View, stack: Stack, source: int, into: int, item: int) -> tuple[int, int]:
    """Narrow one level's cover by an item, into another level. Gives its weight and its number of pairs."""
    cover, narrowed, item_bits = stack.covers[source], stack.covers[into], view.item_bits[item]
    size = stack.levels[source]["words"]
    words = fired = pairs = 0
    for position in range(size):
        index = cover[position]["index"]
        bits = cover[position]["bits"] & item_bits[index]
        narrowed[words]["index"], narrowed[words]["bits"] = index, bits
        words += bits != 0
        pairs += count_bits(bits)
        fired += count_bits(bits) << view.word_powers[index]
    stack.levels[into]["words"] = words
    stack.totals[0]["work"] += size + 4
    return fired, pairs


@subkernel
def _count_by_bitmap(view: View, stack: Stack, depth: int, sibling: Array) -> int:
    cover = stack.covers[depth + 1, : stack.levels[depth + 1]["words"]]
    count = 0
    for live in stack.lives[depth, sibling["first_live"] : sibling["end_live"]]:
        target = live["target"]
        if stack.best[target] < 0:
            continue
        target_bits, hits = view.target_bits[target], 0
        for word in cover:
            hits += count_bits(word["bits"] & target_bits[word["index"]]) << view.word_powers[word["index"]]
        counted = stack.counted[count]
        counted["target"], counted["hits"], counted["best"] = (target, hits, max(stack.best[target], live["best"]))
        count += 1
    stack.totals[0]["work"] += count * len(cover) + sibling["end_live"] - sibling["first_live"]
    return count


@subkernel
def _count_by_pair(view: View, stack: Stack) -> int:
    count = work = 0
    for word in stack.covers[1, : stack.levels[1]["words"]]:
        bits, weight = word["bits"], 1 << view.word_powers[word["index"]]
        while bits:
            targets = row(view.target_rows, word["index"] * 64 + lowest_bit(bits))
            bits &= bits - np.uint64(1)
            work += 4 + 2 * len(targets)
            for target in targets:
                if stack.hits[target] == 0:
                    stack.counted[count]["target"] = target
                    count += 1
                stack.hits[target] += weight
    for counted in stack.counted[:count]:
        target = counted["target"]
        counted["hits"], counted["best"] = stack.hits[target], stack.best[target]
        stack.hits[target] = 0
    stack.totals[0]["work"] += work
    return count


@subkernel
def _judge(view: View, singles: Singles, bar: Bar, stack: Stack, depth: int, fired: int, count: int) -> None:
    """Record the counted child's rules, and keep it as a node if any of its targets is live."""
    level, totals = stack.levels[depth], stack.totals[0]
    first_live = level["lives"]
    for counted in stack.counted[:count]:
        target, hits, best = counted["target"], counted["hits"], counted["best"]
        if hits < bar.support:
            continue
        totals["work"] += _JUDGING_WORK
        if depth == 1:
            best = max(best, _single_precision(singles, view.items[level["item"]], view.targets[target]))
        if clears(bar, hits, fired, best):
            _record(view, stack, depth, target)
        best = max(best, hits / fired)
        if depth + 1 < level["longest"] and may_improve(bar, hits, best):
            if level["lives"] == stack.lives.shape[1]:
                totals["out_of_room"] = True
                return
            live = stack.lives[depth, level["lives"]]
            live["target"], live["best"] = target, best
            level["lives"] += 1
    if level["lives"] > first_live:
        node = stack.nodes[depth, level["nodes"]]
        node["item"], node["fired"], node["first_live"], node["end_live"] = (
            level["item"],
            fired,
            first_live,
            level["lives"],
        )
        node["longest"] = level["longest"]
        level["nodes"] += 1


@subkernel
def _single_precision(singles: Singles, item: int, target: int) -> float:
    """By bisection. The target is there: it is frequent for a longer antecedent."""
    low, high = singles.targets.starts[item], singles.targets.starts[item + 1] - 1
    while low < high:
        middle = (low + high) >> 1
        if singles.targets.values[middle] < target:
            low = middle + 1
        else:
            high = middle
    return singles.precision[low]  # type: ignore[no-any-return]


@subkernel
def _record(view: View, stack: Stack, depth: int, target: int) -> None:
    totals = stack.totals[0]
    if totals["found"] == len(stack.found):
        totals["out_of_room"] = True
        return
    rule = stack.found[totals["found"]]
    rule[0] = view.targets[target]
    for position in range(len(stack.levels)):
        rule[position + 1] = view.items[stack.levels[position]["item"]] if position <= depth else -1
    totals["found"] += 1
    # Validation will count each shorter form of the rule, in bitmaps about as long as these.
    totals["work"] += len(view.word_powers) << depth
