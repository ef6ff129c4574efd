"""Input past a limit is refused with its cause, within a cap on memory and processor time."""

import json
import os
from pathlib import Path

import pytest

from stream_app.anomaly.channels import MAX_ALL_CHANNELS, MAX_CHANNELS
from stream_app.files import limits
from stream_app.files.model_file import MAX_MODEL_BYTES
from stream_app.kafka.decoding import Decoder
from stream_app.kafka.fields import MAX_INPUT_BYTES
from stream_app.kafka.history import MAX_TRAINING_ALARMS
from stream_app.kafka.merge import MAX_HELD
from stream_app.kafka.settings import InputSettings
from stream_app.records.names import MAX_ALARM_TYPES, MAX_NAME_LENGTH, MAX_SOURCES
from tests.support import ROOT, forewarn
from tests.test_exports import REFUSALS

resource = pytest.importorskip("resource")

MEMORY, SECONDS = 1 << 30, 30
HUGE = MEMORY + (1 << 20)  # as a hole in a file, it takes no room
LOG = "time,source,alarm\n"


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))


def refusal(*arguments):
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}  # each thread's buffers count as memory
    return forewarn(*arguments, status=2, preexec_fn=capped, env=one_thread).stderr.splitlines()[-1]


def rows(pattern, count):
    return "".join(map(pattern.format, range(count)))


@pytest.mark.parametrize(
    "fault", ["gzip bomb", "parquet of repeated text", "far corner", "deeper json", "many columns"]
)
def test_a_small_file_cannot_ask_for_much(fault):
    content, message = REFUSALS[fault]
    Path("export").write_bytes(content())
    assert message in refusal("inspect", "export")


@pytest.mark.parametrize(
    ("command", "start", "message"),
    [
        ("inspect", LOG + "1,s,A\n" * 200_000, "overlong line"),
        ("sequences", "1 1 1 a\n", "longer than 1 MiB"),
        ("rules", "forewarn model 1 0\n", "larger than a model can be"),
    ],
    ids=["log", "sequences", "model"],
)
def test_a_huge_line_or_model_is_not_read_to_its_end(command, start, message):
    Path("huge").write_text(start)
    os.truncate("huge", HUGE)
    assert message in refusal(command, "huge")


def test_an_endless_model_is_refused_by_its_first_line():
    assert "not a Forewarn model" in refusal("rules", "/dev/zero")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: LOG + rows("1772370725,s{},A\n", MAX_SOURCES + 1), "the limit is 1,000,000"),
        (lambda: LOG + rows("1772370725,s,A{}\n", MAX_ALARM_TYPES + 1), "the limit is 100,000"),
        (lambda: LOG + f"1772370725,s,{'A' * (MAX_NAME_LENGTH + 1)}\n", "more than 256 characters"),
        (lambda: f"time,{'x' * (MAX_NAME_LENGTH + 1)}\n1772370725,1.5\n", "more than 256 characters"),
    ],
    ids=["sources", "alarm types", "name", "sensor's name"],
)
def test_too_many_or_too_long_names_are_refused(content, message):
    Path("log.csv").write_text(content())
    assert message in refusal("inspect", "log.csv")


def test_too_many_sensors_are_refused():
    Path("long.csv").write_text("time,tag,value\n" + rows("1772370725,t{},1.5\n", MAX_CHANNELS + 1))
    forewarn("score", "long.csv", status=2)  # any compiling is not held against it
    assert "may have 500 sensors" in refusal("score", "long.csv")


def test_a_message_past_a_limit_is_rejected_and_one_at_it_is_not():
    def message(**fields):
        return json.dumps({"time": 1772370725, "source": "s", "alarm": "A"} | fields).encode()

    def nested(depth):
        return message(other="@").replace(b'"@"', b"[" * depth + b"]" * depth)

    room = MAX_INPUT_BYTES - len(message(text=""))
    within = [message(text="x" * room), message(alarm="A" * MAX_NAME_LENGTH), nested(200), message(time="1900-01-01")]
    past = [message(text="x" * room + "x"), message(alarm="A" * 257), nested(30_000), message(time="1899-12-31")]
    decoded = Decoder(InputSettings(), None).decode(within + past, list, 1772370725 * 10**6)
    assert decoded.accepted.tolist() == [True] * 4 + [False] * 4
    assert [decoded.unusable[row].reason for row in range(4, 8)] == ["oversized", "invalid", "undecodable", "invalid"]


def test_the_page_states_the_limits_in_force():
    page = (ROOT / "docs" / "limits.md").read_text()
    stated = [
        f"| {MAX_NAME_LENGTH} characters |",
        f"| {MAX_CHANNELS}; {MAX_ALL_CHANNELS:,} |",
        f"Model file | {MAX_MODEL_BYTES >> 30} GiB |",
        f"Line | {limits.MAX_LINE_BYTES >> 20} MiB |",
        f"| {limits.MAX_COLUMNS:,}; {limits.MAX_JSON_FIELDS:,} |",
        f"| {limits.MAX_NESTING} levels |",
        f"| {limits.FREE_EXPANSION_BYTES >> 20} MiB plus {limits.MAX_EXPANSION} times",
        f"| {MAX_SOURCES:,}; {MAX_ALARM_TYPES:,} |",
        f"Message | {MAX_INPUT_BYTES >> 10} KiB |",
        f"partition | {MAX_HELD:,} |",
        f"| {MAX_TRAINING_ALARMS:,}; {MAX_ALARM_TYPES:,} |",
    ]
    assert [limit for limit in stated if limit not in page] == []
