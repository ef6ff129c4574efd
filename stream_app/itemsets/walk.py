"""The depth-first search that all four algorithms share.

Each item in turn, from the rarest, is the root: the search then sees only its rows, and adds only commoner items.
The set in hand is the head, and the items that can extend it are the members of a level, tried from the rarest.
"""

import numpy as np

from stream_app.compiled import Array, kernel, subkernel, widen
from stream_app.itemsets import work as store
from stream_app.itemsets.bitmaps import count_on_bitmaps, draw_bitmaps, is_subsumed, lay_out
from stream_app.itemsets.known import narrow_focus, recall, remember
from stream_app.itemsets.trees import count_on_tree, grow_tree, plant_tree
from stream_app.itemsets.vectors import prefetch
from stream_app.itemsets.work import CHARM, ECLAT, FPMAX, MAFIA, Database, Stores, Task, Work
from stream_app.rules.rows import row, sort

_SPARSE = 64  # an earlier root in fewer than one of so many rows gets no bitmap
_SCAN_RATIO = 4  # with fewer items for each row of the root, looking through them all beats noting each
_LOW_HALF = (1 << 32) - 1


@kernel
def walk(database: Database, task: Task, work: Work, stores: Stores, steps: int) -> bool:
    """True when all is found. Otherwise call again, with stores as long as `work.needs`."""
    cursor = work.cursor[0]
    for _ in range(steps):
        if cursor["root"] >= len(database.holders.starts) - 1:
            return True
        is_new_root = cursor["depth"] == 0
        is_open = _survey_root(database, task, work) if is_new_root else True
        if not _has_room(task, work, stores):
            return False
        if not is_new_root:
            is_result = _try_member(database, task, work, stores)
        else:
            is_result = is_open and _enter_root(database, task, work, stores)
        if is_result:
            _report(database, task, work, stores)
        while cursor["depth"] and work.levels[cursor["depth"] - 1]["next"] == work.levels[cursor["depth"] - 1]["end"]:
            cursor["depth"] -= 1
        if not cursor["depth"]:
            cursor["root"] += task.stride
    return False


@subkernel
def _survey_root(database: Database, task: Task, work: Work) -> bool:
    """Choose the root's head, and its members in `keys`. False if an earlier root subsumes it. Can be done twice."""
    cursor, level, root = work.cursor[0], work.levels[0], work.cursor[0]["root"]
    _tally_companions(database, work, root, widen(0) if task.algorithm == CHARM else root)
    count, size, members, passed = work.tallies[root], 1, 0, 0
    work.head[0], cursor["sparse_count"], level["count"] = root, 0, count
    for item in work.touched[: cursor["touched"]]:
        joint = work.tallies[item]
        if joint < task.min_count or item == root:
            continue
        if joint == count and item < root:
            return False
        if joint == count and task.algorithm != ECLAT:
            work.head[size] = item
            size += 1
        elif item < root and joint * _SPARSE < count:
            cursor["sparse_count"] = max(cursor["sparse_count"], joint)
        else:
            work.keys[members] = (joint << 32 | item) - (widen(item < root) << 63)  # earlier roots come first
            members, passed = members + 1, passed + (item < root)
    if size >= task.max_size:
        members = passed
    level["first"], level["next"], level["end"], level["head"] = 0, passed, members, size
    cursor["words"] = lay_out(database, work, root) if members > passed and task.algorithm != FPMAX else 0
    cursor["mask_words"] = (members + 63) // 64
    return True


@subkernel
def _tally_companions(database: Database, work: Work, root: int, lowest: int) -> None:
    cursor, touched, entries = work.cursor[0], 0, 0
    for item in work.touched[: cursor["touched"]]:
        work.tallies[item], work.positions[item] = 0, -1
    holders, items = row(database.holders, root), len(database.numbers)
    is_common = items - lowest < _SCAN_RATIO * len(holders)
    for position, index in enumerate(holders):
        _fetch_ahead(database, holders, position)
        weight = database.weights[index]
        for item in row(database.rows, index)[::-1]:
            if item < lowest:
                break
            if not is_common:
                work.touched[np.uint64(touched)] = item
                touched += not work.tallies[np.uint32(item)]
            work.tallies[np.uint32(item)] += weight
            entries += 1
    for item in range(lowest, items if is_common else lowest):
        work.touched[np.uint64(touched)] = item
        touched += work.tallies[np.uint64(item)] > 0
    cursor["touched"], cursor["entries"] = touched, entries


@subkernel
def _fetch_ahead(database: Database, holders: Array, position: int) -> None:
    """A root's rows lie far apart in memory."""
    far, near = holders[min(position + 16, len(holders) - 1)], holders[min(position + 8, len(holders) - 1)]
    prefetch(database.rows.starts, widen(far) + 1)
    prefetch(database.weights, widen(far))
    prefetch(database.rows.values, database.rows.starts[near + 1] - 1)
    prefetch(database.rows.values, database.rows.starts[near])


@subkernel
def _has_room(task: Task, work: Work, stores: Stores) -> bool:
    cursor, needs = work.cursor[0], work.needs
    level, is_new_root = work.levels[max(cursor["depth"] - 1, 0)], cursor["depth"] == 0
    members, space = level["end"] - level["first"] + 1, 0 if is_new_root else level["space"]
    needs[store.MEMBERS] = level["end"] + members
    needs[store.STARTS] = needs[store.COUNTS] = cursor["found"] + 2
    needs[store.ITEMS] = stores.starts[cursor["found"]] + level["head"] + members
    if task.algorithm == FPMAX:
        needs[store.NODES], needs[store.BRANCHES] = space + cursor["entries"], 4 * cursor["entries"]
    else:
        needs[store.BITMAPS] = space + members * cursor["words"]
    if task.algorithm >= MAFIA:
        known = (work.waiting[cursor["root"]] + 1 if is_new_root else cursor["known"]) + 1
        needs[store.MASKS], needs[store.QUEUE] = known * cursor["mask_words"], cursor["found"] + 1
        needs[store.FOCUS] = level["focus_end"] + 2 * known
    fits: bool = (
        needs[store.MEMBERS] <= len(stores.members)
        and needs[store.BITMAPS] <= len(stores.bitmaps)
        and needs[store.NODES] <= len(stores.nodes)
        and needs[store.BRANCHES] <= len(stores.branches)
        and needs[store.MASKS] <= len(stores.masks)
        and needs[store.FOCUS] <= len(stores.focus)
        and needs[store.STARTS] <= len(stores.starts)
        and needs[store.ITEMS] <= len(stores.items)
        and needs[store.QUEUE] <= len(stores.queue)
    )
    return fits


@subkernel
def _enter_root(database: Database, task: Task, work: Work, stores: Stores) -> bool:
    """Open the first level. Returns whether its head is a result."""
    level, root = work.levels[0], work.cursor[0]["root"]
    sort(work.keys[: level["end"]])
    for position in range(level["end"]):
        item = work.keys[position] & _LOW_HALF
        stores.members[position]["item"], stores.members[position]["count"] = item, work.tallies[item]
        work.positions[item] = position
    is_leaf = level["next"] == level["end"]
    if not is_leaf and task.algorithm == FPMAX:
        plant_tree(database, work, stores, root)
    elif not is_leaf:
        draw_bitmaps(database, work, stores, widen(0) if level["next"] else root + 1)
    work.cursor[0]["depth"] = 1
    if task.algorithm < MAFIA:
        return True
    recall(database, work, stores, root)
    return is_leaf and not work.waiting[root]


@subkernel
def _try_member(database: Database, task: Task, work: Work, stores: Stores) -> bool:
    """Open the level below the next member, unless it can give nothing new. Returns whether its head is a result."""
    cursor = work.cursor[0]
    level, below = work.levels[cursor["depth"] - 1], work.levels[cursor["depth"]]
    tried, entries = level["next"], widen(0)
    level["next"] += 1
    if task.algorithm == CHARM and is_subsumed(database, work, stores, tried):
        return False
    if task.algorithm >= MAFIA and not narrow_focus(work, stores, tried):
        level["next"] = level["end"]
        return False
    if task.algorithm == FPMAX:
        entries = count_on_tree(work, stores, tried)
    elif task.algorithm != ECLAT or level["head"] + 1 < task.max_size:
        count_on_bitmaps(work, stores, tried, task.min_count)
    _choose_members(task, work, stores, tried)
    is_leaf = below["first"] == below["end"]
    if task.algorithm == FPMAX and not is_leaf:
        grow_tree(work, stores, tried, entries)
    cursor["depth"] += 1
    return task.algorithm < MAFIA or (is_leaf and below["focus"] == below["focus_end"])


@subkernel
def _choose_members(task: Task, work: Work, stores: Stores, tried: int) -> None:
    """An item that is in all of the head's rows joins the head; others that are frequent with it are members."""
    level, below = work.levels[work.cursor[0]["depth"] - 1], work.levels[work.cursor[0]["depth"]]
    count, size, members = stores.members[tried]["count"], level["head"] + 1, 0
    work.head[size - 1] = stores.members[tried]["item"]
    for position in range(tried + 1, level["end"]):
        joint = stores.members[position]["joint"]
        joins = (joint == count) & (task.algorithm != ECLAT)
        work.head[size], work.keys[members] = stores.members[position]["item"], joint << 32 | position
        size, members = size + joins, members + ((joint >= task.min_count) & (not joins))
    members *= size < task.max_size
    below["first"] = below["next"] = level["end"]
    below["end"], below["head"], below["count"] = level["end"] + members, size, count
    sort(work.keys[:members])
    for position in range(below["first"], below["end"]):
        member, above = stores.members[position], stores.members[work.keys[position - below["first"]] & _LOW_HALF]
        member["item"], member["count"], member["place"] = above["item"], above["joint"], above["heir"]
        above["heir"] = position


@subkernel
def _report(database: Database, task: Task, work: Work, stores: Stores) -> None:
    """Add the head to the results, in order. Where the head above it is a result, it starts as a copy of that."""
    cursor = work.cursor[0]
    level, found, size = work.levels[cursor["depth"] - 1], cursor["found"], 0
    if level["head"] > task.max_size:
        return
    level["set"] = stores.starts[found]
    result = stores.items[level["set"] :]
    if task.algorithm < MAFIA and cursor["depth"] > 1:
        above = work.levels[cursor["depth"] - 2]
        size, known = above["head"], stores.items[above["set"] :]
        for position in range(size):
            result[position] = known[position]
    for end in range(size, level["head"]):
        number = database.numbers[work.head[end]]
        for position in range(end):
            result[position], number = min(result[position], number), max(result[position], number)
        result[end] = number
    stores.starts[found + 1], stores.counts[found] = level["set"] + level["head"], level["count"]
    cursor["found"] += 1
    if task.algorithm >= MAFIA:
        remember(database, work, stores, found)
