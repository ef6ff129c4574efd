import json
import math
import threading
import time
from collections import Counter

import msgspec
import pytest

from stream_app.files.model_file import save_model
from stream_app.kafka.history import history_end, read_history
from stream_app.records.batch import Signal, is_symptom
from tests.live.harness import wait_for
from tests.support import replayed_plant
from tests.test_sensors import hot_model

ROLES = ("predictions", "outcomes", "anomalies", "floods", "health", "rejects")


@pytest.fixture(scope="module")
def showcase_file(showcase, tmp_path_factory):
    path = tmp_path_factory.mktemp("showcase") / "showcase.fw"
    save_model(showcase.model, path)
    return path


def assert_messages_are(service, expected):
    wait_for(lambda: len(service.lines(*ROLES)) >= len(expected), 180)
    time.sleep(1)
    got, wanted = Counter(service.lines(*ROLES)), Counter(expected)
    assert (list(got - wanted)[:3], list(wanted - got)[:3]) == ([], [])


def test_all_methods_give_the_replays_messages_through_a_kill(service, showcase, showcase_file):
    log = showcase.future
    options = ("--model", showcase_file, "--snapshot-every", "1s", "--topic-lag", "10s")
    first = service.worker(*options).ready()
    publishing = threading.Thread(target=service.publish, args=(log, (log.time[-1] - log.time[0]) / 25e6))
    publishing.start()
    service.wait_for("anomalies", 20)
    first.kill()
    service.worker(*options)
    publishing.join()
    assert_messages_are(service, replayed_plant(log, showcase.model))
    history = read_history(service.clients, history_end(service.clients))
    assert any(map(is_symptom, history.alarm_names))
    assert Signal.READING not in history.alarm_names


def test_a_backlog_of_readings_written_after_all_the_alarms_is_merged_by_time(service, showcase, showcase_file):
    log = showcase.future.take(slice(100_000))
    is_reading = log.rows_of(Signal.READING)
    service.publish(log.take(~is_reading))
    service.publish(log.take(is_reading))
    service.worker("--model", showcase_file)
    expected = [line for line in replayed_plant(log, showcase.model) if line.startswith(b'{"type":"prediction"')]
    wait_for(lambda: len(service.lines("predictions")) >= len(expected), 120)
    assert Counter(service.lines("predictions")) == Counter(expected)
    assert not service.lines("rejects")


def test_rough_readings_are_scored_with_no_model_and_unusable_ones_are_rejected(service):
    service.worker("--warmup", 60).ready()
    readings = [
        {"time": 1_700_000_000 + step, "source": "pump", "values": {"flow": math.sin(step**2), "heat": "Bad", "x": [1]}}
        for step in range(200)
    ]
    readings[70]["values"]["flow"] = float("nan")
    readings[71]["values"] = {"flow": "0.5", "heat": None, "new": float("inf")}
    readings[150] = {"time": 1_700_000_150, "source": "pump", "channel": "flow", "value": 500}
    unusable = [b"{", {"time": 1, "source": "pump"}, {"time": 1, "source": "pump", "values": {" ": 1}}]
    service.send(*readings[:100], *unusable, *readings[100:], role="readings")
    opened = service.wait_for("anomalies")[0]
    assert (opened["event"], opened["time"], opened["sensors"][0]["sensor"]) == (
        "opened",
        "2023-11-14T22:15:50Z",
        "flow",
    )
    rejects = service.wait_for("rejects", 3)
    assert [reject["detail"] for reject in rejects if reject["reason"] == "invalid"] == ["no values", "no channel"]
    assert len(rejects) == 3
    assert json.loads(service.run("tail", "--topics", "anomalies", "--idle", "3s").stdout.splitlines()[0]) == opened


def test_readings_without_an_area_meet_the_alarms_of_their_source(service, tmp_path):
    sources = [f"pump-{number}" for number in range(8)]
    save_model(msgspec.structs.replace(hot_model(), areas=dict.fromkeys(sources, "north")), tmp_path / "hot.fw")
    service.worker("--model", tmp_path / "hot.fw").ready()
    service.send(*({"time": 1, "source": name, "values": {"temperature": 90}} for name in sources), role="readings")
    service.send(*({"time": 2, "source": name, "alarm": "LUBE_LOW", "area": "north"} for name in sources))
    assert sorted(prediction["source"] for prediction in service.wait_for("predictions", 8)) == sources
