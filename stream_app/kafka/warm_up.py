"""Loading or compiling the kernels before a worker joins its group, so that the first event is not kept waiting."""

import numpy as np

from stream_app.anomaly.settings import AnomalySettings
from stream_app.engine.model import Model
from stream_app.engine.plant import Plant
from stream_app.engine.rulebook import Rulebook
from stream_app.engine.settings import EngineSettings, SensorSettings
from stream_app.kafka.decoding import Decoder
from stream_app.kafka.journal import Entry, Report
from stream_app.kafka.merge import Merge
from stream_app.kafka.settings import InputSettings
from stream_app.records.batch import AlarmBatch
from stream_app.records.durations import SECOND


def warm_up() -> None:
    sensors = SensorSettings(AnomalySettings(warmup=24))
    messages: list[bytes | None] = [b'{"time":"1970-01-01T00:00:00Z","source":"a","alarm":"b","values":{"c":1}}'] * 30
    batch = AlarmBatch.join(
        [Decoder(InputSettings(), None, role).decode(messages, list, 0).batch for role in ("alarms", "readings")]
    )
    origins = np.zeros(len(batch), np.int32), np.zeros(len(batch), np.int64)
    released, _ = Merge().add(Entry(0, [("", 0)], [Report(0, 0, True, 0, True)], None, batch, *origins), 0)
    plant = Plant(Rulebook(Model.without_rules(SECOND), EngineSettings()), sensors)
    plant.process(released.batch).json_lines()
    plant.forget(0, 0)
