"""Simulated readings as CSV."""

from typing import BinaryIO

import pyarrow as pa
import pyarrow.csv

from stream_app.records.readings import ReadingBatch


def write_readings(readings: ReadingBatch, stream: BinaryIO) -> None:
    """Times are whole seconds, and no name needs quotes."""
    sensors, sources = readings.values.channel_names, pa.array(readings.source_names)
    stream.write(",".join(["time", "source", *sensors]).encode() + b"\n")
    for batch in readings.slices(1 << 20):
        times = pa.array(batch.time, pa.timestamp("us")).cast(pa.timestamp("s"))
        columns = [times, sources.take(batch.source), *batch.values.to_table(sensors).T]
        table = pa.table(columns, ["time", "source", *sensors])
        pa.csv.write_csv(table, stream, pa.csv.WriteOptions(include_header=False, quoting_style="none"))
