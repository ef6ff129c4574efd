"""Itemsets of numbered transactions."""

from dataclasses import dataclass

import numpy as np

from stream_app.compiled import Array
from stream_app.errors import InputError
from stream_app.itemsets.walk import walk
from stream_app.itemsets.work import CHARM, MAFIA, Database, Task, new_stores, new_work, with_room
from stream_app.progress import Progress, unwatched
from stream_app.rules.rows import Rows, gather, merged, scatter, tally, transpose
from stream_app.threads import in_parallel

ANY_SIZE = 1 << 31
_ITEMS_A_SET = 20  # long sets count as several towards the limit
_LEAST_ITEM_LIMIT = 100_000_000
_PARTS = 8
_ITEMS_BETWEEN_CHECKS = 1 << 22


class TooManySets(InputError):
    """The result would pass its limit."""


@dataclass(frozen=True)
class Itemsets:
    """Set `i` is `items[starts[i]:starts[i + 1]]`, ascending, and is in `counts[i]` transactions."""

    starts: Array  # int64
    items: Array  # int32
    counts: Array  # int64

    def __len__(self) -> int:
        return len(self.counts)

    def take(self, chosen: Array) -> "Itemsets":
        return Itemsets(*gather(Rows(self.starts, self.items), chosen.astype(np.int32)), self.counts[chosen])


def closed_sets(starts: Array, items: Array, min_count: int, limit: int) -> Itemsets:
    """The closed sets of transactions whose items are distinct, the most frequent first."""
    rows = Rows(np.ascontiguousarray(starts, np.int64), np.ascontiguousarray(items, np.int32))
    weights = np.ones(len(starts) - 1, np.int64)
    counts = tally(rows, weights, int(rows.values.max(initial=-1)) + 1)
    kept = np.flatnonzero(counts >= max(min_count, 1)).astype(np.int32)
    found = search(prepare(rows, weights, counts, kept), CHARM, min_count, limit)
    return Itemsets(found.starts, kept[found.items], found.counts)


def prepare(rows: Rows, weights: Array, counts: Array, kept: Array) -> Database:
    """With only the `kept` items, which results call by their positions there, and with equal rows merged."""
    numbers = np.argsort(counts[kept], kind="stable").astype(np.int32)
    # Transposing there and back drops, renumbers and sorts the items, faster than sorting alone.
    rows = transpose(_holders(rows, len(counts)), kept[numbers], len(weights))
    rows, weights = merged(rows, weights)
    return Database(rows, weights, _holders(rows, len(kept)), numbers, np.argsort(numbers).astype(np.int32))


def search(
    database: Database,
    algorithm: int,
    min_count: int,
    limit: int,
    max_size: int = ANY_SIZE,
    progress: Progress = unwatched,
) -> Itemsets:
    """The most frequent first. Maximal sets are found on one core, as each root's prune the next root's search."""
    parts = 1 if algorithm >= MAFIA else _PARTS
    task = Task(algorithm, max(int(min_count), 1), ANY_SIZE if algorithm >= MAFIA else int(max_size), parts)
    steps = _ITEMS_BETWEEN_CHECKS // int(np.diff(database.rows.starts).max(initial=16)) + 1
    done = np.zeros((parts, 3), np.int64)  # sets, their items, and roots

    def search_part(part: int) -> Itemsets:
        work, stores, is_done = new_work(database, part), new_stores(), False
        while not is_done:
            stores = with_room(stores, work.needs)
            is_done = walk(database, task, work, stores, steps)
            found = work.cursor["found"][0]
            done[part] = found, stores.starts[found], work.cursor["root"][0] // parts
            sets, items, roots = done.sum(axis=0).tolist()
            _check_limit(sets, items, limit)
            progress("Mining", roots / max(len(database.numbers), 1))
        return Itemsets(stores.starts[: found + 1], stores.items[: stores.starts[found]], stores.counts[:found])

    # An interrupt reaches only the caller's thread.
    return _by_count(list(in_parallel(search_part, range(parts))) if parts > 1 else [search_part(0)])


def _holders(rows: Rows, size: int) -> Rows:
    return transpose(rows, np.arange(len(rows.starts) - 1, dtype=np.int32), size)


def _by_count(parts: list[Itemsets]) -> Itemsets:
    counts = np.concatenate([part.counts for part in parts])
    sizes = np.concatenate([np.diff(part.starts).astype(np.int32) for part in parts])
    most = counts.max(initial=0)
    order = np.argsort((most - counts).astype(np.min_scalar_type(most)), kind="stable")  # short keys sort by radix
    result = Rows.of_lengths(sizes[order], np.empty(sizes.sum(), np.int32))
    places = np.empty(len(order), np.int64)
    places[order] = result.starts[:-1]
    for part, own in zip(parts, np.split(places, np.cumsum([len(part) for part in parts])), strict=False):
        scatter(Rows(part.starts, part.items), own, result.values)
    return Itemsets(*result, counts[order])


def _check_limit(sets: int, items: int, limit: int) -> None:
    most_items = max(_ITEMS_A_SET * limit, _LEAST_ITEM_LIMIT)
    if sets > limit or items > most_items:
        excess = f"{limit:,} itemsets" if sets > limit else f"{most_items:,} items in the itemsets"
        raise TooManySets(f"There are more than {excess}.")
