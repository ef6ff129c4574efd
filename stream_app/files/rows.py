"""One table's rows into alarms: every row is used, skipped for a reason, or bad."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from stream_app.files.coded import JOINER, Coded, joined
from stream_app.files.columns import Layout
from stream_app.files.options import NO_STATE, ReadOptions, listed
from stream_app.files.report import ReadReport
from stream_app.files.table import Table
from stream_app.files.time_column import TimeColumn
from stream_app.files.verdicts import BAD_STATE, BAD_TIME, EMPTY, HEADER, NO_TIME_GIVEN, OTHER_STATE, Verdicts, account
from stream_app.records.batch import AlarmBatch
from stream_app.records.names import fault_in, tidy
from stream_app.records.states import State, is_plainly_no_onset, is_return_to_normal, read_state
from stream_app.records.times import NO_TIME
from stream_app.threads import one_ahead


def read_rows(
    table: Table, layout: Layout, options: ReadOptions, progress: Callable[[float], None]
) -> tuple[AlarmBatch, ReadReport]:
    """The table's alarms, in its order unless that is newest first."""
    times, (source, alarm, area, label, *markers) = _read_columns(table, layout, options, progress)
    time = times.settle()
    blank_time = np.zeros(len(time), bool)
    blank_time[np.concatenate(times.blank)] = True

    verdicts = Verdicts(len(time))
    verdicts.mark(blank_time & alarm.rows_where(lambda name: not name), EMPTY)
    heading = " ".join(table.columns[column] for column in layout.alarm).casefold()
    verdicts.mark((time == NO_TIME) & alarm.rows_where(lambda name: name.casefold() == heading), HEADER)
    for column in markers[len(layout.states) :]:
        verdicts.mark_values(column, _judge_hint)
    for column in markers[: len(layout.states)]:
        verdicts.mark_values(column, _state_judge(column.values, listed(options.onset)))
    if listed(options.state) != [NO_STATE]:
        verdicts.mark(alarm.rows_where(is_return_to_normal), State.CLEARED)
    verdicts.mark(blank_time, NO_TIME_GIVEN)
    verdicts.mark(time == NO_TIME, BAD_TIME, lambda row: times.unreadable.get(row, ""))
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
    report = account(table, verdicts)
    report.layouts.append(layout.describe(table.columns))
    if layout.label:
        report.labels = dict(zip(alarm.values, label.first_for(alarm, verdicts.codes == 0), strict=True))
    return batch, report


def _read_columns(
    table: Table, layout: Layout, options: ReadOptions, progress: Callable[[float], None]
) -> tuple[TimeColumn, list[Coded]]:
    groups = [
        layout.source,
        layout.alarm,
        layout.area,
        layout.label,
        *([column] for column in layout.states + layout.hints),
    ]
    wanted = sorted({column for group in (layout.time, *groups) for column in group})
    times = TimeColumn(table.name, options)
    coded: list[list[pa.DictionaryArray]] = [[] for _ in groups]
    for arrays, done in one_ahead(table.blocks(wanted)):
        block = dict(zip(wanted, arrays, strict=True))
        parts = [block[column] for column in layout.time]
        times.add(parts[0] if len(parts) == 1 else joined(parts, " "))
        for blocks, group in zip(coded, groups, strict=True):
            if group:
                blocks.append(joined([block[column] for column in group], JOINER).dictionary_encode())
        progress(done)
    blank = Coded(np.zeros(times.rows, np.int32), [""])
    return times, [Coded.of(blocks) if blocks else blank for blocks in coded]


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
            return OTHER_STATE
        return state or BAD_STATE

    return judge
