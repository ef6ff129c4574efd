"""The one reader of sensor readings, from wide and from long tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
import pyarrow as pa

from stream_app.compiled import Array
from stream_app.errors import InputError, shorten
from stream_app.files.blocks import read_columns, time_column
from stream_app.files.nasa import as_nasa
from stream_app.files.numbers import SensorColumn, SwitchColumn
from stream_app.files.options import ReadOptions
from stream_app.files.reading_columns import ReadingLayout, lay_out_readings
from stream_app.files.reading_columns import count_reading_roles as count_reading_roles
from stream_app.files.report import ReadReport
from stream_app.files.samples import holds_switches
from stream_app.files.table import Table
from stream_app.files.unnamed_sources import refuse_interleaved, refuse_parallel_files
from stream_app.files.verdicts import BAD_TIME, EMPTY, HEADER, NO_TIME_GIVEN, Verdicts, account
from stream_app.progress import Progress, part_of, unwatched
from stream_app.records.durations import SECOND
from stream_app.records.names import MAX_NAME_LENGTH, MAX_SOURCES, fault_in, tidy
from stream_app.records.readings import ReadingBatch, Values
from stream_app.records.times import NO_TIME


@dataclass(frozen=True)
class ReadingRows:
    readings: ReadingBatch  # in time order
    of_row: Array  # for each usable row of the tables, in their order: the reading that it is, or is part of
    timed: bool  # else a reading's time is its cycle, or else its row's number, in seconds
    report: ReadReport


def read_readings(
    tables: Sequence[Table], options: ReadOptions, progress: Progress = unwatched
) -> tuple[ReadingBatch, ReadReport]:
    rows = read_reading_rows(tables, options, progress)
    return rows.readings, rows.report


def read_reading_rows(tables: Sequence[Table], options: ReadOptions, progress: Progress = unwatched) -> ReadingRows:
    """What a long table, or several files, give for one source at one time is one reading."""
    tables = list(map(as_nasa, tables))
    layouts, parts, report = lay_out_readings(tables, options), [], ReadReport(noun="readings")
    known: dict[str, None] = {}
    for number, (table, layout) in enumerate(zip(tables, layouts, strict=True)):
        part, its_report = _read_table(table, layout, options, part_of(progress, "Reading", number, len(tables)))
        if layout.source_is_assumed and layout.time + layout.cycle and len(np.unique(part.time)) < len(part):
            refuse_interleaved(table.name, part, _repeats(part, bool(layout.channel)))
        parts.append(msgspec.structs.replace(part, values=part.values.spelt_as(known)))
        known |= dict.fromkeys(parts[-1].values.channel_names)
        report.add(its_report)
    if not any(len(part.values.value) for part in parts):
        names = ", ".join(table.name for table in tables[:3])
        raise InputError(" ".join([f"{names} holds no readings.", *(report.notes[:1] or [report.summary()])]))
    refuse_parallel_files([part for part, layout in zip(parts, layouts, strict=True) if layout.source_is_assumed])
    needs_merging = len(parts) > 1 or bool(layouts[0].channel)
    repeats = [
        _repeats(part, bool(layout.channel)) for part, layout in zip(parts, layouts, strict=True) if needs_merging
    ]
    pa.default_memory_pool().release_unused()
    rows = ReadingBatch.join(parts)
    del parts, part
    if len(rows.source_names) > MAX_SOURCES:
        raise InputError(f"There are {len(rows.source_names):,} sources; the limit is {MAX_SOURCES:,}. Check --source.")
    if needs_merging:
        readings, of_row = _merged(rows, np.concatenate(repeats))
    elif (rows.time[1:] >= rows.time[:-1]).all():
        readings, of_row = rows, np.arange(len(rows))
    else:
        step = -1 if rows.time[0] > rows.time[-1] and (np.diff(rows.time) <= 0).all() else 1
        order = np.arange(len(rows))[::step][np.argsort(rows.time[::step], kind="stable")]
        readings, of_row = rows.take(order), np.argsort(order, kind="stable")
    return ReadingRows(readings, of_row, all(layout.time for layout in layouts), report)


def _read_table(
    table: Table, layout: ReadingLayout, options: ReadOptions, progress: Callable[[float], None]
) -> tuple[ReadingBatch, ReadReport]:
    times, groups = (
        time_column(table, layout.time, options),
        [layout.source, layout.area, layout.channel, layout.quality],
    )
    parsers = [(column, _parser(table, column)) for column in layout.values + layout.cycle]
    source, area, channel, quality = read_columns(table, [(layout.time, times)], groups, progress, parsers)
    numbers = [parser.settle() for _, parser in parsers]
    for _, parser in parsers:
        parser.refuse_mixed_units(channel.codes if layout.channel else None)
    cycle = numbers.pop() if layout.cycle else None
    if layout.quality:
        is_bad = quality.rows_where(lambda word: word.lower().startswith("bad"))
        numbers = [np.where(is_bad, np.nan, column) for column in numbers]
    sensors = [(tidy(table.columns[c]), x) for c, x in zip(layout.values, numbers, strict=True) if np.isfinite(x).any()]
    if len(names := [name for name, _ in sensors]) > len(set(names)):
        twice = shorten(max(names, key=names.count))
        raise InputError(f"{table.name} has several columns named {twice}. Give each sensor a name of its own.")
    if any(len(name) > MAX_NAME_LENGTH for name in names):
        raise InputError(f"{table.name} has a column name of more than {MAX_NAME_LENGTH} characters. Shorten it.")
    count = len(source.codes)
    values = Values.of_table(np.column_stack([np.empty((count, 0)), *(column for _, column in sensors)]), names, cycle)

    verdicts, no_values = Verdicts(count), np.diff(values.starts) == 0
    if layout.time:
        time, blank = times.settle(), np.zeros(count, bool)
        blank[np.concatenate(times.blank)] = True
    elif cycle is not None:
        blank = ~(np.abs(cycle) < 1e9)
        time = (np.where(blank, 0, cycle) * SECOND).astype(np.int64)
    else:
        time, blank = (np.cumsum(~no_values) - 1) * SECOND, no_values
    verdicts.mark(blank & no_values, EMPTY)
    verdicts.mark(blank, NO_TIME_GIVEN)
    verdicts.mark((time == NO_TIME) & no_values, HEADER)
    verdicts.mark(time == NO_TIME, BAD_TIME, lambda row: times.unreadable.get(row, ""))
    if layout.source:
        verdicts.mark_values(source, lambda name: fault_in(name, "source"))
    if layout.channel:
        verdicts.mark_values(channel, lambda name: fault_in(name, "channel"))
        values = Values(values.starts, channel.codes[~no_values], values.value, values.cycle, channel.values)

    usable = verdicts.codes == 0
    source_names = [tidy(f"{layout.source_label or ''} {name}") for name in source.values]
    areas = area.first_for(source, usable) if layout.area else []
    batch = ReadingBatch(time, source.codes, source_names, values, areas)
    batch = batch if usable.all() else batch.take(usable)
    report = account(table, verdicts, "readings")
    report.notes += [*times.notes, *(note for _, parser in parsers for note in parser.notes)]
    report.layouts.append(layout.describe(table.columns, batch.values.compact().channel_names))
    return batch, report


def _parser(table: Table, column: int) -> SensorColumn:
    kind = SwitchColumn if holds_switches(table, column) else SensorColumn
    return kind(table.name, table.columns[column], table.decimal)


def _repeats(part: ReadingBatch, is_long: bool) -> Array:
    """For each row, how many before it have its source and time, and in a long table its channel."""
    channel = np.full(len(part), -1)
    if is_long:
        channel[np.diff(part.values.starts) > 0] = part.values.channel
    order, is_first = _sorted_runs([channel, part.source, part.time])
    repeats = np.empty(len(part), np.int64)
    repeats[order] = np.arange(len(part)) - np.flatnonzero(is_first)[np.cumsum(is_first) - 1]
    return np.where(channel < 0, 0, repeats) if is_long else repeats


def _merged(rows: ReadingBatch, repeats: Array) -> tuple[ReadingBatch, Array]:
    """Where two files give a value, the first counts."""
    order, is_first = _sorted_runs([repeats, rows.source, rows.time])
    of_row, firsts, values = np.empty(len(rows), np.int64), order[is_first], rows.values
    of_row[order] = np.cumsum(is_first) - 1
    owner = np.repeat(of_row, np.diff(values.starts))
    cells = np.unique(owner * len(values.channel_names) + values.channel, return_index=True)[1]
    starts = np.searchsorted(owner[cells], np.arange(len(firsts) + 1))
    merged = Values(starts, values.channel[cells], values.value[cells], values.cycle[firsts], values.channel_names)
    return ReadingBatch(rows.time[firsts], rows.source[firsts], rows.source_names, merged, rows.source_areas), of_row


def _sorted_runs(keys: list[Array]) -> tuple[Array, Array]:
    """The order by the last key first, and in it a mask of the rows that differ from the one before."""
    order = np.lexsort(keys)
    is_first = np.ones(len(order), bool)
    is_first[1:] = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
    return order, is_first
