"""Alarm logs, readings and maintenance logs as one stream of events."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from stream_app.errors import InputError
from stream_app.files.columns import named_columns
from stream_app.files.log import read_tables
from stream_app.files.maintenance import with_maintenance
from stream_app.files.nasa import as_nasa
from stream_app.files.options import ReadOptions, listed
from stream_app.files.reading_columns import holds_readings
from stream_app.files.readings import read_reading_rows
from stream_app.files.report import ReadReport
from stream_app.files.table import Table
from stream_app.progress import Progress, unwatched
from stream_app.records.batch import AlarmBatch


@dataclass(frozen=True)
class Events:
    log: AlarmBatch  # in time order; at equal times readings come before alarms
    reports: list[ReadReport]

    @property
    def labels(self) -> dict[str, str]:
        return self.reports[-1].labels

    def with_maintenance(self, actions: AlarmBatch) -> "Events":
        return Events(with_maintenance(self.log, actions), self.reports)


def read_events(
    tables: Sequence[Table],
    sensor_tables: Sequence[Table],
    options: ReadOptions,
    for_sensors: ReadOptions,
    progress: Progress = unwatched,
) -> Events:
    """Each of `tables` is an alarm log, unless it plainly holds readings."""
    tables = list(map(as_nasa, tables))
    logs = [table for table in tables if named_columns(table, options.alarm) or not holds_readings(table, for_sensors)]
    sensor_tables = [*(table for table in tables if table not in logs), *sensor_tables]
    parts, reports = [], []
    if sensor_tables:
        rows = read_reading_rows(sensor_tables, _own_options(for_sensors, sensor_tables, logs), progress)
        if logs and not rows.timed:
            raise InputError("Readings that go with alarms need times. Name their column with --time.")
        parts.append(AlarmBatch.of_readings(rows.readings))
        reports.append(rows.report)
    if logs:
        try:
            log, report = read_tables(logs, _own_options(options, logs, sensor_tables), progress)
        except InputError as error:
            hint = " A table of sensor readings can be given with --readings." * ("with --alarm." in str(error))
            raise InputError(f"{error}{hint}") from None
        parts.append(log)
        reports.append(report)
    return Events(parts[0] if len(parts) == 1 else AlarmBatch.join(parts).in_time_order(), reports)


def _own_options(options: ReadOptions, own: Sequence[Table], others: Sequence[Table]) -> ReadOptions:
    """Without the names of columns that only the other kind of table has."""

    def is_theirs(name: str) -> bool:
        return any(named_columns(t, name) for t in others) and not any(named_columns(t, name) for t in own)

    for role in ("time", "source", "area"):
        names = listed(getattr(options, role), [column for table in (*own, *others) for column in table.columns])
        if any(map(is_theirs, names)):
            options = dataclasses.replace(options, **{role: [name for name in names if not is_theirs(name)] or None})  # type: ignore[arg-type]
    return options
