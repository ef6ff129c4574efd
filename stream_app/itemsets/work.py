"""The state of a search. All of it lies in arrays, so a search can pause, be given more room, and go on."""

from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array
from stream_app.rules.rows import Rows

ECLAT, CHARM, MAFIA, FPMAX = range(4)
BLOCK = 8
"""Bitmaps are a multiple of so many words long, which one vector instruction can take."""
LOW_HALF = (1 << 32) - 1
"""A key for sorting has a count in its high half, and what was counted in the low."""


def _record(*names: str, kind: str = "i8") -> "np.dtype[np.void]":
    return np.dtype([(name, kind) for name in names])


# An item that can extend the head. `place` is its bitmap, or the first of its nodes in an FP-tree. `joint` is its
# count together with the member being tried, and `heir` what stands for it one level down.
MEMBER = _record("item", "count", "place", "joint", "heir")
# Members `first` to `end`, the rarest first; the head's size, its count, and where it was reported;
# where the level's bitmaps or nodes end; its part of `focus`, and the number of masks at its last update.
LEVEL = _record("first", "next", "end", "head", "count", "set", "space", "focus", "focus_end", "known")
NODE = _record("member", "count", "parent", "link", kind="i4")
CURSOR = _record("root", "depth", "touched", "entries", "words", "sparse_count", "known", "mask_words", "found")


class Database(NamedTuple):
    """Distinct transactions. Items are numbered from the rarest, and ascend within a row."""

    rows: Rows
    weights: Array
    holders: Rows  # by item: the rows that have it
    numbers: Array  # by item: what it is called in results
    items: Array  # by that number


class Task(NamedTuple):
    algorithm: int
    min_count: int
    max_size: int
    stride: int  # between the roots of this part of the work


class Stores(NamedTuple):
    """The arrays that grow on demand."""

    members: Array
    bitmaps: Array
    nodes: Array
    branches: Array  # a hash table from parent and member to node
    masks: Array
    focus: Array
    starts: Array  # this and the next two: the sets found
    counts: Array
    items: Array
    queue: Array  # by set: the next that waits for the same root


MEMBERS, BITMAPS, NODES, BRANCHES, MASKS, FOCUS, STARTS, COUNTS, ITEMS, QUEUE = range(len(Stores._fields))
_FIRST_LENGTH = 1 << 14
_TYPES = (MEMBER, np.uint64, NODE, np.int32, np.uint64, np.int32, np.int64, np.int64, np.int32, np.int32)


class Work(NamedTuple):
    cursor: Array
    needs: Array  # by store: the length that the next step may take
    levels: Array
    head: Array
    keys: Array  # for sorting
    touched: Array  # the items that come with the root
    tallies: Array  # by item: how often it does
    positions: Array  # by item: its place among the root's members, or -1
    first_waiting: Array  # by item: a maximal set for which it is the next root
    waiting: Array  # by item: the number of those
    columns: Array  # by item: the word of its bitmap being drawn
    row_of_bit: Array
    shifts: Array  # by word: each of its bits stands for 2 ** shift transactions


def new_work(database: Database, first_root: int) -> Work:
    size = len(database.holders.starts)
    planes = int(database.weights.max(initial=0)).bit_length()
    words = min(int(database.weights.sum()), planes * len(database.weights)) // 64 + planes + BLOCK
    cursor = np.zeros(1, CURSOR)
    cursor["root"] = first_root
    return Work(
        cursor=cursor,
        needs=np.zeros(len(_TYPES), np.int64),
        levels=np.zeros(size + 1, LEVEL),
        head=np.empty(size, np.int32),
        keys=np.empty(size, np.int64),
        touched=np.empty(size, np.int32),
        tallies=np.zeros(size, np.int64),
        positions=np.full(size, -1, np.int32),
        first_waiting=np.full(size, -1, np.int32),
        waiting=np.zeros(size, np.int32),
        columns=np.empty(size, np.uint64),
        row_of_bit=np.empty(64 * words, np.int32),
        shifts=_aligned(words, np.uint64),
    )


def new_stores() -> Stores:
    stores = Stores._make(np.empty(_FIRST_LENGTH, kind) for kind in _TYPES)
    stores = stores._replace(bitmaps=_aligned(_FIRST_LENGTH, np.uint64))
    stores.starts[0] = 0
    return stores


def with_room(stores: Stores, needs: Array) -> Stores:
    return Stores._make(
        store if need <= len(store) else _grown(store, need) for store, need in zip(stores, needs.tolist(), strict=True)
    )


def _grown(store: Array, need: int) -> Array:
    larger = _aligned(max(need, 4 * len(store)), store.dtype)
    larger[: len(store)] = store
    return larger


def _aligned(length: int, kind: "np.typing.DTypeLike") -> Array:
    """A vector that straddles two cache lines takes twice as long to load."""
    size = length * np.dtype(kind).itemsize
    memory = np.empty(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(kind)
