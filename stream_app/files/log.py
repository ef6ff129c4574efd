"""The one reader of alarm logs."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from stream_app.compiled import Array
from stream_app.errors import InputError
from stream_app.files.columns import count_roles
from stream_app.files.entries import Entries, to_journal
from stream_app.files.layout import lay_out
from stream_app.files.opening import open_tables
from stream_app.files.options import SOURCE_IS_FILE, SOURCE_IS_PLANT, ReadOptions
from stream_app.files.overlap import find_repeats
from stream_app.files.report import ReadReport
from stream_app.files.rows import read_rows
from stream_app.files.table import Table
from stream_app.files.verdicts import EMPTY, REPEATED
from stream_app.progress import Progress, part_of, unwatched
from stream_app.records.batch import AlarmBatch
from stream_app.records.journal import AlarmJournal
from stream_app.records.names import MAX_ALARM_TYPES, MAX_SOURCES


def read_files(
    paths: Sequence[Path], options: ReadOptions, progress: Progress = unwatched
) -> tuple[AlarmBatch, ReadReport]:
    """Read files and folders as one log. `-` is standard input."""
    with open_tables(paths, options, lambda cells: count_roles(cells, options)) as tables:
        return read_tables(tables, options, progress)


def read_tables(
    tables: Sequence[Table], options: ReadOptions, progress: Progress = unwatched
) -> tuple[AlarmBatch, ReadReport]:
    """The onsets of all tables in time order. Equal times keep the order of tables and rows."""
    entries, report = _read_entries(tables, options, progress, whole_journal=False)
    return _within_limits(entries.rows), report


def read_journal(
    tables: Sequence[Table], options: ReadOptions, progress: Progress = unwatched
) -> tuple[AlarmJournal, ReadReport]:
    """The same onsets, each with its priority and the time at which it cleared."""
    entries, report = _read_entries(tables, options, progress, whole_journal=True)
    journal = to_journal(entries)
    _within_limits(journal.onsets)
    return journal, report


def _read_entries(
    tables: Sequence[Table], options: ReadOptions, progress: Progress, whole_journal: bool
) -> tuple[Entries, ReadReport]:
    layouts = lay_out(tables, options)
    report = ReadReport()
    parts: list[Entries] = []
    for number, (table, layout) in enumerate(zip(tables, layouts, strict=True)):
        part, account = read_rows(
            table, layout, options, part_of(progress, "Reading", number, len(tables)), whole_journal
        )
        parts.append(part)
        report.add(account)
    if not report.used:
        cure = " If its rows are all alarms, give --state none." if report.skipped.keys() - {EMPTY} else ""
        raise InputError(f"{', '.join(table.name for table in tables[:3])} holds no alarms. {report.summary()}{cure}")
    entries, sizes = Entries.join(parts), [len(part.rows) for part in parts]
    del parts, part
    pa.default_memory_pool().release_unused()
    if len(tables) > 1:
        entries = _without_repeats(entries, sizes, [layout.source_is_assumed for layout in layouts], report)
    return entries.in_time_order(), report


def _without_repeats(entries: Entries, sizes: list[int], sourceless: list[bool], report: ReadReport) -> Entries:
    rows, ends = entries.rows, np.cumsum(sizes)[:-1]
    # A row stays with the export that began first, so that what is left of one plant's exports does not overlap.
    spans = [(time.min(), -time.max()) if len(time) else (0, 0) for time in np.split(rows.time, ends)]
    rank = np.argsort(sorted(range(len(sizes)), key=spans.__getitem__)).astype(np.int32)
    codes = [rows.source, rows.alarm, entries.is_clear.view(np.uint8)]
    repeats, originals = find_repeats(np.repeat(rank, sizes), rows.time, codes)
    kept = np.ones(len(rows), bool)
    kept[repeats] = False
    onsets = zip(np.split(rows.time, ends), np.split(kept & ~entries.is_clear, ends), sourceless, strict=True)
    _refuse_parallel_files([time[is_onset] for time, is_onset, lacks_source in onsets if lacks_source])
    if entries.cleared is not None:  # the later export may know of a clear that the earlier did not
        np.maximum.at(entries.cleared, originals, entries.cleared[repeats])
    report.skip_used(int(np.count_nonzero(~entries.is_clear[repeats])), REPEATED)
    return entries.take(kept) if len(repeats) else entries


def _refuse_parallel_files(times: list[Array]) -> None:
    spans = sorted((time.min(), time.max()) for time in times if len(time))
    if any(start < end for (_, end), (start, _) in pairwise(spans)):
        raise InputError(
            "These files have no evident source column, and differ where they overlap in time. "
            f"Give --source {SOURCE_IS_FILE} if each is a source of its own, "
            f"--source {SOURCE_IS_PLANT} if they are all one, or the column's name."
        )


def _within_limits(log: AlarmBatch) -> AlarmBatch:
    for role, names, limit in (("source", log.source_names, MAX_SOURCES), ("alarm", log.alarm_names, MAX_ALARM_TYPES)):
        if len(names) > limit:
            raise InputError(f"The log has {len(names):,} different {role}s; the limit is {limit:,}. Check --{role}.")
    return log
