"""The maximal sets found so far, which spare MAFIA and FP-Max most of the search.

Those that hold the root are masks over its members. Each level has in focus the ones that hold its whole head.
"""

import numpy as np

from stream_app.compiled import subkernel, widen
from stream_app.itemsets.work import Database, Stores, Work
from stream_app.rules.rows import set_bit


@subkernel
def recall(database: Database, work: Work, stores: Stores, root: int) -> None:
    """Make masks of the sets that hold a new root. Mask 0 is kept for the tail being tested."""
    level = work.levels[0]
    level["focus"] = level["focus_end"] = 0
    level["known"] = work.cursor[0]["known"] = 1
    found = widen(work.first_waiting[root])
    while found >= 0:
        following = stores.queue[found]
        remember(database, work, stores, found)
        found = following


@subkernel
def remember(database: Database, work: Work, stores: Stores, found: int) -> None:
    """Make a set's mask, and let the set wait for the next root that it holds."""
    cursor, next_root = work.cursor[0], len(work.waiting) - 1
    mask = cursor["known"] * cursor["mask_words"]
    stores.masks[mask : mask + cursor["mask_words"]] = 0
    cursor["known"] += 1
    for number in stores.items[stores.starts[found] : stores.starts[found + 1]]:
        item = database.items[number]
        next_root = min(next_root, item) if item > cursor["root"] else next_root
        if work.positions[item] >= 0:
            set_bit(stores.masks, mask, widen(work.positions[item]))
    stores.queue[found], work.first_waiting[next_root] = work.first_waiting[next_root], found
    work.waiting[next_root] += 1


@subkernel
def narrow_focus(work: Work, stores: Stores, tried: int) -> bool:
    """Give the next level the sets that hold a member. False if one also holds all after it: nothing new is left."""
    cursor, masks = work.cursor[0], stores.masks
    level, below, words = work.levels[cursor["depth"] - 1], work.levels[cursor["depth"]], cursor["mask_words"]
    for known in range(level["known"], cursor["known"]):  # found under this level's earlier members
        stores.focus[level["focus_end"]] = known
        level["focus_end"] += 1
    level["known"] = below["known"] = cursor["known"]
    position, end = work.positions[stores.members[tried]["item"]], level["focus_end"]
    for known in stores.focus[level["focus"] : level["focus_end"]]:
        stores.focus[end] = known
        end += widen(masks[known * words + (position >> 6)] >> np.uint64(position & 63)) & 1
    below["focus"], below["focus_end"] = level["focus_end"], end
    if end == below["focus"]:
        return True
    masks[:words] = 0
    for member in stores.members[tried + 1 : level["end"]]:
        set_bit(masks, widen(0), widen(work.positions[member["item"]]))
    for known in stores.focus[below["focus"] : end]:
        word = 0
        while word < words and not masks[word] & ~masks[known * words + word]:
            word += 1
        if word == words:
            return False
    return True
