"""Where the lives in a table of readings begin and end, and which ended in failure."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from stream_app.compiled import Array
from stream_app.errors import InputError, shorten
from stream_app.files.columns import column_key, matching_columns, missing_column, named_columns
from stream_app.files.table import Table
from stream_app.life.runs import Histories, counts_cycles, rows_by_source
from stream_app.life.settings import EndingSettings
from stream_app.records.batch import AlarmBatch
from stream_app.records.maintenance import ACTIONS, read_action
from stream_app.records.readings import ReadingBatch

FAILED = "failed"
_FAILED_HEADER = "(is|has|machine|unit)?(failed|failure|broken|breakdown)|event(observed)?"
_RUNNING_HEADER = "(is)?(censored|suspended|stillrunning)"
_STATE_HEADER = "(machine|unit)?(status|state|outcome)"
_STATES = dict.fromkeys(["failed", "failure", "fail", "broken", "breakdown"], True)
_STATES |= dict.fromkeys(["running", "inservice", "censored", "suspended", "ok", "normal", "healthy"], False)
_ANSWERS = dict.fromkeys(["1", "10", "true", "yes", "y"], True) | dict.fromkeys(["0", "00", "false", "no", "n"], False)
_AT_THE_END = 3  # intervals between readings


class WithFailures:
    """A table whose column of failures reads as the channel `FAILED`, of ones and zeros."""

    def __init__(self, table: Table, column: int) -> None:
        self._table, self._column = table, column
        self._inverse = column in matching_columns(table, _RUNNING_HEADER, [])
        self.name, self.stem, self.decimal, self.misshapen = table.name, table.stem, table.decimal, table.misshapen
        self.sample = table.sample
        self.columns = [FAILED if number == column else name for number, name in enumerate(table.columns)]

    def blocks(self, columns: Sequence[int]) -> Iterator[tuple[list[pa.Array], float]]:
        for arrays, done in self._table.blocks(columns):
            yield [self._flags(a) if c == self._column else a for c, a in zip(columns, arrays, strict=True)], done

    def locate(self, records: Sequence[int]) -> list[str]:
        return self._table.locate(records)

    def _flags(self, cells: pa.Array) -> pa.Array:
        coded = cells.cast(pa.string()).dictionary_encode()
        return pa.array(list(map(self._flag, coded.dictionary.to_pylist())), pa.float64()).take(coded.indices)

    def _flag(self, cell: str) -> float | None:
        word, header = column_key(cell), self._table.columns[self._column]
        if word in ("", "nan", "na", column_key(header)) and word not in _STATES:
            return None
        if word not in _STATES and word not in _ANSWERS:
            raise InputError(
                f"{self.name} has {shorten(cell)} in its column {shorten(header)}. Write failed or running, or 1 or 0; "
                "or leave the column out with --ignore."
            )
        return float(_STATES[word] if word in _STATES else _ANSWERS[word] != self._inverse)


def with_failures(table: Table, named: str | None, ignored: list[int]) -> Table:
    found = named_columns(table, named) or matching_columns(table, f"{_FAILED_HEADER}|{_RUNNING_HEADER}", ignored)
    if named and not named_columns(table, named):
        raise missing_column(table, f"has no column {shorten(named)}, which --failed names")
    found = found or [
        column
        for column in matching_columns(table, _STATE_HEADER, ignored)
        if all(column_key(row[column]) in ("", *_STATES) for row in table.sample)
    ]
    return WithFailures(table, found[0]) if found else table


def find_endings(
    readings: ReadingBatch, flags: Array | None, maintenance: AlarmBatch | None, timed: bool, settings: EndingSettings
) -> tuple[Histories, str]:
    """`flags` is the column of failures. Also says what told failed units from running ones."""
    sources, replaced = rows_by_source(readings), np.zeros(len(readings), bool)
    failed = np.ones(len(readings), bool) if flags is None else flags > 0
    lasts = {name: rows[-1] for name, rows in sources.items()}
    removed, basis = set(), "every unit is taken to have failed at its last reading"
    if maintenance is not None:
        if not timed:
            raise InputError("A maintenance log needs readings with times. Name their column with --time.")
        removed, basis = _apply_log(maintenance, readings, sources, replaced, failed, flags), "by the maintenance log"
    if flags is not None:
        basis = "by the column of failures"
        for rows in sources.values():
            replaced[rows[1:]] |= failed[rows[:-1]] & ~failed[rows[1:]]
    if settings.running:
        running, basis = set(settings.running) - {"none"}, "by --running"
        if unknown := running - sources.keys():
            raise InputError(f"--running names {shorten(min(unknown))}, which is no source in these readings.")
        failed[list(lasts.values())] = [name not in running for name in lasts]
    elif flags is None and maintenance is None and timed:
        basis = "units that were read up to the table's last time are taken to be running; see --running"
        for rows in sources.values():
            if readings.time[-1] - readings.time[rows[-1]] <= _AT_THE_END * _interval(readings, rows):
                failed[rows[-1]] = False
    return Histories(readings, replaced, failed, frozenset(removed)), basis


def from_new(histories: Histories) -> Histories:
    """With each source's first reading as that of a new unit. A cycle counter speaks for itself."""
    if not counts_cycles(histories.readings):
        histories.replaced[np.unique(histories.readings.source, return_index=True)[1]] = True
    return histories


def _apply_log(
    log: AlarmBatch,
    readings: ReadingBatch,
    sources: dict[str, Array],
    replaced: Array,
    failed: Array,
    flags: Array | None,
) -> set[str]:
    """If the log has no action `failed`, each replacement follows a failure. Returns the sources left without readings."""
    actions = [FAILED if _STATES.get(column_key(name)) else read_action(name) for name in log.alarm_names]
    if None in actions:
        unknown = shorten(log.alarm_names[actions.index(None)])
        raise InputError(f"The maintenance log has the action {unknown}. Actions are: {FAILED}, {', '.join(ACTIONS)}.")
    if not sources.keys() & set(log.source_names):
        raise InputError("The maintenance log names none of the readings' sources. Spell them alike in both.")
    times = defaultdict(list)
    for time, source, action in zip(log.time.tolist(), log.source.tolist(), log.alarm.tolist(), strict=True):
        times[log.source_names[source], actions[action]].append(time)
    removed = set()
    failed &= flags is not None
    for name, rows in sources.items():
        own, fitted = readings.time[rows], np.array(times[name, read_action("replaced")], np.int64)
        firsts = np.searchsorted(own, fitted[fitted >= own[0] - _AT_THE_END * _interval(readings, rows)])
        broke = np.searchsorted(own, times[name, FAILED], "right")
        # The readings of a broken unit, up to its replacement, are no part of its life.
        ends = np.union1d(firsts, broke[broke > 0]).astype(np.int64)
        replaced[rows[ends[ends < len(rows)]]] = True
        failures = broke if FAILED in actions else firsts if flags is None else broke[:0]
        failed[rows[failures[failures > 0] - 1]] = True
        if len(rows) in firsts:
            removed.add(name)
    return removed


def _interval(readings: ReadingBatch, rows: Array) -> float:
    return float(np.median(np.diff(readings.time[rows]))) if len(rows) > 1 else 0.0
