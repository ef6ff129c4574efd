"""Loading or compiling the kernels before a worker joins its group, so that the first alarm is not kept waiting."""

import numpy as np

from stream_app.engine.engine import Engine
from stream_app.engine.json_lines import to_json_lines
from stream_app.engine.model import Model
from stream_app.engine.rulebook import Rulebook
from stream_app.engine.settings import EngineSettings
from stream_app.kafka.decoding import Decoder
from stream_app.kafka.journal import Entry, Report
from stream_app.kafka.merge import Merge
from stream_app.kafka.settings import InputSettings
from stream_app.records.durations import SECOND


def warm_up() -> None:
    decoded = Decoder(InputSettings(), None).decode(
        [b'{"time":"1970-01-01T00:00:00Z","source":"a","alarm":"b"}'], list, 0
    )
    entry = Entry(
        0, [("", 0)], [Report(0, 0, True, 0, True)], None, decoded.batch, np.zeros(1, np.int32), np.zeros(1, np.int64)
    )
    released, _ = Merge().add(entry, 0)
    to_json_lines(Engine(Rulebook(Model.without_rules(SECOND), EngineSettings())).process(released.batch))
