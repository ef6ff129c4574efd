"""All methods over one stream of events: rules, floods, anomalies, health and advice."""

import msgspec
import numpy as np

from stream_app.audit.watcher import FloodWatcher
from stream_app.engine.engine import Engine
from stream_app.engine.model import Model
from stream_app.engine.results import Results
from stream_app.engine.rulebook import Rulebook
from stream_app.engine.sensors import ACTIONS, SensorMemory, Sensors
from stream_app.engine.settings import EngineSettings, SensorSettings
from stream_app.engine.snapshot import Snapshot
from stream_app.engine.symptoms import with_symptoms
from stream_app.engine.training import WINDOWS
from stream_app.records.batch import AlarmBatch, Signal, is_signal, is_symptom
from stream_app.records.packing import pack, unpack

FORMAT_VERSION = 1
_FOR_SENSORS = {Signal.READING, *ACTIONS}


class _Stored(msgspec.Struct):
    engines: list[bytes]
    floods: bytes
    sensors: SensorMemory


class Plant:
    """Without a rulebook it predicts nothing, but still keeps its sources and finds floods and anomalies.

    What was stored may be restored under another rulebook and other settings: that is how a model takes over.
    """

    def __init__(self, rulebook: Rulebook | None, settings: SensorSettings, stored: bytes | None = None) -> None:
        content = unpack("plant", FORMAT_VERSION, stored, _Stored) if stored else None
        # Any window that a first model may choose is a multiple of the shortest.
        self._has_model, rulebook = rulebook is not None, rulebook or _without_rules(WINDOWS[0])
        self.model = rulebook.model
        self._floods = FloodWatcher(self.model.floods, content.floods if content else None, self.model.flood_curve)
        self._sensors = Sensors(self.model, settings, content.sensors if content else None)
        snapshots = [Snapshot.from_bytes(engine) for engine in content.engines] if content else []
        by_window = {snapshot.window: snapshot for snapshot in snapshots}
        inherited = by_window.pop(self.model.window, None) or (
            snapshots[-1].in_windows_of(self.model.window) if snapshots else None
        )
        self.engine = Engine(rulebook, inherited)
        # Of earlier models with other windows, until their last outcomes.
        self._retiring = [Engine(_without_rules(window), snapshot) for window, snapshot in by_window.items()]

    def process(self, batch: AlarmBatch) -> Results:
        results, events, origins = Results(notices=list(self._floods.process(batch))), batch, None
        if not _FOR_SENSORS.isdisjoint(batch.alarm_names):
            sensed = self._sensors.process(batch)
            events, origins = with_symptoms(batch, sensed.symptoms)
            results.notices += sensed.notices
            results.surplus, results.skipped["out of service"] = np.array(sensed.surplus, int), sensed.out_of_service
            results.symptoms = events.take(events.rows_where(is_symptom)) if sensed.symptoms else None
        results.outputs = [engine.process(events) for engine in self._engines]
        if not self._has_model:
            results.skipped["no model yet"] = int(np.count_nonzero(~batch.rows_where(is_signal)))
            return results
        results.skipped["out of service"] += results.outputs[-1].out_of_service
        if len(late := results.outputs[-1].late):
            is_alarm = ~events.take(late).rows_where(is_symptom)
            results.late = (late if origins is None else origins[late])[is_alarm]
            results.skipped["late symptom"] = len(late) - len(results.late)
        return results

    def advance(self, time: int) -> Results:
        """Tell every source that nothing more came up to `time`."""
        return Results([engine.advance(time) for engine in self._engines], list(self._floods.advance(time)))

    def tick(self, elapsed: int) -> Results:
        """Move on, by `elapsed`, the clock of each source and area that was silent since the last tick."""
        results = Results([engine.tick(elapsed) for engine in self._engines], list(self._floods.tick(elapsed)))
        self._retiring = [engine for engine in self._retiring if engine.pending]
        return results

    def lose_feed(self) -> None:
        for engine in self._engines:
            engine.lose_feed()

    def forget(self, elapsed: int, silence: int) -> Results:
        """Drop the sources that have been silent so long. `elapsed` is the time since the last call."""
        self.engine = self.engine.forgetting(silence)
        self._floods.forget(silence)
        return Results(notices=self._sensors.forget(elapsed, silence))

    def to_bytes(self) -> bytes:
        engines = [engine.snapshot().to_bytes() for engine in self._engines]
        return pack("plant", FORMAT_VERSION, _Stored(engines, self._floods.to_bytes(), self._sensors.memory()))

    @property
    def _engines(self) -> list[Engine]:
        return [*self._retiring, self.engine]


def _without_rules(window: int) -> Rulebook:
    return Rulebook(Model.without_rules(window), EngineSettings())
