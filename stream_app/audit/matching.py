"""Which pattern a flood resembles, and what it has yet to raise.

An alarm is a key: its source's number in the upper half, its name's in the lower.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from stream_app.audit.clusters import presence_weights
from stream_app.audit.patterns import MIN_SIMILARITY, FloodPattern, Member
from stream_app.compiled import Array, subkernel

NO_PATTERN = -1
NAME_BITS = (1 << 32) - 1
MAX_EXPECTED = 20
LIKELY = 0.5
_STRAY = 0.002  # the chance that a flood's next alarm is a given one outside its pattern
_OUT_OF_TURN = 0.2  # the share of a pattern's alarms that come at any place

CELL = np.dtype([(name, np.float32) for name in ("share", "place", "spread", "peak", "floor", "presence")])
TRAITS = np.dtype([(name, np.float64) for name in ("prior", "absence", "size", "trust", "opening", "score")])


class Library(NamedTuple):
    """Patterns as tables. An item is a position in `keys`; the one after the last stands for every other alarm."""

    mask: int  # the part of a key that tells alarms apart
    keys: Array  # sorted
    cells: Array  # CELL by item and pattern
    traits: Array  # TRAITS by pattern; `score` is scratch
    members: Array  # by pattern, its items in order and then -1
    seen: Array  # scratch, by item

    @classmethod
    def of(cls, patterns: Sequence[FloodPattern], key_of: Callable[[Member], int]) -> "Library":
        mask = -1 if any(member.source for pattern in patterns for member in pattern.members) else NAME_BITS
        listed = [[key_of(member) & mask for member in pattern.members] for pattern in patterns]
        keys = np.array(sorted({key for row in listed for key in row}), np.int64)
        cells, traits = np.zeros((len(keys) + 1, len(patterns)), CELL), np.zeros(len(patterns), TRAITS)
        members = np.full((len(patterns), max(map(len, listed), default=0)), -1, np.int64)
        cells["spread"] = 1
        for number, pattern in enumerate(patterns):
            items = members[number, : len(pattern.members)] = np.searchsorted(keys, listed[number])
            share, place, spread = np.array([(m.share, m.place, m.spread) for m in pattern.members]).T
            # A spread measured on few floods is too narrow.
            sightings = share * pattern.floods
            spread = (spread * sightings + 2 * (1 + share.sum() / 8)) / (sightings + 2) + 0.5
            for name, values in (("share", share), ("place", place), ("spread", spread)):
                cells[name][items, number] = values
        floods = np.array([pattern.floods for pattern in patterns], np.float64)
        traits["prior"], traits["trust"] = np.log(floods), floods / (floods + 1)
        traits["opening"] = [pattern.opening for pattern in patterns]
        traits["size"] = cells["share"].sum(axis=0, dtype=np.float64)
        cells["peak"] = np.log(np.maximum(cells["share"] / (2 * cells["spread"]), _STRAY))
        cells["floor"] = np.log(np.maximum(cells["share"] * _OUT_OF_TURN / np.maximum(traits["size"], 1), _STRAY))
        cells["presence"], traits["absence"] = presence_weights(cells["share"])
        return cls(mask, keys, cells, traits, members, np.zeros(len(keys) + 1, np.bool_))


@subkernel
def _item(library: Library, key: int) -> int:
    keys, wanted = library.keys, key & library.mask
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) >> 1
        if keys[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low if low < len(keys) and keys[low] == wanted else len(keys)


@subkernel
def resemble(library: Library, keys: Array, is_whole: bool) -> tuple[int, float]:
    """The likeliest pattern for these different alarms, and the similarity. Leaves each pattern's score.

    A flood under way is judged by which alarms came in which places; a whole one also by those that it lacks.
    """
    traits = library.traits
    for pattern in range(len(traits)):
        traits[pattern]["score"] = traits[pattern]["prior"] + is_whole * traits[pattern]["absence"]
    for place in range(len(keys)):
        item = _item(library, keys[place])
        for pattern in range(len(traits)):
            cell = library.cells[item, pattern]
            in_place = max(cell["floor"], cell["peak"] - abs(place - cell["place"]) / cell["spread"])
            traits[pattern]["score"] += cell["presence"] if is_whole else in_place
    best = NO_PATTERN
    for pattern in range(len(traits)):
        if len(keys) < traits[pattern]["opening"]:  # such as chatter of one of its alarms
            traits[pattern]["score"] = -np.inf
        elif best == NO_PATTERN or traits[pattern]["score"] > traits[best]["score"]:
            best = pattern
    if best == NO_PATTERN:
        return best, 0.0
    common = 0.0
    for place in range(len(keys)):
        common += library.cells[_item(library, keys[place]), best]["share"]
    similarity = 2 * common / (len(keys) + (traits[best]["size"] if is_whole else len(keys)))
    return best if similarity >= MIN_SIMILARITY else NO_PATTERN, similarity


@subkernel
def _still_to_come(library: Library, item: int, pattern: int, passed: int) -> float:
    """The chance that a flood of this pattern raises an alarm that is not among its first `passed`."""
    cell = library.cells[item, pattern]
    overdue = (passed - 0.5 - cell["place"]) / cell["spread"]
    tail = np.exp(-abs(overdue)) / 2
    share = cell["share"] * library.traits[pattern]["trust"]
    later = share * (tail if overdue > 0 else 1 - tail)
    return float(later / (1 - share + later))


@subkernel
def expect(library: Library, keys: Array, best: int, members: Array, chances: Array) -> int:
    """After `resemble`: write which of the best pattern's members are likely to follow, and give their number."""
    traits, top, total, count = library.traits, library.traits[best]["score"], 0.0, 0
    for pattern in range(len(traits)):
        traits[pattern]["score"] = np.exp(traits[pattern]["score"] - top)
        total += traits[pattern]["score"]
    for key in keys:
        library.seen[_item(library, key)] = True
    for member in range(library.members.shape[1]):
        item, chance = library.members[best, member], 0.0
        if item < 0 or count == MAX_EXPECTED:
            break
        for pattern in range(len(traits)):
            if not library.seen[item] and traits[pattern]["score"] > 0.001:
                chance += traits[pattern]["score"] / total * _still_to_come(library, item, pattern, len(keys))
        if chance >= LIKELY:
            members[count], chances[count] = member, chance
            count += 1
    for key in keys:
        library.seen[_item(library, key)] = False
    return count
