"""Histories of units for life models, from NASA's layout and from ordinary tables of readings."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from stream_app.errors import InputError, shorten
from stream_app.files.columns import matching_columns, named_columns
from stream_app.files.endings import find_endings, from_new
from stream_app.files.failure_column import FAILED, WithFailures, with_failures
from stream_app.files.nasa import COLUMNS, NasaTable, as_nasa
from stream_app.files.options import SOURCE_IS_FILE, ReadOptions, listed
from stream_app.files.readings import ReadingRows, read_reading_rows
from stream_app.files.report import ReadReport
from stream_app.files.table import Table
from stream_app.files.text import TextFile
from stream_app.life.runs import Histories, counts_cycles, rows_by_source
from stream_app.life.settings import EndingSettings
from stream_app.progress import Progress, unwatched
from stream_app.records.batch import AlarmBatch
from stream_app.records.durations import DAY, SECOND
from stream_app.records.readings import ReadingBatch, Values

# A model that read these would be handed its answer.
_ANSWERS = "(true|actual)?(rul|ttf|remaining(useful)?(life|cycles|hours)|(time|cycles|hours|days)tofailure|lifeleft)"


def read_nasa(path: Path) -> ReadingBatch:
    """In order of cycle. A reading's time is its cycle, in seconds."""
    return read_reading_rows([NasaTable(TextFile.at(path, str(path), None))], ReadOptions()).readings


def read_histories(
    tables: Sequence[Table],
    options: ReadOptions,
    endings: EndingSettings,
    maintenance: AlarmBatch | None = None,
    start_new: bool = False,
    progress: Progress = unwatched,
) -> tuple[Histories, ReadReport, str]:
    """Also says what told failed units from running ones. With `start_new`, sources begin as new units."""
    tables = list(map(as_nasa, tables))
    if len(tables) > 1 and not options.source and all(isinstance(table, NasaTable) for table in tables):
        options = dataclasses.replace(options, source=[SOURCE_IS_FILE, COLUMNS[0]])  # each file counts from 1
    answers = [table.columns[column] for table in tables for column in matching_columns(table, _ANSWERS, [])]
    options = dataclasses.replace(options, ignore=[*listed(options.ignore, tables[0].columns), *answers])
    tables = [with_failures(table, endings.failed, named_columns(table, options.ignore)) for table in tables]
    rows = read_reading_rows(tables, options, progress)
    readings, timed = _with_ages(rows, tables[0].name)
    _refuse_mixed_units(readings)
    values, flags = readings.values, None
    if FAILED in values.channel_names:
        flags, names = values.to_table([FAILED])[:, 0], [name for name in values.channel_names if name != FAILED]
        readings = msgspec.structs.replace(
            readings, values=Values.of_table(values.to_table(names), names, values.cycle)
        )
    elif endings.failed and any(isinstance(table, WithFailures) for table in tables):
        raise InputError("The column of failures is empty, or the table has a row for each value. Use --maintenance.")
    histories, basis = find_endings(readings, flags, maintenance, timed, endings)
    return from_new(histories) if start_new else histories, rows.report, basis


def _refuse_mixed_units(readings: ReadingBatch) -> None:
    for name, rows in rows_by_source(readings).items():
        if (np.diff(readings.values.cycle[rows]) < 0).sum() > 3 + len(rows) / 8:
            raise InputError(
                f"The cycles of {shorten(name)} keep going back, as if it were several units. "
                "Name the column that tells units apart with --source."
            )


def _with_ages(rows: ReadingRows, name: str) -> tuple[ReadingBatch, bool]:
    """The readings in each unit's order, and whether their times are real ones."""
    readings = rows.readings
    if not counts_cycles(readings):
        if not rows.timed:
            raise InputError(f"{name} has no evident column of times or cycles. Name one with --time or --cycle.")
        if readings.time[-1] > 365 * DAY:
            return readings, True
        rows.report.notes.append("The times are small numbers, so they are taken to count cycles.")
        values = msgspec.structs.replace(readings.values, cycle=readings.time / SECOND)
        readings = msgspec.structs.replace(readings, values=values)
    elif rows.timed and readings.time[-1] > 365 * DAY:
        return readings, True
    # Sorting by cycle shuffles together the lives of a source whose counter starts again.
    written = rows.of_row[np.sort(np.unique(rows.of_row, return_index=True)[1])]
    order = written[np.argsort(readings.source[written], kind="stable")]
    cycle, same_source = readings.values.cycle[order], np.diff(readings.source[order]) == 0
    falls = same_source & (np.diff(cycle) < 0)
    restarts = falls.any() and (cycle[1:][falls] <= np.nanmin(cycle) + 1).all() and (cycle[:-1][falls] > 4).all()
    return readings.take(written) if restarts else readings, False
