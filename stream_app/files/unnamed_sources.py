"""Readings whose header names no source: finding the column that is one, and refusing to mix machines up."""

import re
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.compiled import Array
from stream_app.errors import InputError, shorten
from stream_app.files.coded import JOINER, joined
from stream_app.files.options import SOURCE_IS_FILE, SOURCE_IS_PLANT
from stream_app.files.samples import holds_labels, holds_whole_numbers
from stream_app.files.table import Table
from stream_app.records.readings import ReadingBatch
from stream_app.records.times import to_numpy

_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|serial)|.+[\W_](no\.?|nr\.?|number)|(pump|motor|engine|compressor|sensor|line|well)(id)?)"
    r"|.*[a-z](Id|ID|No|Nr|Number)"
)
_MOST_CANDIDATES = 20
_JUDGED_ROWS, _JUDGED_SENSORS, _FEWEST_STEPS = 10_000, 50, 20
_JUMP = 4  # times the usual step


def telling_column(table: Table, moment: list[int], channel: list[int], free: list[int]) -> list[int]:
    """The first that tells apart the rows of one time and channel; or, if its name fits, whose values take turns."""
    named = [column for column in free if _IDENTIFIER.fullmatch(table.columns[column])]
    candidates = [c for c in free if holds_labels(table, c) or (c in named and holds_whole_numbers(table, c))]
    if not moment or not candidates:
        return []
    candidates, keys = candidates[:_MOST_CANDIDATES], moment + channel
    blocks = [block for block, _ in table.blocks(keys + candidates) if len(block[0])]
    if not blocks:
        return []
    is_given = np.concatenate([to_numpy(pc.binary_length(joined(block[:1], ""))) > 0 for block in blocks])
    key = _codes([joined(block[: len(keys)], JOINER) for block in blocks])[is_given]
    rows, repeats = len(key), len(key) - np.count_nonzero(np.bincount(key))
    for position, candidate in enumerate(candidates, len(keys)):
        codes = _codes([joined([block[position]], "") for block in blocks])[is_given]
        count = np.count_nonzero(np.bincount(codes))
        if not 1 < count <= rows / 3:
            continue
        tells_apart = repeats > rows / 20 and rows - len(np.unique(key << 32 | codes)) < repeats / 10
        # A fleet reports together; a noisy number also differs from row to row, but has far more values.
        tells_apart &= count <= 10 * np.bincount(key).max()
        takes_turns = candidate in named and not channel and np.mean(codes[count:] == codes[:-count]) > 0.9
        if tells_apart or takes_turns:
            return [candidate]
    return []


def _codes(blocks: list[pa.Array]) -> Array:
    return to_numpy(pa.chunked_array(blocks).dictionary_encode().combine_chunks().indices).astype(np.int64)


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
