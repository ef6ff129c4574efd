"""The one reader of alarm logs."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import pyarrow as pa

from stream_app.errors import InputError
from stream_app.files.columns import count_roles, lay_out
from stream_app.files.opening import open_tables
from stream_app.files.options import SOURCE_IS_FILE, SOURCE_IS_PLANT, ReadOptions
from stream_app.files.report import ReadReport
from stream_app.files.rows import read_rows
from stream_app.files.table import Table
from stream_app.progress import Progress, part_of, unwatched
from stream_app.records.batch import AlarmBatch
from stream_app.records.names import MAX_ALARM_TYPES, MAX_SOURCES


def read_files(
    paths: Sequence[Path], options: ReadOptions, progress: Progress = unwatched
) -> tuple[AlarmBatch, ReadReport]:
    """Read delimited files as one log. `-` is standard input."""
    with open_tables(paths, options, lambda cells: count_roles(cells, options)) as tables:
        return read_tables(tables, options, progress)


def read_tables(
    tables: Sequence[Table], options: ReadOptions, progress: Progress = unwatched
) -> tuple[AlarmBatch, ReadReport]:
    """The onsets of all tables in time order. Equal times keep the order of tables and rows."""
    layouts = lay_out(tables, options)
    report = ReadReport()
    batches: list[AlarmBatch] = []
    for number, (table, layout) in enumerate(zip(tables, layouts, strict=True)):
        batch, part = read_rows(table, layout, options, part_of(progress, "Reading", number, len(tables)))
        batches.append(batch)
        report.add(part)
    if not report.used:
        cure = " If its rows are all alarms, give --state none." if report.skipped.keys() - {"empty"} else ""
        raise InputError(f"{', '.join(table.name for table in tables[:3])} holds no alarms. {report.summary()}{cure}")
    _refuse_parallel_files([batch for batch, layout in zip(batches, layouts, strict=True) if layout.source_is_assumed])
    log = AlarmBatch.join(batches)
    del batches, batch
    pa.default_memory_pool().release_unused()
    for role, names, limit in (("source", log.source_names, MAX_SOURCES), ("alarm", log.alarm_names, MAX_ALARM_TYPES)):
        if len(names) > limit:
            raise InputError(f"The log has {len(names):,} different {role}s; the limit is {limit:,}. Check --{role}.")
    return log.in_time_order(), report


def _refuse_parallel_files(sourceless: list[AlarmBatch]) -> None:
    spans = sorted((batch.time.min(), batch.time.max()) for batch in sourceless if len(batch))
    if any(start < end for (_, end), (start, _) in pairwise(spans)):
        raise InputError(
            f"These files have no evident source column and overlap in time. Give --source {SOURCE_IS_FILE} if each "
            f"is a source of its own, --source {SOURCE_IS_PLANT} if they are all one, or the column's name."
        )
