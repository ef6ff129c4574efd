"""Counting on conditional FP-trees, for FP-Max. Each level of the search has a tree, its commonest member on top."""

import numpy as np

from stream_app.compiled import subkernel, widen
from stream_app.itemsets.work import Database, Stores, Work
from stream_app.rules.rows import row, sort


@subkernel
def _table_size(entries: int) -> int:
    size = 2
    while size < 2 * entries:
        size *= 2
    return size


@subkernel
def plant_tree(database: Database, work: Work, stores: Stores, root: int) -> None:
    """The tree of the root's rows."""
    work.levels[0]["space"] = 0
    size = _clear(work, stores, widen(0), work.cursor[0]["entries"])
    for index in row(database.holders, root):
        length = widen(0)
        for item in row(database.rows, index)[::-1]:
            if item == root:
                break
            work.keys[length] = work.positions[item]
            length += work.positions[item] >= 0
        _insert(work, stores, widen(0), size, length, database.weights[index])


@subkernel
def count_on_tree(work: Work, stores: Stores, tried: int) -> int:
    """Count the members above a member's nodes. Returns the total length of those paths."""
    for member in stores.members[tried + 1 : work.levels[work.cursor[0]["depth"] - 1]["end"]]:
        member["joint"], member["heir"] = 0, -1
    entries, start = 0, stores.members[tried]["place"]
    while start >= 0:
        above, count = stores.nodes[start]["parent"], stores.nodes[start]["count"]
        while above >= 0:
            stores.members[stores.nodes[above]["member"]]["joint"] += count
            above, entries = stores.nodes[above]["parent"], entries + 1
        start = stores.nodes[start]["link"]
    return entries


@subkernel
def grow_tree(work: Work, stores: Stores, tried: int, entries: int) -> None:
    """The next level's tree, from the same paths."""
    depth = work.cursor[0]["depth"]
    work.levels[depth]["space"] = work.levels[depth - 1]["space"]
    size, start = _clear(work, stores, depth, entries), stores.members[tried]["place"]
    while start >= 0:
        above, length = stores.nodes[start]["parent"], widen(0)
        while above >= 0:
            work.keys[length] = stores.members[stores.nodes[above]["member"]]["heir"]
            length += work.keys[length] >= 0
            above = stores.nodes[above]["parent"]
        _insert(work, stores, depth, size, length, widen(stores.nodes[start]["count"]))
        start = stores.nodes[start]["link"]


@subkernel
def _clear(work: Work, stores: Stores, depth: int, entries: int) -> int:
    for member in stores.members[work.levels[depth]["first"] : work.levels[depth]["end"]]:
        member["place"] = -1
    size = _table_size(entries)
    stores.branches[:size] = -1
    return size


@subkernel
def _insert(work: Work, stores: Stores, depth: int, size: int, length: int, count: int) -> None:
    """Add the path of the members at the start of `keys`."""
    level, nodes, parent = work.levels[depth], stores.nodes, -1
    sort(work.keys[:length])
    for member in work.keys[:length][::-1]:
        code = np.uint64(parent + (member << 32)) * np.uint64(0x9E3779B97F4A7C15)
        slot = np.int64(code >> np.uint64(33)) & (size - 1)
        node = widen(stores.branches[slot])
        while node >= 0 and (nodes[node]["parent"] != parent or nodes[node]["member"] != member):
            slot = (slot + 1) & (size - 1)
            node = stores.branches[slot]
        if node < 0:
            node = stores.branches[slot] = level["space"]
            level["space"] += 1
            new = nodes[node]
            new["member"], new["count"], new["parent"] = member, 0, parent
            new["link"], stores.members[member]["place"] = stores.members[member]["place"], node
        nodes[node]["count"] += count
        parent = node
