"""What the API's functions take: frames or files, and options by name."""

import dataclasses
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from stream_app.errors import InputError
from stream_app.files.atomic import check_destination
from stream_app.files.columns import count_roles
from stream_app.files.events import Events, read_events
from stream_app.files.log import read_tables
from stream_app.files.maintenance import maintenance_options
from stream_app.files.opening import open_tables
from stream_app.files.options import ReadOptions
from stream_app.files.reading_columns import role_counter
from stream_app.files.report import ReadReport
from stream_app.files.table import FrameTable, Table
from stream_app.options import Settings
from stream_app.records.batch import AlarmBatch
from stream_app.records.durations import format_duration

FilePath: TypeAlias = str | os.PathLike[str]
Log: TypeAlias = pd.DataFrame | FilePath | Sequence[FilePath]


def paths_of(log: Log) -> list[Path]:
    """A frame has none."""
    if isinstance(log, pd.DataFrame):
        return []
    if not (paths := [Path(path) for path in ([log] if isinstance(log, str | os.PathLike) else log)]):
        raise InputError("The list of files is empty.")
    return paths


def destination(report: FilePath | None, *inputs: Log | None) -> Path | None:
    """Where a report goes, checked before the work begins."""
    if report is None:
        return None
    check_destination(Path(report), [path for given in inputs if given is not None for path in paths_of(given)])
    return Path(report)


def as_duration(length: str | timedelta) -> str:
    """As the command line would give it."""
    return format_duration(length // timedelta(microseconds=1)) if isinstance(length, timedelta) else str(length)


def read_options(options: dict[str, Any], *groups: type[Settings]) -> ReadOptions:
    """The options that belong to none of the groups must be the reader's."""
    others = {
        name: value for name, value in options.items() if not any(name in group.__struct_fields__ for group in groups)
    }
    if unknown := others.keys() - {field.name for field in dataclasses.fields(ReadOptions)}:
        raise TypeError(f"unknown option {min(unknown)!r}")
    return ReadOptions(**others)


@contextmanager
def tables_of(log: Log, options: ReadOptions, count_roles: Callable[[list[str]], int]) -> Iterator[list[Table]]:
    if isinstance(log, pd.DataFrame):
        yield [FrameTable(log)]
    else:
        with open_tables(paths_of(log), options, count_roles) as tables:
            yield tables


def warn_of_bad_rows(report: ReadReport) -> None:
    if report.bad or report.notes:
        warnings.warn("\n".join([report.summary(), *report.bad_row_lines()]), stacklevel=4)


def read_alarms(log: Log, options: ReadOptions) -> tuple[AlarmBatch, ReadReport]:
    with tables_of(log, options, lambda cells: count_roles(cells, options)) as tables:
        batch, report = read_tables(tables, options)
    warn_of_bad_rows(report)
    return batch, report


def read_all(log: Log, readings: Log | None, maintenance: Log | None, options: ReadOptions) -> Events:
    count_roles = role_counter(options)
    with tables_of(log, options, count_roles) as tables, ExitStack() as stack:
        sensor_tables = [] if readings is None else stack.enter_context(tables_of(readings, options, count_roles))
        events = read_events(tables, sensor_tables, options, options)
    for report in events.reports:
        warn_of_bad_rows(report)
    if maintenance is None:
        return events
    return events.with_maintenance(read_alarms(maintenance, maintenance_options(options))[0])
