"""The audit of ten million alarms, from the file to the JSON and the report."""

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.common import FOLDER, preset_csv, preset_log, run_command, show
from stream_app.records.durations import SECOND

ALARMS = 10_000_000


def full_journal(alarms):
    """The preset's log with clear times, priorities and 100 areas."""
    log, random = preset_log(alarms), np.random.default_rng(0)
    seconds = log.time // SECOND
    table = {
        "time": pa.array(seconds, pa.timestamp("s")),
        "cleared": pa.array(
            seconds + random.lognormal(5, 2.2, alarms).astype(np.int64).clip(0, 10**6), pa.timestamp("s")
        ),
        "area": pa.array([f"unit-{number}" for number in range(100)]).take(log.source % 100),
        "source": pa.array(log.source_names).take(log.source),
        "alarm": pa.array(log.alarm_names).take(log.alarm),
        "priority": pa.array(["low", "low", "low", "medium", "high"]).take(log.alarm % 5),
    }
    pa.csv.write_csv(pa.table(table), path := FOLDER / "journal.csv", pa.csv.WriteOptions(quoting_style="none"))
    return path


def main():
    run_command("audit", full_journal(100_000))  # compiles
    for name, path in (
        ("onsets alone", preset_csv(ALARMS)),
        ("with clears, priorities and areas", full_journal(ALARMS)),
    ):
        seconds, megabytes = run_command("audit", path, "-o", FOLDER / "audit.html")
        show(f"10 million alarms, {name}", f"{seconds:.1f} s, {megabytes:,.0f} MB")
