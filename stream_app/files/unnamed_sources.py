"""Readings whose header names no source: finding the column that is one, and refusing to mix machines up."""

from itertools import combinations

import numpy as np

from stream_app.compiled import Array
from stream_app.errors import InputError, shorten
from stream_app.files.blocks import read_columns
from stream_app.files.options import SOURCE_IS_FILE, SOURCE_IS_PLANT
from stream_app.files.table import Table
from stream_app.records.readings import ReadingBatch

_MOST_CANDIDATES = 20
_JUDGED_ROWS, _JUDGED_SENSORS, _FEWEST_STEPS = 10_000, 50, 20
_JUMP = 4  # times the usual step


def telling_column(table: Table, moment: list[int], channel: list[int], candidates: list[int]) -> list[int]:
    """The first that tells apart the rows of one time and channel; or, where none repeat, whose values take turns."""
    if not moment or not candidates:
        return []
    candidates = candidates[:_MOST_CANDIDATES]
    keys, *columns = read_columns(table, [], [moment + channel, *([c] for c in candidates)], lambda done: None)
    rows = np.flatnonzero(keys.rows_where(bool))
    key = keys.codes[rows].astype(np.int64)
    repeats = len(rows) - len(np.unique(key))
    for candidate, column in zip(candidates, columns, strict=True):
        codes, count = column.codes[rows], len(column.values)
        tells_apart = repeats > len(rows) / 20 and len(rows) - len(np.unique(key * count + codes)) < repeats / 10
        takes_turns = not channel and not repeats and np.count_nonzero(np.diff(codes)) > 0.9 * len(rows)
        if (tells_apart or takes_turns) and 1 < count <= len(rows) / 3:
            return [candidate]
    return []


def refuse_interleaved(name: str, part: ReadingBatch, repeats: Array) -> None:
    """A coarse clock also gives rows of one time, but their values follow on from each other.

    `repeats` counts, for each row, those before it of the same time.
    """
    order = np.argsort(part.time, kind="stable")[:_JUDGED_ROWS]
    values, repeats = part.values.take(order).compact(), repeats[order]
    sensors = values.channel_names[:_JUDGED_SENSORS]
    for sensor, column in zip(sensors, values.to_table(sensors).clip(-1e150, 1e150).T, strict=True):
        column, turn = column[~np.isnan(column)], repeats[~np.isnan(column)]
        jumps, steps = np.abs(np.diff(column))[turn[1:] > 0], np.abs(np.diff(column[turn == 0]))
        if min(len(jumps), len(steps)) >= max(_FEWEST_STEPS, len(column) / 100) and jumps.mean() > _JUMP * steps.mean():
            raise InputError(
                f"{name} seems to mix several sources: rows of one time give {shorten(sensor)} far different values, "
                f"and no column tells them apart. Name one with --source, or give --source {SOURCE_IS_PLANT} if "
                "all rows are of one source."
            )


def refuse_parallel_files(sourceless: list[ReadingBatch]) -> None:
    """Files may overlap where they agree, as exports of one source do."""
    spans = [(part.time.min(), part.time.max(), part) for part in sourceless if len(part)]
    for (start, end, part), (other_start, other_end, other) in combinations(spans, 2):
        if start < other_end and other_start < end:
            names = sorted({*part.values.channel_names} & {*other.values.channel_names})
            ours, theirs = (
                np.sort(side.take((side.time > max(start, other_start)) & (side.time < min(end, other_end)))
                        .values.to_table(names), axis=0)
                for side in (part, other)
            )  # fmt: skip
            if names and not np.array_equal(ours, theirs, equal_nan=True):
                raise InputError(
                    "These files have no evident source column, and give the same sensors other values at the same "
                    f"time. Give --source {SOURCE_IS_FILE} if each is a source of its own, or the column's name."
                )
