"""Counting on vertical bitmaps, for Eclat, CHARM and MAFIA.

Each root has bitmaps of its own, over just the rows that hold it. A row of weight 5 has a bit in a word that counts
once and another in a word that counts four times, so merged rows are still counted by counting bits.
"""

import numpy as np

from stream_app.compiled import Array, lowest_bit, subkernel, unsigned, widen
from stream_app.itemsets.vectors import block_within, intersect
from stream_app.itemsets.work import BLOCK, Database, Stores, Work
from stream_app.rules.rows import row


@subkernel
def lay_out(database: Database, work: Work, root: int) -> int:
    """Give the root's rows their bits. Returns the length of a bitmap."""
    words, shift, higher = widen(0), widen(0), widen(1)
    while higher:
        bit, higher = 64 * words, 0
        for index in row(database.holders, root):
            weight = database.weights[index] >> shift
            work.row_of_bit[bit] = index
            bit += weight & 1
            higher |= weight >> 1
        end = (bit + 63) // 64 if higher else (bit + 64 * BLOCK - 1) // (64 * BLOCK) * BLOCK
        work.row_of_bit[bit : 64 * end] = -1
        work.shifts[words:end] = shift
        words, shift = end, shift + 1
    return words


@subkernel
def draw_bitmaps(database: Database, work: Work, stores: Stores, lowest: int) -> None:
    """The bitmaps of the root's members, none of which is below `lowest`, a word at a time."""
    members, words = stores.members[: work.levels[0]["end"]], work.cursor[0]["words"]
    work.levels[0]["space"] = len(members) * words
    for position in range(len(members)):
        members[position]["place"], work.columns[members[position]["item"]] = position * words, 0
    for word in range(words):
        for bit in range(64):
            index = work.row_of_bit[64 * word + bit]
            if index < 0:
                break
            for item in row(database.rows, index)[::-1]:
                if item < lowest:
                    break
                work.columns[np.uint32(item)] |= np.uint64(1) << np.uint64(bit)
        for member in members:
            item = np.uint64(member["item"])
            stores.bitmaps[unsigned(member["place"] + word)], work.columns[item] = work.columns[item], 0


@subkernel
def count_on_bitmaps(work: Work, stores: Stores, tried: int, min_count: int) -> None:
    """Intersect a member with each one after it."""
    cursor = work.cursor[0]
    level, words, place = work.levels[cursor["depth"] - 1], cursor["words"], stores.members[tried]["place"]
    space = level["space"]
    for member in stores.members[tried + 1 : level["end"]]:
        joint = intersect(stores.bitmaps, work.shifts, place, member["place"], space, words)
        member["joint"], member["heir"] = joint, space
        space += words * (joint >= min_count)
    work.levels[cursor["depth"]]["space"] = space


@subkernel
def is_subsumed(database: Database, work: Work, stores: Stores, tried: int) -> bool:
    """Whether an item that the search has passed over is in all of a member's rows.

    Every closed set with those rows then has that item, and is found where the item was tried.
    """
    cursor, place, count = work.cursor[0], stores.members[tried]["place"], stores.members[tried]["count"]
    for level in work.levels[: cursor["depth"]]:
        for passed in stores.members[level["first"] : level["next"] - 1]:
            if passed["count"] >= count and _is_within(stores.bitmaps, place, passed["place"], cursor["words"]):
                return True
    return count <= cursor["sparse_count"] and _shares_sparse_item(database, work, stores.bitmaps[place:], count)


@subkernel
def _is_within(bitmaps: Array, inner: int, outer: int, words: int) -> bool:
    word = 0
    while word < words and block_within(bitmaps, inner + word, outer + word):
        word += BLOCK
    return word == words


@subkernel
def _shares_sparse_item(database: Database, work: Work, bitmap: Array, count: int) -> bool:
    """Earlier roots that are in few of this root's rows have no bitmap, and are looked for in the rows themselves."""
    word = 0
    while not bitmap[word]:
        word += 1
    for item in row(database.rows, work.row_of_bit[64 * word + lowest_bit(bitmap[word])]):
        is_sparse = item < work.cursor[0]["root"] and work.positions[item] < 0
        if is_sparse and work.tallies[item] >= count and _all_hold(database, work, bitmap, word, item):
            return True
    return False


@subkernel
def _all_hold(database: Database, work: Work, bitmap: Array, first_word: int, item: int) -> bool:
    for word in range(first_word, work.cursor[0]["words"]):
        bits = bitmap[word]
        while bits:
            position = database.rows.starts[work.row_of_bit[64 * word + lowest_bit(bits)]]
            while database.rows.values[position] < item:  # at the latest, the root ends this
                position += 1
            if database.rows.values[position] != item:
                return False
            bits &= bits - np.uint64(1)
    return True
