"""Who watches which sources, and for how long the log watched them."""

from typing import NamedTuple

import numpy as np

from stream_app.audit.episodes import PERIOD, grouped
from stream_app.compiled import Array
from stream_app.errors import InputError
from stream_app.records.durations import DAY
from stream_app.records.journal import AlarmJournal
from stream_app.records.names import encode

_LEAST_GAP = 7 * DAY
_GAP_FACTOR = 20  # times the longest ordinary silence
_ALARMS_A_GAP = 100


class Consoles(NamedTuple):
    kind: str  # area, source or plant
    names: list[str]
    of_row: Array
    order: Array  # the rows console by console
    end: Array  # by console
    length: Array  # by console, the time on record
    stretches: Array  # rows of start, end and the number of consoles on record between them
    has_gaps: bool

    @classmethod
    def of(cls, journal: AlarmJournal, kind: str, sources_are_files: bool) -> "Consoles":
        log = journal.onsets
        if kind == "area" and not any(log.areas()):
            raise InputError("--console area needs a log with areas. Name their column with --area.")
        if kind == "auto":
            kind = "area" if any(log.areas()) else "source" if sources_are_files else "plant"
        by_kind = {
            "area": [area or "(no area)" for area in log.areas()],
            "source": log.source_names,
            "plant": ["plant"] * len(log.source_names),
        }
        of_source, names = encode(by_kind[kind])
        of_row = of_source[log.source]
        order = grouped(of_row)
        if kind == "source" and sources_are_files:  # each file starts and stops when it does
            lasts = log.time if journal.cleared is None else np.maximum(log.time, journal.cleared)
            files = np.split(order, np.cumsum(np.bincount(of_row))[:-1])
            records, each = [_on_record(log.time[rows], lasts[rows].max()) for rows in files], 1
        else:
            records, each = [_on_record(log.time, journal.end)], len(names)
        end = np.repeat([record[-1, 1] for record in records], each)
        length = np.repeat([np.diff(record).sum() for record in records], each)
        stretches = np.pad(np.concatenate(records), [(0, 0), (0, 1)], constant_values=each)
        return cls(
            kind, names, of_row, order, end, np.maximum(length, PERIOD), stretches, len(stretches) > len(records)
        )


def _on_record(time: Array, end: int) -> Array:
    """Rows of start and end. A silence far longer than the rest is a gap between exports, and would flatter rates."""
    time = np.append(time, end)
    silences = np.diff(time)
    most = len(silences) // _ALARMS_A_GAP
    longest = np.sort(np.partition(silences, -most - 1)[-most - 1 :])
    apart = longest[1:][longest[1:] > np.maximum(_GAP_FACTOR * longest[:-1], _LEAST_GAP)]
    gaps = np.flatnonzero(silences >= apart[0]) if len(apart) else np.zeros(0, np.int64)
    return np.stack([time[np.append(0, gaps + 1)], time[np.append(gaps, -1)]], axis=1)
