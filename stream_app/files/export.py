"""Logs and rules as CSV."""

import csv
import re
from collections.abc import Iterable
from typing import BinaryIO, TextIO

import msgspec
import pyarrow as pa
import pyarrow.csv

from stream_app.records.batch import AlarmBatch
from stream_app.rules.rule import Rule

RULE_COLUMNS = ("rule", *Rule.__struct_fields__)


def rule_row(rule: Rule) -> tuple[object, ...]:
    return (rule.id, *msgspec.structs.astuple(rule))


def write_rules(rules: Iterable[Rule], stream: TextIO) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(RULE_COLUMNS)
    for rule in rules:
        rule_id, _, _, *figures = rule_row(rule)
        writer.writerow([rule_id, _inert(" + ".join(rule.because)), _inert(rule.alarm), *figures])


def write_log(log: AlarmBatch, stream: BinaryIO) -> None:
    """For simulated logs: times are whole seconds, and no name needs quotes."""
    stream.write(b"time,source,alarm\n")
    sources, alarms = pa.array(log.source_names), pa.array(log.alarm_names)
    for batch in log.slices(1 << 20):
        times = pa.array(batch.time, pa.timestamp("us")).cast(pa.timestamp("s"))
        table = pa.table([times, sources.take(batch.source), alarms.take(batch.alarm)], ["time", "source", "alarm"])
        pa.csv.write_csv(table, stream, pa.csv.WriteOptions(include_header=False, quoting_style="none"))


def _inert(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{text}" if re.match(r"[=+@\t\r]|-(?!\d+$)", text) else text
