"""The itemsets that users ask for, by name."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stream_app.compiled import Array
from stream_app.errors import InputError
from stream_app.itemsets.mining import ANY_SIZE, Itemsets, TooManySets, prepare, search
from stream_app.itemsets.settings import ALGORITHMS, ItemsetSettings
from stream_app.itemsets.transactions import Transactions
from stream_app.itemsets.tuples import as_tuples
from stream_app.itemsets.work import CHARM, ECLAT, FPMAX, MAFIA
from stream_app.progress import Progress, unwatched
from stream_app.rules.rows import Rows, gather, tally

_CODES = {"eclat": ECLAT, "charm": CHARM, "mafia": MAFIA, "fpmax": FPMAX}
_SPARSE = 0.001  # with a lower share of the frequent items in a row, bitmaps are mostly zeros
_MAX_TRANSACTIONS = (1 << 31) - 1
_WORDS_AT_ONCE = 1 << 17
_WHOLE_NUMBER = re.compile(r"-?\d{1,30}")
_FEWER = {
    "frequent": "Raise --min-count, set --max-size or --max-support, or ask for --kind closed or maximal.",
    "closed": "Raise --min-count, set --max-size or --max-support, or ask for --kind maximal.",
    "maximal": "Raise --min-count, or leave out the commonest items with --max-support.",
}


@dataclass(frozen=True)
class NamedItemsets(Itemsets):
    """The most frequent first. `items` are positions in `names`, which are in order."""

    names: list[Any]
    transactions: int
    min_count: int
    algorithm: str

    def tuples(self) -> Array:
        """The names in each set."""
        return as_tuples(Rows(self.starts, self.items), self.names)

    def lines(self) -> Iterator[bytes]:
        """`a b c (count)` for each set, as UTF-8 in pieces."""
        counts, ends = np.unique(self.counts, return_inverse=True)
        words = [f"{as_word(name)} ".encode() for name in self.names] + [b"(%d)\n" % n for n in counts.tolist()]
        letters = Rows.of_lengths(np.array([len(word) for word in words]), np.frombuffer(b"".join(words), np.uint8))
        text = np.insert(self.items, self.starts[1:], ends + len(self.names))
        for start in range(0, len(text), _WORDS_AT_ONCE):
            yield gather(letters, text[start : start + _WORDS_AT_ONCE]).values.astype(np.uint8).tobytes()


def as_word(name: str) -> str:
    """As a JSON string if it would otherwise read as several items, or act on a terminal."""
    if name.isprintable() and " " not in name and '"' not in name:
        return name
    return json.dumps(name, ensure_ascii=not name.isprintable())


def find(transactions: Transactions, settings: ItemsetSettings, progress: Progress = unwatched) -> NamedItemsets:
    total, size = transactions.total, len(transactions.names)
    if total > _MAX_TRANSACTIONS:
        raise InputError(f"There are {total:,} transactions; the limit is {_MAX_TRANSACTIONS:,}. Mine a sample.")
    least, counts = settings.least_count(total), tally(transactions.rows, transactions.weights, size)
    kept = np.flatnonzero((counts >= least) & (counts <= settings.most_count(total))).tolist()
    kept = _in_name_order(kept, transactions.names)
    database = prepare(transactions.rows, transactions.weights, counts, np.array(kept, np.int32))
    is_sparse = len(database.rows.values) < _SPARSE * len(database.weights) * len(kept)
    algorithm = ALGORITHMS[settings.kind][-is_sparse] if settings.algorithm == "auto" else settings.algorithm
    max_size = settings.max_size or ANY_SIZE
    try:
        found = search(database, _CODES[algorithm], least, settings.max_results, max_size, progress)
    except TooManySets as error:
        raise TooManySets(f"{error} {_FEWER[settings.kind]} With the memory for more, raise --max-results.") from None
    if settings.min_size or settings.max_size:
        sizes = np.diff(found.starts)
        found = found.take(np.flatnonzero((sizes >= (settings.min_size or 1)) & (sizes <= max_size)))
    names = [transactions.names[item] for item in kept]
    return NamedItemsets(found.starts, found.items, found.counts, names, total, least, algorithm)


def _in_name_order(items: list[int], names: Sequence[Any]) -> list[int]:
    """Whole numbers by value, also when they are text, and then the rest as text."""
    if isinstance(names, range):
        return items

    def order(item: int) -> tuple[bool, int, str]:
        text = str(names[item])
        is_number = bool(_WHOLE_NUMBER.fullmatch(text))
        return not is_number, int(text) if is_number else 0, text

    return sorted(items, key=order)
