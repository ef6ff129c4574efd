"""Reading the files that a command names, and saying what they held."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stream_app.cli.terminal import progress_bars, say
from stream_app.config import for_readings

if TYPE_CHECKING:
    from stream_app.files.events import Events
    from stream_app.files.report import ReadReport
    from stream_app.records.batch import AlarmBatch

Inputs = Annotated[
    list[Path], typer.Argument(metavar="LOG...", help="Alarm logs and tables of readings; - is standard input.")
]
Readings = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="A table of readings that could be taken for an alarm log.")
]


def say_read(report: "ReadReport") -> None:
    for line in (*report.bad_row_lines(), report.summary(), *(f"  {layout}" for layout in report.layouts)):
        say(line)


def read_and_report(
    paths: Sequence[Path], reading: dict[str, Any], maintenance: Path | None = None, readings: list[Path] | None = None
) -> "Events":
    from stream_app.files.events import read_events
    from stream_app.files.log import read_files
    from stream_app.files.maintenance import maintenance_options
    from stream_app.files.opening import open_tables
    from stream_app.files.options import ReadOptions
    from stream_app.files.reading_columns import role_counter
    from stream_app.records.batch import is_signal
    from stream_app.records.times import format_time

    options, for_sensors = ReadOptions(**reading), ReadOptions(**for_readings(reading))
    with (
        progress_bars() as progress,
        open_tables(paths, options, role_counter(options)) as tables,
        open_tables(readings or [], for_sensors, role_counter(for_sensors)) as sensor_tables,
    ):
        events = read_events(tables, sensor_tables, options, for_sensors, progress)
    for report in events.reports:
        say_read(report)
    log = events.log
    types = sum(not is_signal(name) for name in log.alarm_names)
    say(
        f"  {len(log.source_names):,} sources, {f'{types:,} alarm types, ' if types else ''}"
        f"{format_time(log.time[0])} to {format_time(log.time[-1])} UTC"
    )
    if not maintenance:
        return events
    actions, their_report = read_files([maintenance], maintenance_options(options))
    for line in (*their_report.bad_row_lines(), f"Read {len(actions):,} maintenance actions."):
        say(line)
    return events.with_maintenance(actions)


def read_alarm_logs(paths: Sequence[Path], reading: dict[str, Any]) -> "AlarmBatch":
    from stream_app.files.log import read_files
    from stream_app.files.options import ReadOptions

    with progress_bars() as progress:
        log, report = read_files(paths, ReadOptions(**reading), progress)
    say_read(report)
    return log
