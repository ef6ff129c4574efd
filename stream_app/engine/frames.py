"""Logs and outputs as pandas frames."""

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from stream_app.compiled import Array
from stream_app.engine.outputs import HIT, ID_LENGTH, PREDICTION, RESULTS, Outputs
from stream_app.engine.results import Results
from stream_app.engine.rulebook import PROBABILITY_SCALE
from stream_app.records.batch import AlarmBatch
from stream_app.records.durations import SECOND
from stream_app.records.readings import ReadingBatch


def log_frame(log: AlarmBatch) -> pd.DataFrame:
    names = {"source": _names(log.source_names, log.source), "alarm": _names(log.alarm_names, log.alarm)}
    areas = {"area": _names(log.source_areas, log.source)} if log.source_areas else {}
    return pd.DataFrame({"time": _times(log.time), **names, **areas})


def readings_frame(readings: ReadingBatch) -> pd.DataFrame:
    values = readings.values
    frame = pd.DataFrame({"time": _times(readings.time), "source": _names(readings.source_names, readings.source)})
    if not np.isnan(values.cycle).all():
        frame["cycle"] = values.cycle
    return pd.concat([frame, pd.DataFrame(values.to_table(values.channel_names), columns=values.channel_names)], axis=1)


def results_frame(results: Sequence[Results]) -> pd.DataFrame:
    """A replay's messages with their fields. Those of other types are missing."""
    parts = [outputs for part in results for outputs in part.outputs]
    frames = [_one_engine(list(run)) for _, run in groupby(parts, lambda part: id(part.sources))]
    notices, places, before = [], [], 0
    for part in results:
        own_notices, own_places = part.placed_notices()
        notices += own_notices
        places += (before + own_places).tolist()
        before += len(part.outputs[-1])
    frames += [pd.DataFrame(msgspec.to_builtins(notices, builtin_types=[datetime]))] if notices else []
    frame = pd.concat(frames, ignore_index=True)
    order = np.insert(np.arange(before), places, before + np.arange(len(notices)))
    return frame.take(order).reset_index(drop=True) if notices else frame


def _one_engine(parts: Sequence[Outputs]) -> pd.DataFrame:
    last, records = parts[-1], np.concatenate([part.records for part in parts])
    rulebook, window = last.rulebook, last.rulebook.model.window
    kind = records["kind"]
    is_outcome = kind != PREDICTION
    rule = records["rule"] % (len(rulebook.rules) + 1)
    reasons = np.fromiter([*(rule.because for rule in rulebook.rules), None], object)
    others, also = np.unique(
        records["second_rule"].astype(np.int64) << 32 | records["third_rule"].view(np.uint32), return_inverse=True
    )
    lists = np.fromiter((tuple(filter(None, reasons[[both >> 32, both.astype(np.int32)]])) for both in others), object)
    ids = pa.py_buffer(np.concatenate([part.ids() for part in parts]))
    columns = {
        "type": _names(["prediction", "outcome"], is_outcome.view(np.int8)),
        "id": pa.Array.from_buffers(pa.binary(ID_LENGTH), len(records), [None, ids])
        .cast(pa.large_string())
        .to_pandas(),
        "revision": pd.arrays.IntegerArray(records["revision"].astype(np.int64), is_outcome),
        "source": _names(last.sources.names, records["source"]),
        "alarm": _names(last.alarms.names, records["alarm"]),
        "probability": records["probability"] / PROBABILITY_SCALE,
        "issued_at": _times(records["issued"]),
        "window_start": _times(records["start"]),
        "window_end": _times((records["window"] + 1) * window),
        "horizon": records["horizon"].astype(np.int64),
        "repeat": pd.arrays.BooleanArray(records["repeat"].copy(), is_outcome.copy()),
        "because": reasons[rule],
        "rule": _names([*rulebook.rule_ids, None], rule),
        "model": _names([rulebook.model.id, None], is_outcome.view(np.int8)),
        "also": np.where(is_outcome, np.array(None), lists[also]),
        "result": _names(RESULTS, kind),
        "lead_seconds": np.where(kind == HIT, records["lead"] / SECOND, np.nan),
    }
    return pd.DataFrame(columns, copy=False)


def _names(names: Sequence[str | None], codes: Array) -> "pd.Series[str]":
    return pa.array(names, pa.large_string()).take(np.ascontiguousarray(codes)).to_pandas()  # type: ignore[no-any-return]


def _times(times: Array) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(times.astype("datetime64[us]"), tz="UTC")
