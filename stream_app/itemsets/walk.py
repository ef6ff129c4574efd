"""The depth-first search that all four algorithms share.

Each item in turn, from the rarest, is the root: the search then sees only its rows, and adds only commoner items.
The set in hand is the head, and the items that can extend it are the members of a level, tried from the rarest.
"""

from stream_app.compiled import kernel, subkernel, widen
from stream_app.itemsets import work as store
from stream_app.itemsets.bitmaps import count_on_bitmaps, is_subsumed
from stream_app.itemsets.known import narrow_focus, remember
from stream_app.itemsets.roots import enter_root, survey_root
from stream_app.itemsets.trees import count_on_tree, grow_tree
from stream_app.itemsets.work import CHARM, ECLAT, FPMAX, LOW_HALF, MAFIA, Database, Stores, Task, Work
from stream_app.rules.rows import sort


@kernel
def walk(database: Database, task: Task, work: Work, stores: Stores, steps: int) -> bool:
    """True when all is found. Otherwise call again, with stores as long as `work.needs`."""
    cursor = work.cursor[0]
    for _ in range(steps):
        if cursor["root"] >= len(database.holders.starts) - 1:
            return True
        is_new_root = cursor["depth"] == 0
        is_open = survey_root(database, task, work) if is_new_root else True
        if not _has_room(task, work, stores):
            return False
        if not is_new_root:
            is_result = _try_member(database, task, work, stores)
        else:
            is_result = is_open and enter_root(database, task, work, stores)
        if is_result:
            _report(database, task, work, stores)
        while cursor["depth"] and work.levels[cursor["depth"] - 1]["next"] == work.levels[cursor["depth"] - 1]["end"]:
            cursor["depth"] -= 1
        if not cursor["depth"]:
            cursor["root"] += task.stride
    return False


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
        member, above = stores.members[position], stores.members[work.keys[position - below["first"]] & LOW_HALF]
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
