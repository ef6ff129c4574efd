"""Anomalies in sensor readings.

>>> import stream_app
>>> readings = stream_app.simulate_sensors(days=7, sources=2)[1]
>>> scores = stream_app.score(readings)
>>> list(scores.columns), len(scores) == len(readings)
(['time', 'source', 'score', 'anomaly'], True)
"""

from typing import Any

import msgspec
import pandas as pd

from stream_app.anomaly.scoring import score_readings
from stream_app.anomaly.settings import AnomalySettings, MethodSettings
from stream_app.api.inputs import FilePath, Log, destination, paths_of, read_options, tables_of, warn_of_bad_rows
from stream_app.engine.frames import log_frame, readings_frame
from stream_app.files.options import ReadOptions
from stream_app.files.reading_columns import role_counter
from stream_app.files.readings import ReadingRows, read_reading_rows
from stream_app.files.score_export import score_table
from stream_app.options import updated
from stream_app.simulator import sensors


def score(readings: Log, *, report: FilePath | None = None, **options: Any) -> pd.DataFrame:
    """What `forewarn score` prints, a row for each of the input. `options` are that command's too.

    `attrs["episodes"]` lists the episodes, each as its last message.
    """
    settings, method = updated(AnomalySettings(), options), updated(MethodSettings(), options)
    page = destination(report, readings)
    rows = _read(readings, read_options(options, AnomalySettings, MethodSettings))
    scores = score_readings(rows.readings, settings, method)
    if page:
        from stream_app.console.score_report import write_report

        write_report(page, rows.readings, scores, rows.timed, paths_of(readings))
    frame: pd.DataFrame = score_table(rows, scores).to_pandas()
    if isinstance(readings, pd.DataFrame) and len(readings) == len(frame):
        frame.index = readings.index.set_names([None] * readings.index.nlevels)
    frame.attrs = {"episodes": msgspec.to_builtins(scores.episodes())}
    return frame


def read_readings(readings: Log, **columns: Any) -> pd.DataFrame:
    """Readings in time order, as `time`, `source` and a column a sensor."""
    return readings_frame(_read(readings, read_options(columns)).readings)


def simulate_sensors(days: float = 30, *, sources: int = 10, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The alarms and the readings of a simulated plant whose trips show first in its sensors."""
    run = sensors.simulate_sensors(sources, days, seed)
    return log_frame(run.alarms), readings_frame(run.readings)


def _read(readings: Log, options: ReadOptions) -> ReadingRows:
    with tables_of(readings, options, role_counter(options)) as tables:
        rows = read_reading_rows(tables, options)
    warn_of_bad_rows(rows.report)
    return rows
