"""What fuzzing found: no message stops a plant, and nothing stored is trusted for its checksum alone."""

import json
import math
import warnings
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import stream_app
from stream_app import InputError
from stream_app.engine.model import Model
from stream_app.engine.plant import Plant
from stream_app.engine.rulebook import Rulebook
from stream_app.engine.settings import EngineSettings, SensorSettings
from stream_app.engine.snapshot import Snapshot
from stream_app.kafka.decoding import Decoder
from stream_app.kafka.history import history_batch, history_records
from stream_app.kafka.journal import Entry, Report
from stream_app.kafka.settings import InputSettings
from stream_app.records.durations import DAY, SECOND, parse_duration
from stream_app.records.packing import pack
from stream_app.records.times import NO_TIME, parse_times, to_datetime
from tests.support import batch_of, model_of, rule

NOW = 1_800_000_000
DECODERS = {role: Decoder(InputSettings(), None, role) for role in ("alarms", "readings", "maintenance")}
NUMBERS = st.floats() | st.sampled_from([1.7e308, -1.7e308, 5e-324, 2**64, 10**400, -2208988800])
ANYTHING = NUMBERS | st.text(max_size=5) | st.sampled_from([None, True, "\0quiet", "\ud800", "1900-01-01", [], {}])
FIELDS = ["time", "source", "alarm", "state", "area", "action", "values", "channel", "value", "cycle", "quiet_until"]


def decoded(role, messages):
    result = DECODERS[role].decode([json.dumps(message).encode() for message in messages], list, NOW * SECOND)
    assert result.accepted.sum() + len(result.unusable) + result.skipped.total() == len(messages)
    return result.batch.take(result.accepted).compact()


def numbers_in(value):
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [value] if isinstance(value, float) else [number for part in parts for number in numbers_in(part)]


@pytest.fixture(scope="module")
def rulebook(showcase):
    return Rulebook(showcase.model, EngineSettings())


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 99), st.sampled_from([*FIELDS, *range(8)]), ANYTHING), max_size=30))
@example([(0, "cycle", 1.7e308)])
def test_no_message_stops_a_plant_or_gives_a_number_that_json_lacks(rulebook, changes):
    sensors, alarm = rulebook.model.life.gauge.channels, rulebook.model.rules[0].alarm
    messages = [
        {"time": NOW - 6000 + 60 * row, "source": "pump", "alarm": alarm, "action": "replaced", "cycle": row + 1,
         "values": {sensor: 1 + row * number % 7 for number, sensor in enumerate(sensors)}}
        for row in range(100)
    ]  # fmt: skip
    for row, field, value in changes:
        if isinstance(field, str):
            messages[row][field] = value
        elif isinstance(values := messages[row]["values"], dict):
            messages[row]["values"] = values | {sensors[field % len(sensors)]: value}
    options, stored = SensorSettings.of({"warmup": 50}), None
    for role, part in [("readings", messages), ("alarms", messages), ("maintenance", messages[:3])]:
        plant = Plant(rulebook, options, stored)
        for results in (plant.process(decoded(role, part)), plant.tick(DAY)):
            assert all(map(math.isfinite, numbers_in(msgspec.to_builtins(results.notices))))
            assert all("type" in msgspec.json.decode(line) for line in bytes(results.json_lines()).splitlines())
        stored = plant.to_bytes()


@given(st.text("0123456789-/.:,+ TZePMjan٣²\0", max_size=30))
def test_any_text_is_a_time_or_none_and_a_duration_or_refused(text):
    for (time,) in parse_times(pa.array([text])):
        assert time == NO_TIME or 1900 <= to_datetime(time).year < 2200
    try:
        assert 0 <= parse_duration(text.replace("j", "h")) <= 36_500 * DAY
    except InputError as error:
        assert "duration" in str(error)


def readings():
    return decoded("readings", [{"time": NOW, "source": "s", "values": {"a": 1, "b": 2}}] * 2)


def with_values(**fields):
    return replace(readings(), values=replace(readings().values, **fields))


def entry(batch=None, **fields):
    whole = Entry(0, [("alarms", 0)], [], None, batch or readings(), np.zeros(2, np.int32), np.arange(2))
    return Entry.from_bytes(next(replace(whole, **fields).to_messages()))


BATCHES = {
    "unknown source": lambda: replace(readings(), source=np.array([0, 1], np.int32)),
    "negative alarm": lambda: replace(readings(), alarm=np.array([0, -1], np.int32)),
    "short column": lambda: replace(readings(), source=np.zeros(1, np.int32)),
    "no date": lambda: replace(readings(), time=np.full(2, 2**62)),
    "falling starts": lambda: with_values(starts=np.array([4, 2, 0])),
    "unknown channel": lambda: with_values(channel_names=["a"]),
    "short values": lambda: with_values(value=np.ones(3)),
}


@pytest.mark.parametrize("fault", BATCHES)
def test_a_stored_batch_whose_parts_disagree_is_refused(fault):
    with pytest.raises(InputError, match="journal is damaged"):
        entry(BATCHES[fault]())
    with pytest.raises(InputError, match="history is damaged"):
        history_batch(pack("history", 1, BATCHES[fault]()))


def test_an_entry_names_only_inputs_that_it_lists():
    assert len(entry().batch) == len(history_batch(next(history_records("history", readings())).value)) == 2
    for fields in ({"input": np.ones(2, np.int32)}, {"reports": [Report(1, None, True, 0, False)]}):
        with pytest.raises(InputError, match="damaged"):
            entry(**fields)


def test_a_snapshots_columns_have_one_axis():
    plant = Plant(Rulebook(model_of([rule("A", "B")]), EngineSettings()), SensorSettings())
    plant.process(batch_of([(1, "s", "A")]))
    snapshot = plant.engine.snapshot()
    snapshot.tables["pending"]["alarm"] = snapshot.tables["pending"]["alarm"][:, None]
    with pytest.raises(InputError, match="damaged"):
        Snapshot.from_bytes(snapshot.to_bytes())


@pytest.mark.parametrize(
    "damage",
    [
        lambda model: model["forecasts"].extend(model["forecasts"]),
        lambda model: model["life"].update(cap=0.0),
        lambda model: model["life"].update(cap=math.nan),
        lambda model: model["life"]["gauge"].update(typical_life=0.0),
        lambda model: model["life"]["bands"]["estimates"].append(1),
    ],
)
def test_a_model_that_could_not_run_is_refused(showcase, damage):
    model = msgspec.msgpack.decode(showcase.model.to_bytes().partition(b"\n")[2])
    damage(model)
    with pytest.raises(InputError, match="damaged"):
        Model.from_bytes(pack("model", 1, model))


def test_a_table_without_columns_is_refused():
    pq.write_table(pa.table({}), "none.parquet")
    with pytest.raises(InputError, match="is empty"):
        stream_app.find_itemsets("none.parquet", min_count=1)


def test_huge_numbers_are_read_without_overflow():
    Path("huge.csv").write_text("cycle;flow\n1;1.234\n2;0,5\n3;1e308\n1e308;1\n")
    with warnings.catch_warnings(action="error", category=RuntimeWarning), pytest.warns(UserWarning, match="no time"):
        assert stream_app.read_readings("huge.csv").flow.tolist() == [1234, 0.5, 1e308]
