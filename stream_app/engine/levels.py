"""The sensor levels that training tries as symptoms, and a recording's symptoms under them."""

import math

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.engine.model import Model
from stream_app.engine.sensors import Sensors
from stream_app.engine.settings import SensorSettings
from stream_app.engine.symptoms import Level, with_symptoms
from stream_app.features.discretisers import cut_points
from stream_app.progress import Progress
from stream_app.records.batch import AlarmBatch, Signal
from stream_app.records.readings import Values
from stream_app.rules.screening import MEASURED

MAX_SENSORS = 200
_SAMPLE = 200_000
_TAILS = (4, 25, 200)  # a level cuts off one in so many values
_FEWEST_BEYOND = 20
_BATCH_SIZE = 1 << 17


def candidate_levels(values: Values) -> list[Level]:
    """Each sensor's tails, and the gaps between its modes, in round numbers."""
    if len(values) > _SAMPLE:  # at random: a fixed step would miss some of the sources or sensors that report in turn
        values = values.take(np.random.default_rng(0).choice(len(values), _SAMPLE, replace=False))
    counts, levels = np.bincount(values.channel), set()
    for channel in np.argsort(-counts, kind="stable")[: min(MAX_SENSORS, np.count_nonzero(counts))].tolist():
        own = np.clip(values.value[values.channel == channel], -1e100, 1e100)
        tails = [cut_points(own, bins, "frequency") for bins in _TAILS]
        cuts = [*(cut for edges in tails for cut in (*edges[:1], *edges[-1:])), *_widest_gap(own)]
        spread = float(np.subtract(*np.quantile(own, [0.9, 0.1]))) or float(np.ptp(own))
        for cut in (*cuts, *cut_points(own, 4, "modes")) if spread else ():
            limit = round(float(cut), 1 - math.floor(math.log10(spread))) + 0.0
            above = np.count_nonzero(own > limit) <= np.count_nonzero(own < limit) and (own > limit).any()
            levels.add(Level(values.channel_names[channel], limit, bool(above or not (own < limit).any())))
    return sorted(levels, key=msgspec.structs.astuple)


def _widest_gap(values: Array) -> list[float]:
    """It parts a mode that is too rare to show in a histogram."""
    inner = np.sort(values)[_FEWEST_BEYOND:-_FEWEST_BEYOND]
    return [inner[np.diff(inner).argmax() :][:2].mean()] if len(inner) > 1 else []


def with_measured_windows(events: AlarmBatch, log: AlarmBatch, window: int) -> AlarmBatch:
    """The events, and a mark at each source's first reading in each window of the log."""
    readings = log.without_values().take(log.rows_of(Signal.READING))
    cells = (readings.time // window - readings.time[0] // window) * len(log.source_names) + readings.source
    marks = readings.take(np.unique(cells, return_index=True)[1])
    marks = msgspec.structs.replace(marks, alarm=np.zeros(len(marks), np.int32), alarm_names=[MEASURED])
    return AlarmBatch.join([marks, events]).in_time_order()


def observe_symptoms(log: AlarmBatch, model: Model, settings: SensorSettings, progress: Progress) -> AlarmBatch:
    """The log with the symptoms that the engine would find under this model, in place of its readings."""
    sensors, parts = Sensors(model, settings), []
    for batch in log.slices(_BATCH_SIZE):
        events = with_symptoms(batch, sensors.process(batch).symptoms)[0]
        parts.append(events.take(~events.rows_of(Signal.READING)))
        progress("Finding symptoms", len(parts) * _BATCH_SIZE / len(log))
    return AlarmBatch.join(parts)
