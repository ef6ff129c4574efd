import json
import re

import msgspec
import pytest
from jsonschema import Draft202012Validator

from stream_app.kafka.decoding import Decoder
from stream_app.kafka.rejects import RejectWriter
from stream_app.kafka.settings import InputSettings
from stream_app.records.messages import Origin
from stream_app.records.schemas import schemas
from tests.delivery_support import anomaly, flood, health, prediction
from tests.support import ROOT, batch_of, forewarn, model_of, replayed, rule

SCHEMAS = schemas()
ALARM = {"time": "2026-03-01T13:12:05Z", "source": "pump-3", "alarm": "VIB_HIGH"}


def is_valid(name, message):
    return Draft202012Validator(SCHEMAS[name]).is_valid(message)


def is_accepted(message, role):
    return Decoder(InputSettings(), None, role).decode([json.dumps(message).encode()], list, now=2 * 10**15).accepted[0]


def test_the_command_prints_a_valid_schema_for_every_message():
    printed = json.loads(forewarn("schema").stdout)
    outputs = {"prediction", "outcome", "anomaly", "flood", "health", "reject", "status"}
    assert printed.keys() >= {"alarm", "reading", "maintenance", *outputs}
    for schema in printed.values():
        Draft202012Validator.check_schema(schema)
    assert printed["prediction"]["properties"]["issued_at"]["format"] == "date-time"


def test_one_schema_is_printed_alone_or_all_are_written_to_a_folder(tmp_path):
    assert json.loads(forewarn("schema", "Flood").stdout) == SCHEMAS["flood"]
    forewarn("schema", "--folder", "out/schemas")
    written = {path.name: json.loads(path.read_text()) for path in (tmp_path / "out/schemas").iterdir()}
    assert written == {f"{name}.schema.json": schema for name, schema in SCHEMAS.items()}


def test_an_unknown_message_is_refused_with_the_known_ones():
    assert "alarm, reading" in forewarn("schema", "alert", status=2).stderr


def test_outputs_fit_their_own_schema_and_no_other():
    log = batch_of([(1, "s", "A"), (12, "s", "B"), (21, "s", "A"), (100, "s", "C")])
    reject = RejectWriter("rejects", 1 << 20).record(Origin("alarms", 0, 1), "", "undecodable", "no JSON", b"\xff")
    made = map(msgspec.json.encode, [anomaly("a"), flood("f"), health("h")])
    messages = [json.loads(line) for line in [*replayed(log, model_of([rule("A", "B")])), reject.value, *made]]
    assert {message.get("result") for message in messages} == {None, "hit", "miss"}
    for message in messages:
        assert [name for name in SCHEMAS if is_valid(name, message) and name != "alarm"] == [message["type"]]


@pytest.mark.parametrize("change", [{"probability": "high"}, {"because": [1]}, {"type": "outcome"}])
def test_a_malformed_prediction_does_not_fit(change):
    assert not is_valid("prediction", json.loads(msgspec.json.encode(prediction("a"))) | change)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"time": 1772370725.5},
        {"source": 7, "alarm": 12},
        {"state": True, "area": None, "priority": 1, "unknown": {"a": 1}},
        {"area": "north", "quiet_until": 1772370800},
        {"time": None},
        {"source": " "},
        {"alarm": "A" * 257},
        {"source": ["pump-3"]},
    ],
)
def test_the_alarm_schema_agrees_with_intake(change):
    assert is_valid("alarm", ALARM | change) == is_accepted(ALARM | change, "alarms")


def test_the_manuals_input_messages_fit():
    examples = re.findall(r'^\{"time".*\}$', (ROOT / "docs/messages.md").read_text(), re.MULTILINE)
    fits = [[name for name in SCHEMAS if is_valid(name, json.loads(example))] for example in examples]
    assert len(fits) >= 2
    assert all(len(names) == 1 for names in fits)


@pytest.mark.parametrize(
    "fields",
    [
        {"values": {"vibration": 4.1, "speed": 7, "flow": None}, "cycle": 3},
        {"channel": "speed", "value": 7},
        {"value": 7},
    ],
)
def test_the_reading_schema_agrees_with_intake(fields):
    reading = {"time": 1772370725.5, "source": "pump-3"} | fields
    assert is_valid("reading", reading) == is_accepted(reading, "readings")
