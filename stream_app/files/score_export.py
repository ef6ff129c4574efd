"""Scores as a table, a row for each row of the input."""

from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.anomaly.scoring import Scores
from stream_app.files.export import inert
from stream_app.files.readings import ReadingRows
from stream_app.records.durations import SECOND


def score_table(rows: ReadingRows, scores: Scores) -> pa.Table:
    """Where the input has no times, `time` is the cycle or the row's number."""
    time, source = rows.readings.time[rows.of_row], rows.readings.source[rows.of_row]
    return pa.table(
        {
            "time": pa.array(time, pa.timestamp("us", "UTC")) if rows.timed else time / SECOND,
            "source": pa.array(rows.readings.source_names).take(source),
            "score": scores.score[rows.of_row].round(6) + 0.0,
            "anomaly": scores.anomaly[rows.of_row].view(np.int8),
        }
    )


def write_scores(table: pa.Table, stream: BinaryIO) -> None:
    stream.write(",".join(table.column_names).encode() + b"\n")
    unit = "us" if (table["time"].cast(pa.int64(), safe=False).to_numpy() % SECOND).any() else "s"
    for block in table.to_batches(1 << 18):
        time, source = block["time"], block["source"].dictionary_encode()
        if pa.types.is_timestamp(time.type):
            text = time.cast(pa.timestamp("us")).cast(pa.timestamp(unit)).cast(pa.string())
            time = pc.binary_join_element_wise(pc.binary_replace_slice(text, 10, 11, "T"), "", "Z")
        names = pa.array(map(_field, source.dictionary.to_pylist()), pa.string()).take(source.indices)
        flags = pa.array(["0\n", "1\n"]).take(block["anomaly"])
        lines = pc.binary_join_element_wise(time.cast(pa.string()), names, block["score"].cast(pa.string()), flags, ",")
        stream.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])


def _field(name: str) -> str:
    text = str(inert(name))
    return '"' + text.replace('"', '""') + '"' if set(text) & set(',"\r\n') else text
