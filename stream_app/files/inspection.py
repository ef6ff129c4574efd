"""How files are read, for people to check before they trust a result."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from stream_app.errors import InputError
from stream_app.files.columns import named_columns
from stream_app.files.layout import Layout, lay_out
from stream_app.files.log import read_journal
from stream_app.files.opening import open_tables
from stream_app.files.options import ReadOptions
from stream_app.files.reading_columns import ReadingLayout, count_reading_roles, holds_readings, lay_out_readings
from stream_app.files.readings import read_readings
from stream_app.files.report import ReadReport
from stream_app.files.table import Table
from stream_app.files.time_column import TimeColumn
from stream_app.progress import Progress, unwatched
from stream_app.records.times import NO_TIME, to_datetime

ALARMS, READINGS = "alarms", "readings"
_FIRST_ROWS = 5
_EXAMPLES = 3


class Column(msgspec.Struct):
    name: str
    roles: list[str]  # none if it is not used
    examples: list[str]


class File(msgspec.Struct):
    name: str
    form: str
    columns: list[Column]


class Inspection(msgspec.Struct, kw_only=True):
    kind: str
    files: list[File]
    rows: int
    used: int
    skipped: dict[str, int]
    bad: dict[str, int]
    problems: list[str]
    first: str | None  # None for readings that have no times
    last: str | None
    sources: int
    names: int  # of alarm types, or of sensors
    first_rows: list[dict[str, Any]]
    options: dict[str, Any]  # that read other exports of this shape in the same way


def inspect_files(
    paths: Sequence[Path],
    for_alarms: ReadOptions,
    for_readings: ReadOptions,
    kind: str | None = None,
    progress: Progress = unwatched,
) -> tuple[Inspection, ReadReport]:
    """Without a `kind`, the columns show whether the files hold alarms or readings."""
    if kind not in (None, ALARMS, READINGS):
        raise InputError(f"--read-as is {ALARMS} or {READINGS}, not {kind!r}.")
    options = for_readings if kind == READINGS else for_alarms
    with open_tables(paths, options, lambda cells: count_reading_roles(cells, options)) as tables:
        if (kind or _kind_of(tables, for_alarms, for_readings)) == ALARMS:
            return _of_alarms(tables, for_alarms, progress)
        if options == for_readings or not all(path.is_file() or path.is_dir() for path in paths):  # a pipe opens once
            return _of_readings(tables, for_readings, progress)
    return inspect_files(paths, for_alarms, for_readings, READINGS, progress)


def _kind_of(tables: Sequence[Table], for_alarms: ReadOptions, for_readings: ReadOptions) -> str:
    def kind_of(table: Table) -> str:
        is_log = not table.sample or named_columns(table, for_alarms.alarm) or not holds_readings(table, for_readings)
        return ALARMS if is_log else READINGS

    kinds = {kind_of(table): table for table in [table for table in tables if table.sample] or tables}
    if len(kinds) > 1:
        raise InputError(
            f"{kinds[ALARMS].name} seems to hold alarms, and {kinds[READINGS].name} readings. "
            "Inspect each kind by itself, or give --read-as."
        )
    return next(iter(kinds))


def _of_alarms(tables: Sequence[Table], options: ReadOptions, progress: Progress) -> tuple[Inspection, ReadReport]:
    journal, report = read_journal(tables, options, progress)
    log, rows = journal.onsets, []
    for row in range(min(len(log), _FIRST_ROWS)):
        source, alarm = log.source_names[log.source[row]], log.alarm_names[log.alarm[row]]
        rows.append({"time": _spelt(log.time[row]), "source": source, "alarm": alarm})
        if journal.priority is not None:
            rows[-1]["priority"] = journal.priority_names[journal.priority[row]]
        if journal.cleared is not None:
            rows[-1]["cleared"] = _spelt(journal.cleared[row])
    layouts = lay_out(tables, options)
    return Inspection(
        kind=ALARMS,
        first=_spelt(log.time[0]),
        last=_spelt(log.time[-1]),
        sources=len(log.source_names),
        names=len(log.alarm_names),
        first_rows=rows,
        **_shared(tables, layouts, options, report),
    ), report


def _of_readings(tables: Sequence[Table], options: ReadOptions, progress: Progress) -> tuple[Inspection, ReadReport]:
    readings, report = read_readings(tables, options, progress)
    layouts, values = lay_out_readings(tables, options), readings.values.compact()
    timed, rows = all(layout.time for layout in layouts), []
    for row in range(min(len(readings), _FIRST_ROWS)):
        cells = range(values.starts[row], values.starts[row + 1])
        rows.append(
            {
                "time": _spelt(readings.time[row]) if timed else None,
                "source": readings.source_names[readings.source[row]],
                "values": {values.channel_names[values.channel[cell]]: float(values.value[cell]) for cell in cells},
            }
        )
    return Inspection(
        kind=READINGS,
        first=_spelt(readings.time[0]) if timed else None,
        last=_spelt(readings.time[-1]) if timed else None,
        sources=len(set(readings.source.tolist())),
        names=len(values.channel_names),
        first_rows=rows,
        **_shared(tables, layouts, options, report, set(values.channel_names)),
    ), report


def _shared(
    tables: Sequence[Table],
    layouts: Sequence[Layout | ReadingLayout],
    options: ReadOptions,
    report: ReadReport,
    sensors: set[str] | None = None,
) -> dict[str, Any]:
    roles = [_roles(layout) for layout in layouts]
    files = [_file(*parts, sensors or set()) for parts in zip(tables, layouts, roles, strict=True)]
    settled = _settled(tables, roles, _with_date_order(tables[0], layouts[0].time, options))
    counts = {"rows": report.rows, "used": report.used, "skipped": dict(report.skipped), "bad": dict(report.bad)}
    return {"files": files, "problems": report.bad_row_lines(), "options": settled, **counts}


def _roles(layout: Layout | ReadingLayout) -> dict[str, list[int]]:
    """By the name of the option that chooses them."""
    if isinstance(layout, Layout):
        return layout.roles()
    roles = {role: getattr(layout, role) for role in ("time", "source", "area", "cycle", "channel")}
    return roles | {"value": layout.values if layout.channel else []}


def _file(table: Table, layout: Layout | ReadingLayout, roles: dict[str, list[int]], sensors: set[str]) -> File:
    if isinstance(layout, Layout):
        roles = roles | {"kind of row": [c for columns in layout.markers[1:] for c in columns if c not in layout.alarm]}
    elif not layout.channel:
        roles = roles | {"sensor": [column for column in layout.values if table.columns[column] in sensors]}
    columns = [
        Column(name, [], list(dict.fromkeys(row[column][:60] for row in table.sample if row[column]))[:_EXAMPLES])
        for column, name in enumerate(table.columns)
    ]
    for role, positions in roles.items():
        for position in dict.fromkeys(positions):
            columns[position].roles.append(role.replace("_", " "))
    return File(table.name, table.form, columns)


def _settled(tables: Sequence[Table], roles: list[dict[str, list[int]]], options: ReadOptions) -> dict[str, Any]:
    """The options given, and the columns on which all files agree."""
    settled = {name: value for name, value in vars(options).items() if value not in (None, "auto")}
    for role in roles[0]:
        names = {tuple(table.columns[column] for column in its[role]) for table, its in zip(tables, roles, strict=True)}
        if role not in settled and len(names) == 1 and (columns := names.pop()) and all(columns):
            settled[role] = columns[0] if len(columns) == 1 else list(columns)
    return settled


def _with_date_order(table: Table, time: list[int], options: ReadOptions) -> ReadOptions:
    """The next export may have no day above 12 to show the order."""
    if options.time_format != "auto" or not time:
        return options
    times = TimeColumn(table.name, options)
    for block, _ in table.blocks(time):
        times.add_parts(block)
        if order := times.shown_order():
            return replace(options, time_format=order)
        if not times.order_matters:
            break
    return options


def _spelt(time: int) -> str | None:
    return None if time == NO_TIME else to_datetime(time).isoformat().replace("+00:00", "Z")
