"""One table's rows into alarms: every row is used, skipped for a reason, or bad."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from stream_app.compiled import Array
from stream_app.files.blocks import read_columns, time_column
from stream_app.files.entries import Entries
from stream_app.files.layout import Layout
from stream_app.files.options import NO_STATE, ReadOptions, listed
from stream_app.files.report import ReadReport
from stream_app.files.table import Table
from stream_app.files.time_column import TimeColumn
from stream_app.files.verdicts import BAD_TIME, EMPTY, HEADER, NO_TIME_GIVEN, Verdicts, account
from stream_app.records.batch import AlarmBatch
from stream_app.records.durations import DAY
from stream_app.records.names import fault_in, tidy
from stream_app.records.states import State, alarm_ended_by, is_return_to_normal
from stream_app.records.times import NO_TIME


def read_rows(
    table: Table, layout: Layout, options: ReadOptions, progress: Callable[[float], None], whole_journal: bool
) -> tuple[Entries, ReadReport]:
    """The table's onsets, in its order unless that is newest first. A whole journal has clears and priorities too."""
    description = layout.describe(table.columns)
    if not whole_journal:
        layout = replace(layout, priority=[], clear_time=[])
    judges = layout.markers.judges(listed(options.onset))
    groups = [layout.source, layout.alarm, layout.area, layout.label, layout.priority, *([c] for c, _ in judges)]
    times, clear_times = (time_column(table, layout.time, options) for _ in range(2))
    source, alarm, area, label, priority, *markers = read_columns(
        table, [(layout.time, times), (layout.clear_time, clear_times)], groups, progress
    )
    time = times.settle()
    blank_time = np.zeros(len(time), bool)
    blank_time[np.concatenate(times.blank)] = True

    verdicts = Verdicts(len(time))
    verdicts.mark(blank_time & alarm.rows_where(lambda name: not name), EMPTY)
    heading = " ".join(table.columns[column] for column in layout.alarm).casefold()
    verdicts.mark((time == NO_TIME) & alarm.rows_where(lambda name: name.casefold() == heading), HEADER)
    for column, (_, judge_of) in zip(markers, judges, strict=True):
        verdicts.mark_values(column, judge_of(column.values))
    alarm_names = alarm.values
    if listed(options.state) != [NO_STATE]:
        verdicts.mark(alarm.rows_where(is_return_to_normal), State.CLEARED)
        alarm_names = [alarm_ended_by(name) for name in alarm_names]
    verdicts.mark(blank_time, NO_TIME_GIVEN)
    verdicts.mark(time == NO_TIME, BAD_TIME, lambda row: times.unreadable.get(row, ""))
    if layout.source:
        verdicts.mark_values(source, lambda name: fault_in(name, "source"))
    verdicts.mark_values(alarm, lambda name: fault_in(name, "alarm"))

    used = verdicts.codes == 0
    report = account(table, verdicts)
    report.layouts.append(description)
    report.notes += times.notes
    if layout.label:
        report.labels = dict(zip(alarm.values, label.first_for(alarm, used), strict=True))

    source_names = [tidy(f"{layout.source_label or ''} {name}") for name in source.values]
    areas = area.first_for(source, used) if layout.area else []
    is_clear = verdicts.rows_with(State.CLEARED) & (time != NO_TIME) if whole_journal else np.zeros(len(time), bool)
    cleared = _clear_times(clear_times, times, time, layout, report) if layout.clear_time else None
    entries = Entries(
        AlarmBatch(time, source.codes, alarm.codes, source_names, alarm_names, areas),
        is_clear,
        cleared,
        priority.codes if layout.priority else None,
        priority.values,
        int(time.max(initial=NO_TIME)),
    )
    kept = used | is_clear
    if not kept.all():
        entries = entries.take(kept)
    return (entries.take(slice(None, None, -1)) if times.is_newest_first else entries), report


def _clear_times(column: TimeColumn, onsets: TimeColumn, time: Array, layout: Layout, report: ReadReport) -> Array:
    cleared = column.settle_after(onsets, time)
    if set(layout.clear_time) & set(layout.time):  # with the onset's date, an earlier time of day is the next day's
        cleared = np.where((cleared != NO_TIME) & (cleared < time), cleared + DAY, cleared)
    useless = (cleared < time) & (time != NO_TIME)
    useless[np.concatenate(column.blank)] = False
    if count := int(np.count_nonzero(useless)):
        report.notes.append(f"{count:,} clear times are unreadable or before their onsets, and count as not given.")
    return np.where(cleared < time, NO_TIME, cleared)
