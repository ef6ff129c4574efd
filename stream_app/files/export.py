"""Logs, readings and rules as CSV."""

import csv
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, BinaryIO, TextIO, TypeVar

import pyarrow as pa
import pyarrow.csv

from stream_app.records.batch import AlarmBatch
from stream_app.records.readings import ReadingBatch
from stream_app.rules.rule import Rule

Batch = TypeVar("Batch", AlarmBatch, ReadingBatch)

_FORMULA = re.compile(r"[=+@\t\r]|-(?!\d+$)")
RULE_FIGURES = ("weight", "support", "fired", "hits", "precision", "recall", "f_beta", "lift")


def rule_columns(rules: Sequence[Rule]) -> dict[str, list[Any]]:
    names: dict[str, list[Any]] = {
        "rule": [rule.id for rule in rules],
        "because": [rule.because for rule in rules],
        "alarm": [rule.alarm for rule in rules],
        "horizon": [str(rule.horizon) if rule.horizon.length > 1 else rule.horizon.last for rule in rules],
    }
    return names | {name: [getattr(rule, name) for rule in rules] for name in RULE_FIGURES}


def write_columns(columns: Mapping[str, list[Any]], stream: TextIO) -> None:
    """A tuple's parts are joined with plus signs."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*(map(inert, column) for column in columns.values()), strict=True))


def write_log(log: AlarmBatch, stream: BinaryIO) -> None:
    alarms = pa.array(log.alarm_names)
    _write_simulated(log, ["alarm"], lambda batch: [alarms.take(batch.alarm)], stream)


def write_readings(readings: ReadingBatch, stream: BinaryIO) -> None:
    sensors = readings.values.channel_names
    _write_simulated(readings, sensors, lambda batch: list(batch.values.to_table(sensors).T), stream)


def _write_simulated(events: Batch, names: list[str], columns: Callable[[Batch], list[Any]], stream: BinaryIO) -> None:
    """Times are whole seconds, and no name needs quotes."""
    names, sources = ["time", "source", *names], pa.array(events.source_names)
    stream.write(",".join(names).encode() + b"\n")
    for start in range(0, len(events), 1 << 20):
        batch: Batch = events.take(slice(start, start + (1 << 20)))
        times = pa.array(batch.time, pa.timestamp("us")).cast(pa.timestamp("s"))
        table = pa.table([times, sources.take(batch.source), *columns(batch)], names)
        pa.csv.write_csv(table, stream, pa.csv.WriteOptions(include_header=False, quoting_style="none"))


def inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    text = " + ".join(value) if isinstance(value, tuple) else value
    return f"'{text}" if isinstance(text, str) and _FORMULA.match(text) else text
