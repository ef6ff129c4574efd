"""One table's rows into alarms: every row is used, skipped for a reason, or bad."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.compiled import Array
from stream_app.errors import InputError, shorten
from stream_app.files.columns import Layout
from stream_app.files.options import NO_STATE, ReadOptions, listed
from stream_app.files.report import MAX_BAD_ROWS_LISTED, ReadReport
from stream_app.files.table import Table
from stream_app.files.time_column import TimeColumn
from stream_app.records.batch import AlarmBatch
from stream_app.records.names import fault_in, tidy
from stream_app.records.states import State, is_plainly_no_onset, is_return_to_normal, read_state
from stream_app.records.times import NO_TIME, to_numpy
from stream_app.threads import one_ahead

_JOINER = "\x1f"
_EMPTY, _HEADER, _OTHER_STATE = "empty", "repeated header", "not an onset"
_SKIPS = {_EMPTY, _HEADER, _OTHER_STATE, *State}
_MISSHAPEN, _BAD_TIME, _BAD_STATE = "wrong number of fields", "unreadable time", "unknown state"
_CURES = {
    _MISSHAPEN: "Each row must have as many fields as the header",
    _BAD_TIME: "Name the right column with --time; it needs a date, as in 2026-03-01 13:12:05, or epoch seconds",
    _BAD_STATE: "Name the values that mean an onset with --onset, or give --state none to take every row",
}


@dataclass(frozen=True)
class _Coded:
    """A column of text: each row's index into its distinct values."""

    codes: Array
    values: list[str]

    @classmethod
    def of(cls, blocks: list[pa.DictionaryArray]) -> "_Coded":
        column = pa.chunked_array(blocks, pa.dictionary(pa.int32(), pa.string())).combine_chunks()
        values = [" ".join(filter(None, map(_unquoted, text.split(_JOINER)))) for text in column.dictionary.to_pylist()]
        if all(re.fullmatch(r"(\d+\.0)?", value) for value in values):  # whole numbers that were saved as fractions
            values = [value.removesuffix(".0") for value in values]
        return cls(to_numpy(column.indices), values)

    def first_for(self, keys: "_Coded", usable: Array) -> list[str]:
        """For each value of `keys`, the first that is not blank here."""
        rows = np.flatnonzero(usable & self.rows_where(bool))
        first = dict(zip(*(part.tolist() for part in np.unique(keys.codes[rows], return_index=True)), strict=True))
        return [self.values[self.codes[rows[first[key]]]] if key in first else "" for key in range(len(keys.values))]

    def rows_where(self, test: Callable[[str], object]) -> Array:
        return np.asarray(np.array([bool(test(value)) for value in self.values], bool)[self.codes])


class _Verdicts:
    """For each row, the first reason given for not using it."""

    def __init__(self, rows: int) -> None:
        self.codes = np.zeros(rows, np.uint8)
        self.reasons: list[tuple[str, Callable[[int], str]]] = [("", str)]

    def mark(self, rows: Array, reason: str, value_of: Callable[[int], str] = lambda row: "") -> None:
        if rows.any():
            self.codes[rows & (self.codes == 0)] = len(self.reasons)
            self.reasons.append((reason, value_of))

    def mark_values(self, column: _Coded, judge: Callable[[str], str | None]) -> None:
        judged = {value: judge(value) for value in column.values}
        for reason in sorted({reason for reason in judged.values() if reason}):
            rows = column.rows_where(lambda value, reason=reason: judged[value] == reason)  # type: ignore[misc]
            self.mark(rows, reason, lambda row: column.values[column.codes[row]])


def read_rows(
    table: Table, layout: Layout, options: ReadOptions, progress: Callable[[float], None]
) -> tuple[AlarmBatch, ReadReport]:
    """The table's alarms, in its order unless that is newest first."""
    times, (source, alarm, area, label, *markers) = _read_columns(table, layout, options, progress)
    time = times.settle()
    blank_time = np.zeros(len(time), bool)
    blank_time[np.concatenate(times.blank)] = True

    verdicts = _Verdicts(len(time))
    verdicts.mark(blank_time & alarm.rows_where(lambda name: not name), _EMPTY)
    heading = " ".join(table.columns[column] for column in layout.alarm).casefold()
    verdicts.mark((time == NO_TIME) & alarm.rows_where(lambda name: name.casefold() == heading), _HEADER)
    for column in markers[len(layout.states) :]:
        verdicts.mark_values(column, _judge_hint)
    for column in markers[: len(layout.states)]:
        verdicts.mark_values(column, _state_judge(column.values, listed(options.onset)))
    if listed(options.state) != [NO_STATE]:
        verdicts.mark(alarm.rows_where(is_return_to_normal), State.CLEARED)
    verdicts.mark(blank_time, "no time")
    verdicts.mark(time == NO_TIME, _BAD_TIME, lambda row: times.unreadable.get(row, ""))
    if layout.source:
        verdicts.mark_values(source, lambda name: fault_in(name, "source"))
    verdicts.mark_values(alarm, lambda name: fault_in(name, "alarm"))

    source_names = [tidy(f"{layout.source_label or ''} {name}") for name in source.values]
    areas = area.first_for(source, verdicts.codes == 0) if layout.area else []
    batch = AlarmBatch(time, source.codes, alarm.codes, source_names, alarm.values, areas)
    if verdicts.codes.any():
        batch = batch.take(verdicts.codes == 0)
    if len(batch) and batch.time[0] > batch.time[-1] and (batch.time[1:] <= batch.time[:-1]).all():
        batch = batch.take(slice(None, None, -1))
    report = _account(table, verdicts)
    report.layouts.append(layout.describe(table.columns))
    if layout.label:
        report.labels = dict(zip(alarm.values, label.first_for(alarm, verdicts.codes == 0), strict=True))
    return batch, report


def _read_columns(
    table: Table, layout: Layout, options: ReadOptions, progress: Callable[[float], None]
) -> tuple[TimeColumn, list[_Coded]]:
    groups = [
        layout.source,
        layout.alarm,
        layout.area,
        layout.label,
        *([column] for column in layout.states + layout.hints),
    ]
    wanted = sorted({column for group in (layout.time, *groups) for column in group})
    times = TimeColumn(table.name, options.time_format)
    coded: list[list[pa.DictionaryArray]] = [[] for _ in groups]
    for arrays, done in one_ahead(table.blocks(wanted)):
        block = dict(zip(wanted, arrays, strict=True))
        parts = [block[column] for column in layout.time]
        times.add(parts[0] if len(parts) == 1 else _joined(parts, " "))
        for blocks, group in zip(coded, groups, strict=True):
            if group:
                blocks.append(_joined([block[column] for column in group], _JOINER).dictionary_encode())
        progress(done)
    blank = _Coded(np.zeros(times.rows, np.int32), [""])
    return times, [_Coded.of(blocks) if blocks else blank for blocks in coded]


def _joined(columns: Sequence[pa.Array], joiner: str) -> pa.Array:
    texts = [column.cast(pa.string()) for column in columns]
    texts = [text.fill_null("") if text.null_count else text for text in texts]
    return texts[0] if len(texts) == 1 else pc.binary_join_element_wise(*texts, joiner)


def _unquoted(cell: str) -> str:
    """Quotes that follow a space after the separator reach us as text."""
    name = tidy(cell)
    return tidy(name[1:-1]) if cell.startswith(' "') and name.endswith('"') else name


def _judge_hint(value: str) -> str | None:
    if is_return_to_normal(value):
        return State.CLEARED
    return read_state(value) if is_plainly_no_onset(value) else None


def _state_judge(values: list[str], onsets: list[str]) -> Callable[[str], str | None]:
    named = {onset.casefold() for onset in onsets}
    # Some journals fill the column only for clears and acknowledgements.
    blank_is_onset = not any(value.casefold() in named or read_state(value) is State.RAISED for value in values)

    def judge(value: str) -> str | None:
        state = read_state(value)
        if value.casefold() in named or (state is State.RAISED and not named) or (not value and blank_is_onset):
            return None
        if named and state in (None, State.RAISED):
            return _OTHER_STATE
        return state or _BAD_STATE

    return judge


def _account(table: Table, verdicts: _Verdicts) -> ReadReport:
    counts = np.bincount(verdicts.codes, minlength=len(verdicts.reasons)).tolist()
    reasons = Counter(_MISSHAPEN if text else _EMPTY for _, text in table.misshapen)
    for (reason, _), count in zip(verdicts.reasons[1:], counts[1:], strict=True):
        reasons[str(reason)] += count
    report = ReadReport(rows=len(verdicts.codes) + len(table.misshapen), alarms=counts[0])
    for reason, count in (+reasons).items():
        (report.skipped if reason in _SKIPS else report.bad)[reason] = count
    report.bad_rows = _list_bad_rows(table, verdicts)
    if (
        report.bad.total() > report.alarms + report.skipped.total() - report.skipped[_EMPTY]
        or report.bad[_BAD_STATE] > report.alarms
    ):
        cure = _CURES.get(report.bad.most_common(1)[0][0], "Check the columns given to --source and --alarm")
        raise InputError(
            f"Most of {table.name} cannot be read ({report.bad.total():,} of {report.rows:,} rows). "
            f"The first is {report.bad_rows[0].removeprefix(table.name + ', ')}. {cure}."
        )
    return report


def _list_bad_rows(table: Table, verdicts: _Verdicts) -> list[str]:
    is_bad = np.array([bool(reason) and reason not in _SKIPS for reason, _ in verdicts.reasons])
    # A row's record number is higher by the misshapen records before it.
    rows_before = np.array([record for record, _ in table.misshapen], np.int64) - np.arange(len(table.misshapen))
    found = [(record, _MISSHAPEN, text) for record, text in table.misshapen if text][:MAX_BAD_ROWS_LISTED]
    for row in np.flatnonzero(is_bad[verdicts.codes])[:MAX_BAD_ROWS_LISTED].tolist():
        reason, value_of = verdicts.reasons[verdicts.codes[row]]
        found.append((row + int(np.searchsorted(rows_before, row, side="right")), reason, value_of(row)))
    found = sorted(found)[:MAX_BAD_ROWS_LISTED]
    places = table.locate([record for record, _, _ in found])
    return [
        f"{table.name}, {place}: {reason}" + (f" {shorten(value)}" if value else "")
        for place, (_, reason, value) in zip(places, found, strict=True)
    ]
