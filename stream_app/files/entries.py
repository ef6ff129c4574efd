"""A journal's onsets and clears, and which clear ends which onset."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from stream_app.compiled import Array, kernel
from stream_app.records.batch import AlarmBatch
from stream_app.records.journal import AlarmJournal
from stream_app.records.names import compact, unite
from stream_app.records.times import NO_TIME, to_numpy


@dataclass(frozen=True)
class Entries:
    """The rows that are kept. What a log lacks, or its reader does not need, is None."""

    rows: AlarmBatch  # a clear has the name of the alarm that it ends
    is_clear: Array
    cleared: Array | None  # the clear time that a row itself gives
    priority: Array | None
    priority_names: list[str]
    end: int

    def take(self, rows: slice | Array) -> Self:
        cleared, priority = (None if column is None else column[rows] for column in (self.cleared, self.priority))
        return replace(
            self, rows=self.rows.take(rows), is_clear=self.is_clear[rows], cleared=cleared, priority=priority
        )

    def in_time_order(self) -> Self:
        """Equal times keep their order."""
        time = self.rows.time
        return self if (time[1:] >= time[:-1]).all() else self.take(np.argsort(time, kind="stable"))

    @classmethod
    def join(cls, parts: Sequence["Entries"]) -> Self:
        def filled(column: Array | None, part: Entries, blank: np.generic) -> Array:
            return np.full(len(part.rows), blank) if column is None else column

        cleared = priority = None
        names: list[str] = []
        if any(part.cleared is not None for part in parts):
            cleared = np.concatenate([filled(part.cleared, part, np.int64(NO_TIME)) for part in parts])
        if any(part.priority is not None for part in parts):
            priority, names = unite(
                [(filled(part.priority, part, np.int32(0)), part.priority_names or [""]) for part in parts]
            )
        rows, is_clear = AlarmBatch.join([part.rows for part in parts]), np.concatenate([p.is_clear for p in parts])
        return cls(rows, is_clear, cleared, priority, names, max(part.end for part in parts))


def to_journal(entries: Entries) -> AlarmJournal:
    """From entries in time order. An onset ends at its row's clear time, or else at its alarm's next clear."""
    if entries.is_clear.any():
        cleared = _next_clears(entries)
        if entries.cleared is not None:
            cleared = np.where(entries.cleared == NO_TIME, cleared, entries.cleared)
        entries = replace(entries, cleared=cleared).take(~entries.is_clear)
    priority, names = (None, []) if entries.priority is None else compact(entries.priority, entries.priority_names)
    has_clears = entries.cleared is not None and bool((entries.cleared != NO_TIME).any())
    return AlarmJournal(
        entries.rows.compact(),
        entries.cleared if has_clears else None,
        priority if any(names) else None,
        names if any(names) else [],
        entries.end,
    )


def _next_clears(entries: Entries) -> Array:
    rows, is_clear = entries.rows, entries.is_clear
    cleared = _next_of_same_alarm(rows, rows.alarm, is_clear)
    # A clear may name just the tag, as `FIC101 RTN` does after `FIC101 HI`.
    is_raised = np.zeros(len(rows.alarm_names), bool)
    is_raised[rows.alarm[~is_clear]] = True
    tags = {name: code for code, name in enumerate(rows.alarm_names) if name and not is_raised[code]}
    tag_of = np.array([tags.get(name.rpartition(" ")[0], code) for code, name in enumerate(rows.alarm_names)])
    if (tag_of != np.arange(len(tag_of))).any():
        by_tag = _next_of_same_alarm(rows, tag_of[rows.alarm], is_clear & ~is_raised[rows.alarm])
        cleared = np.where((cleared == NO_TIME) | ((by_tag != NO_TIME) & (by_tag < cleared)), by_tag, cleared)
    return cleared


def _next_of_same_alarm(rows: AlarmBatch, alarm: Array, is_clear: Array) -> Array:
    pair = rows.source.astype(np.int64) * len(rows.alarm_names) + alarm
    pairs = len(rows.source_names) * len(rows.alarm_names)
    if pairs > len(rows):
        distinct = pa.Array.from_buffers(pa.int64(), len(pair), [None, pa.py_buffer(pair)]).dictionary_encode()
        pair, pairs = to_numpy(distinct.indices).astype(np.int64), len(distinct.dictionary)
    cleared = np.empty(len(rows), np.int64)
    _carry_clears_back(rows.time, pair, is_clear, np.full(pairs, NO_TIME), cleared)
    return cleared


@kernel
def _carry_clears_back(time: Array, pair: Array, is_clear: Array, next_clear: Array, cleared: Array) -> None:
    for row in range(len(time) - 1, -1, -1):
        if is_clear[row]:
            next_clear[pair[row]] = time[row]
        cleared[row] = next_clear[pair[row]]
