"""Readings into anomalies, health and symptoms."""

from dataclasses import dataclass, field

import msgspec
import numpy as np

from stream_app.anomaly.scorer import Scorer
from stream_app.compiled import Array
from stream_app.engine.model import Model
from stream_app.engine.settings import SensorSettings
from stream_app.engine.symptoms import LOW_HEALTH, Shown, anomalous, beyond, sensors_in
from stream_app.life.watcher import HealthWatcher
from stream_app.policy.advice import advise
from stream_app.records.batch import AlarmBatch, Signal
from stream_app.records.messages import Notice
from stream_app.records.readings import ReadingBatch

_RENEWALS = (Signal.REPLACED, Signal.FAILED)
ACTIONS = (*_RENEWALS, Signal.OUT_OF_SERVICE, Signal.IN_SERVICE)
"""The maintenance that matters to sensors."""


class SensorMemory(msgspec.Struct):
    shown: Shown
    scorer: bytes | None = None
    health: bytes | None = None
    out_of_service: set[str] = set()
    silent_for: dict[str, int] = {}  # by source, as of the last sweep


@dataclass
class Sensed:
    notices: list[Notice] = field(default_factory=list)
    symptoms: list[tuple[int, str]] = field(default_factory=list)  # each with its reading's row
    surplus: list[int] = field(default_factory=list)  # the rows with a channel beyond the limits
    out_of_service: int = 0


class Sensors:
    def __init__(self, model: Model, settings: SensorSettings, memory: SensorMemory | None = None) -> None:
        self._model, self._memory = model, memory or SensorMemory(Shown(model.window))
        if self._memory.shown.window != model.window:
            self._memory.shown = Shown(model.window)
        self._scorer = Scorer(settings.anomalies, self._memory.scorer)
        self._health = HealthWatcher(model.life, settings.health, self._memory.health) if model.life else None
        self._memory.scorer = self._memory.health = None
        self._known = [*(level.sensor for level in model.levels), *sensors_in(model.symptoms)]
        self._known += model.life.gauge.channels if model.life else []

    def process(self, batch: AlarmBatch) -> Sensed:
        sensed, start = Sensed(), 0
        actions = np.flatnonzero(batch.rows_of(*ACTIONS))
        readings, rows = batch.readings()
        readings = msgspec.structs.replace(readings, values=readings.values.spelt_as(self._known))
        for action, end in zip([*actions.tolist(), None], [*np.searchsorted(rows, actions), len(rows)], strict=True):
            if end > start:
                self._read(readings.take(slice(start, end)), rows[start:end], sensed)
            if action is not None:
                self._maintain(batch.source_names[batch.source[action]], batch.alarm_names[batch.alarm[action]], sensed)
            start = end
        return sensed

    def forget(self, elapsed: int, silence: int) -> list[Notice]:
        """Drop the sources that have sent nothing for so long. `elapsed` is the time since the last call."""
        memory = self._memory
        gone = {source for source, silent in memory.silent_for.items() if silent >= silence}
        memory.silent_for = {name: silent + elapsed for name, silent in memory.silent_for.items() if name not in gone}
        memory.shown.forget(gone)
        if self._health:
            self._health.forget(sorted(gone))
        return list(self._scorer.forget(gone))

    def memory(self) -> SensorMemory:
        health = self._health.to_bytes() if self._health else None
        scorer = self._scorer.to_bytes() if self._scorer.channels.sources else None
        return msgspec.structs.replace(self._memory, scorer=scorer, health=health)

    def _read(self, readings: ReadingBatch, rows: Array, sensed: Sensed) -> None:
        names, memory = readings.source_names, self._memory
        memory.silent_for.update(dict.fromkeys(map(names.__getitem__, np.flatnonzero(np.bincount(readings.source))), 0))
        if not memory.out_of_service.isdisjoint(names):
            running = np.array([name not in memory.out_of_service for name in names])[readings.source]
            sensed.out_of_service += len(rows) - int(running.sum())
            readings, rows = readings.take(running), rows[running]
        if not len(rows):
            return
        scored = self._scorer.process(readings)
        sensed.notices += scored.messages
        sensed.surplus += rows[scored.surplus].tolist()
        sightings = [
            *anomalous(scored.results.culprit, self._scorer.channels.names),
            *beyond(self._model.levels, readings),
        ]
        if self._health:
            messages, _, is_low = self._health.process(readings)
            if self._model.policy:
                advise(self._model.policy, messages)
            sensed.notices += messages
            sightings.append((LOW_HEALTH, np.flatnonzero(is_low)))
        sensed.symptoms += [(int(rows[row]), symptom) for row, symptom in memory.shown.firsts(readings, sightings)]

    def _maintain(self, source: str, signal: str, sensed: Sensed) -> None:
        if signal == Signal.IN_SERVICE:
            self._memory.out_of_service.discard(source)
            return
        sensed.notices += self._scorer.interrupt(source, restart=signal in _RENEWALS)
        if signal == Signal.OUT_OF_SERVICE:
            self._memory.out_of_service.add(source)
        elif self._health:
            self._health.reset(source)
            self._memory.silent_for[source] = 0
