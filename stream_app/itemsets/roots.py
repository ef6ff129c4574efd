"""The first level of the search, which is made from the rows that hold the root."""

import numpy as np

from stream_app.compiled import Array, subkernel, unsigned, widen
from stream_app.itemsets.bitmaps import draw_bitmaps, lay_out
from stream_app.itemsets.known import recall
from stream_app.itemsets.trees import plant_tree
from stream_app.itemsets.vectors import prefetch
from stream_app.itemsets.work import CHARM, ECLAT, FPMAX, LOW_HALF, MAFIA, Database, Stores, Task, Work
from stream_app.rules.rows import row, sort

_SPARSE = 64  # an earlier root in fewer than one of so many rows gets no bitmap
_SCAN_RATIO = 4  # with fewer items for each row of the root, looking through them all beats noting each


@subkernel
def survey_root(database: Database, task: Task, work: Work) -> bool:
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
                work.touched[unsigned(touched)] = item
                touched += not work.tallies[np.uint32(item)]
            work.tallies[np.uint32(item)] += weight
            entries += 1
    for item in range(lowest, items if is_common else lowest):
        work.touched[unsigned(touched)] = item
        touched += work.tallies[unsigned(item)] > 0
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
def enter_root(database: Database, task: Task, work: Work, stores: Stores) -> bool:
    """Open the first level. Returns whether its head is a result."""
    level, root = work.levels[0], work.cursor[0]["root"]
    sort(work.keys[: level["end"]])
    for position in range(level["end"]):
        item = work.keys[position] & LOW_HALF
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
