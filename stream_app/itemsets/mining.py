"""Itemsets of numbered transactions."""

from dataclasses import dataclass

import numpy as np

from stream_app.compiled import Array
from stream_app.errors import InputError
from stream_app.itemsets.walk import walk
from stream_app.itemsets.work import CHARM, MAFIA, Database, Task, new_stores, new_work, with_room
from stream_app.progress import Progress, unwatched
from stream_app.rules.rows import Rows, distinct, gather, renumber, sort_rows, tally, transpose
from stream_app.threads import in_parallel

ANY_SIZE = 1 << 31
_ITEMS_A_SET = 20  # long sets count as several towards the limit
_LEAST_ITEM_LIMIT = 100_000_000
_PARTS = 8
_STEPS = 1 << 16  # between looks at the limit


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
    database, numbers = prepare(rows, np.ones(len(starts) - 1, np.int64), min_count)
    return search(database, numbers, CHARM, min_count, limit)


def prepare(rows: Rows, weights: Array, min_count: int, max_count: int = ANY_SIZE) -> tuple[Database, Array]:
    """Drop rare and over-common items, and merge equal rows. Also gives the caller's number for each item left."""
    counts = tally(rows, weights, int(rows.values.max(initial=-1)) + 1)
    kept = np.flatnonzero((counts >= max(min_count, 1)) & (counts <= max_count))
    kept = kept[np.argsort(counts[kept], kind="stable")].astype(np.int32)
    rows, weights = merged(renumber(rows, kept, len(counts)), weights)
    return Database(rows, weights, transpose(rows, np.arange(len(weights), dtype=np.int32), len(kept))), kept


def merged(rows: Rows, weights: Array) -> tuple[Rows, Array]:
    """Each set of items once, sorted, with the total weight of its rows."""
    twins, sets = distinct(rows)
    return Rows(sets.starts[:-1], sets.values), np.bincount(twins, weights).astype(np.int64)


def search(
    database: Database,
    numbers: Array,
    algorithm: int,
    min_count: int,
    limit: int,
    max_size: int = ANY_SIZE,
    progress: Progress = unwatched,
) -> Itemsets:
    """The most frequent first. Maximal sets are found on one core, as each root's prune the next root's search."""
    parts = 1 if algorithm >= MAFIA else _PARTS
    task = Task(algorithm, max(int(min_count), 1), ANY_SIZE if algorithm >= MAFIA else max_size, parts)
    done = np.zeros((parts, 3), np.int64)  # sets, their items, and roots

    def search_part(part: int) -> Itemsets:
        work, stores, is_done = new_work(database, part), new_stores(), False
        while not is_done:
            stores = with_room(stores, work.needs)
            is_done = walk(database, task, work, stores, _STEPS)
            found = work.cursor["found"][0]
            done[part] = found, stores.starts[found], work.cursor["root"][0] // parts
            sets, items, roots = done.sum(axis=0).tolist()
            _check_limit(sets, items, limit)
            progress("Mining", roots / max(len(numbers), 1))
        result = Rows(stores.starts[: found + 1], numbers.take(stores.items[: stores.starts[found]]))
        sort_rows(result)
        return Itemsets(*result, stores.counts[:found])

    found = _joined(list(in_parallel(search_part, range(parts))))
    return found.take(np.argsort(-found.counts, kind="stable"))


def _joined(parts: list[Itemsets]) -> Itemsets:
    lengths, items, counts = map(
        np.concatenate, zip(*((np.diff(part.starts), part.items, part.counts) for part in parts), strict=True)
    )
    return Itemsets(*Rows.of_lengths(lengths, items), counts)


def _check_limit(sets: int, items: int, limit: int) -> None:
    most_items = max(_ITEMS_A_SET * limit, _LEAST_ITEM_LIMIT)
    if sets > limit or items > most_items:
        excess = f"{limit:,} itemsets" if sets > limit else f"{most_items:,} items in the itemsets"
        raise TooManySets(f"There are more than {excess}.")
