"""Growing sequences at their end, depth first.

A pattern keeps the terms at which it can end, each with the latest time at which it can then have started.
That is all that the constraints on gaps and span need, and those times never fall along a sequence.
"""

from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array, kernel, subkernel
from stream_app.rules.rows import Rows, row

PATTERN = np.dtype([(name, "i8") for name in ("parent", "item", "terms", "last_size", "support", "first_end", "end")])
END = np.dtype([("term", "i8"), ("start", "i8")])
TALLY = np.dtype([("ends", "i8"), ("support", "i8"), ("sequence", "i8"), ("pattern", "i8")])
DONE, TOO_MANY, OUT_OF_ROOM = range(3)


class Terms(NamedTuple):
    """In order of sequence, then time."""

    sequence: Array
    time: Array
    items: Rows


class Limits(NamedTuple):
    support: int
    min_gap: int
    max_gap: int
    span: int
    terms: int
    items: int
    parts: int  # the work is shared out by first item
    part: int


class Work(NamedTuple):
    patterns: Array
    waiting: Array  # a stack of patterns, whose ends lie in `ends` in the same order
    ends: Array
    reachable: Array
    tallies: Array  # by item
    touched: Array
    sizes: Array  # of `patterns`, `waiting` and `ends`


@kernel
def grow(terms: Terms, limits: Limits, work: Work) -> int:
    """Pattern 0 is the empty one."""
    sizes = work.sizes
    for term in range(len(terms.time)):
        work.reachable[term]["term"], work.reachable[term]["start"] = term, terms.time[term]
    for tally in work.tallies:
        tally["sequence"] = -1
    sizes[0] = 1
    status = _extend(terms, limits, work, 0, work.reachable, True)
    while sizes[1] and status == DONE:
        sizes[1] -= 1
        parent = work.waiting[sizes[1]]
        pattern = work.patterns[parent]
        ends, sizes[2] = work.ends[pattern["first_end"] : pattern["end"]], pattern["end"]
        if pattern["last_size"] < limits.items:
            status = _extend(terms, limits, work, parent, ends, False)
        if pattern["terms"] < limits.terms and status == DONE:
            status = _extend(
                terms, limits, work, parent, work.reachable[: _reach(terms, limits, ends, work.reachable)], True
            )
    return status


@subkernel
def _reach(terms: Terms, limits: Limits, ends: Array, reachable: Array) -> int:
    """List the terms that can come next, each with the start that its latest possible predecessor has."""
    count = term = 0
    for position in range(len(ends)):
        end, start = ends[position]["term"], ends[position]["start"]
        sequence, until = terms.sequence[end], min(terms.time[end] + limits.max_gap, start + limits.span)
        if position + 1 < len(ends) and terms.sequence[ends[position + 1]["term"]] == sequence:
            until = min(until, terms.time[ends[position + 1]["term"]] + limits.min_gap - 1)
        term = max(term, end + 1)
        while term < len(terms.time) and terms.sequence[term] == sequence and terms.time[term] <= until:
            if terms.time[term] >= terms.time[end] + limits.min_gap:
                reachable[count]["term"], reachable[count]["start"] = term, start
                count += 1
            term += 1
    return count


@subkernel
def _extend(terms: Terms, limits: Limits, work: Work, parent: int, ends: Array, as_new_term: bool) -> int:
    """Add the frequent patterns that one more item at these ends makes."""
    above, count, sizes = -1 if as_new_term else work.patterns[parent]["item"], 0, work.sizes
    for end in ends:
        sequence = terms.sequence[end["term"]]
        for item in row(terms.items, end["term"]):
            tally = work.tallies[item]
            work.touched[count] = item
            count += not tally["ends"]
            tally["ends"] += 1
            tally["support"] += tally["sequence"] != sequence
            tally["sequence"] = sequence
    first_child = sizes[0]
    for item in work.touched[:count]:
        tally = work.tallies[item]
        tally["pattern"] = 0
        if item > above and tally["support"] >= limits.support and (parent or item % limits.parts == limits.part):
            if sizes[0] == len(work.patterns) or sizes[2] + tally["ends"] > len(work.ends):
                return TOO_MANY if sizes[0] == len(work.patterns) else OUT_OF_ROOM
            child, father = work.patterns[sizes[0]], work.patterns[parent]
            child["parent"], child["item"], child["support"] = parent, item, tally["support"]
            child["terms"], child["last_size"] = (
                father["terms"] + as_new_term,
                1 if as_new_term else father["last_size"] + 1,
            )
            child["first_end"], child["end"] = sizes[2], sizes[2]
            tally["pattern"], work.waiting[sizes[1]] = sizes[0], sizes[0]
            sizes[0], sizes[1], sizes[2] = sizes[0] + 1, sizes[1] + 1, sizes[2] + tally["ends"]
        tally["ends"], tally["support"], tally["sequence"] = 0, 0, -1
    for end in ends[: len(ends) if sizes[0] > first_child else 0]:
        for item in row(terms.items, end["term"]):
            if work.tallies[item]["pattern"]:
                child = work.patterns[work.tallies[item]["pattern"]]
                work.ends[child["end"]]["term"], work.ends[child["end"]]["start"] = end["term"], end["start"]
                child["end"] += 1
    return DONE
