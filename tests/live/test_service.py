"""The main job on a real broker."""

import base64
import json
import os
import socket
import sys
import time
from pathlib import Path

import pytest

from stream_app.files.model_file import save_model
from stream_app.kafka.topics import INPUTS, ensure_topics
from stream_app.records.batch import AlarmBatch, Signal
from stream_app.records.durations import DAY, HOUR
from stream_app.rules.items import Item, Kind
from tests.live.harness import wait_for
from tests.support import batch_of, model_of, replayed, rule


def alarm(time, name="A", source="s", **more):
    return {"time": time, "source": source, "alarm": name, **more}


def test_worker_publish_and_tail_give_what_replay_gives(service, log_file, model_file):
    expected = service.run("replay", log_file, "--model", model_file).stdout.encode().splitlines()
    worker = service.worker("--model", model_file, "--partitions", 3).ready()
    service.run("publish", log_file)
    service.assert_outputs_are([line for line in expected if not line.startswith(b'{"type":"flood"')])
    assert sorted(service.run("tail", "--idle", "2s").stdout.encode().splitlines()) == sorted(expected)

    assert worker.metric("forewarn_inputs_total", fate="accepted") == 30_000
    counts = [worker.metric(f"forewarn_{kind}_total") for kind in ("predictions", "outcomes", "floods")]
    assert sum(counts) == len(expected)
    assert 0.5 < worker.metric("forewarn_live_precision") < 0.9
    assert worker.metric("forewarn_latency_seconds_count") > 0 < worker.metric("forewarn_model_age_seconds")
    assert (worker.metric("forewarn_lag"), worker.get("/healthz")[0], worker.get("/table/")[0]) == (0, 200, 404)
    listening = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines() if line.split()[3] == "0A"]
    assert [address for address in listening if address.endswith(f":{worker.port:04X}")] == [
        f"0100007F:{worker.port:04X}"
    ]
    worker.stop()
    assert all(json.loads(line)["level"] == "info" for line in worker.log.splitlines() if "Compiling" not in line)
    groups = service.clients.admin.describe_consumer_groups([service.name("intake"), service.name("processor")])
    assert not [member for group in groups.values() for member in group.result().members]


def test_every_message_is_used_skipped_or_rejected_and_the_stream_goes_on(service, small_model):
    bad = [
        (b"\xff\xfe not json", "undecodable"),
        (None, "empty"),
        (b"", "empty"),
        (b"[1, 2]", "undecodable"),
        (b'{"x":' + b"[" * 30_000, "undecodable"),
        (json.dumps(alarm(1001, text=os.urandom(400_000).hex())).encode(), "oversized"),
        (json.dumps(alarm("01/02/2024 10:00")).encode(), "invalid"),
        (json.dumps(alarm(10**400)).encode(), "invalid"),
        (json.dumps(alarm(1001, source=None)).encode(), "invalid"),
        (json.dumps(alarm(1001, "x" * 300)).encode(), "invalid"),
        (json.dumps(alarm(1001, state="purple")).encode(), "invalid"),
        (json.dumps(alarm(time.time() + 86_400)).encode(), "future"),
    ]
    worker = service.worker("--model", small_model).ready()
    good = [
        alarm(1011, "B", state="cleared"),
        alarm("1970-01-01T00:16:55Z", "B", state="ACTIVE"),
        alarm(5),
        alarm(1e12, source=7),
    ]
    offsets = service.send(alarm(1000), *(value for value, _ in bad), *good)

    rejects = sorted(service.wait_for("rejects", len(bad) + 1), key=lambda reject: reject["origin"]["offset"])
    late = rejects.pop()
    assert [(None if r["bytes"] is None else base64.b64decode(r["bytes"]), r["reason"]) for r in rejects] == bad
    assert [reject["origin"] for reject in rejects] == [
        {"topic": service.name("alarms"), "partition": 0, "offset": n} for n in offsets[1:-4]
    ]
    assert (late["reason"], late["source"], late["origin"]["offset"]) == ("late", "s", offsets[-2])
    assert sorted(prediction["source"] for prediction in service.wait_for("predictions", 2)) == ["7", "s"]
    assert service.wait_for("outcomes")[0]["lead_seconds"] == 15
    assert [worker.metric("forewarn_inputs_total", fate=fate) for fate in ("accepted", "skipped", "rejected")] == [
        4,
        1,
        len(bad),
    ]


def test_one_alarm_then_silence_ends_in_a_miss_by_wall_time_alone(service):
    save_model(model_of([rule("A", "B")], window=2), Path("m.fw"))
    service.worker("--model", "m.fw", "--grace", "0", "--forget-after", "5s").ready()
    sent = time.monotonic()
    service.send(alarm("2015-01-01T00:00:00Z"))
    (outcome,) = service.wait_for("outcomes")
    assert (outcome["result"], outcome["issued_at"]) == ("miss", "2015-01-01T00:00:04Z")
    assert time.monotonic() - sent > 3
    wait_for(lambda: service.workers[0].metric("forewarn_sources") == 0)


def test_a_dead_feed_is_announced_and_its_predictions_end_unknown(service):
    save_model(model_of([rule("A", "B", horizon=2)], window=2), Path("m.fw"))
    service.worker("--model", "m.fw", "--grace", "0", "--feed-timeout", "2s").ready()
    service.send(alarm(0))
    assert service.wait_for("outcomes")[0]["result"] == "unknown"
    service.send(alarm(100, "C"))
    assert [status["event"] for status in service.wait_for("status", 3)] == [
        "activation",
        "feed silent",
        "feed resumed",
    ]


def test_maintenance_gives_the_outcomes_of_replay(service, model_file, plant_log, plant_model):
    start = plant_log.time[0]
    actions = [(start + n * 3 * HOUR + 1, "pump-1", Signal.INSPECTED) for n in range(100)]
    actions += [(start + DAY + 1, "fan-1", Signal.OUT_OF_SERVICE), (start + 5 * DAY + 1, "fan-1", Signal.IN_SERVICE)]
    log = AlarmBatch.join([batch_of([(time / 1e6, *rest) for time, *rest in actions]), plant_log]).in_time_order()
    service.publish(log)
    worker = service.worker("--model", model_file)
    service.assert_outputs_are(replayed(log, plant_model))
    assert worker.metric("forewarn_outcomes_total", result="prevented") > 0
    assert worker.metric("forewarn_skipped_total", reason="out of service") > 0


def test_rules_across_an_area_and_its_maintenance_give_what_replay_gives(service):
    log = batch_of(
        [(time * 7, f"unit-{time % 9}", "AB"[time % 5 < 3]) for time in range(900)],
        {f"unit-{n}": f"area-{n % 3}" for n in range(9)},
    )
    log = AlarmBatch.join([log, batch_of([(3000.5, "unit-1", Signal.OUT_OF_SERVICE)])]).in_time_order()
    save_model(
        model := model_of([rule([Item("A", Kind.IN_AREA)], "B", "0-3"), rule([Item("B", Kind.TWO_OF_10)], "A")]),
        Path("m.fw"),
    )
    service.models("activate", "m.fw")
    service.publish(log)
    service.worker()
    service.assert_outputs_are(replayed(log, model))


def test_sources_past_the_limit_are_rejected(service, small_model):
    service.worker("--model", small_model, "--partitions", 1, "--max-sources", 2).ready()
    service.send(*(alarm(1, source=source) for source in "cabc"))
    assert [(reject["source"], reject["reason"]) for reject in service.wait_for("rejects")] == [
        ("b", "too many sources")
    ]
    assert sorted(prediction["source"] for prediction in service.wait_for("predictions", 2)) == ["a", "c"]


def test_the_limit_on_sources_holds_before_there_is_a_model(service):
    service.worker("--partitions", 1, "--max-sources", 2).ready()
    service.send(*(alarm(1, source=source) for source in "cabc"))
    assert [(reject["source"], reject["reason"]) for reject in service.wait_for("rejects")] == [
        ("b", "too many sources")
    ]


def test_publish_keeps_the_recorded_pace(service):
    Path("log.csv").write_text("time,source,alarm\n0,s,A\n200,s,B\n")
    service.run("publish", "log.csv", "--speed", 100)
    consumer = service.clients.consumer()
    consumer.subscribe([service.name("alarms")])
    first, second = consumer.consume(2, 30)
    consumer.close()
    assert (first.key(), json.loads(first.value())) == (b"s", alarm("1970-01-01T00:00:00Z"))
    assert second.timestamp()[1] - first.timestamp()[1] >= 1900


def test_faust_runs_the_same_app_and_its_agents_see_only_committed_outputs(service, small_model):
    Path("plant_app.py").write_text(
        "from stream_app.app import app\n"
        f"@app.agent(app.topic({service.name('predictions')!r}, value_serializer='json'))\n"
        "async def show(predictions):\n"
        "    async for prediction in predictions:\n"
        "        print('agent saw ' + prediction['source'], flush=True)\n"
    )
    ensure_topics(service.clients, [*INPUTS, "predictions"], partitions=1)
    producer = service.clients.producer(transactional_id=service.name("test"))
    producer.init_transactions(30)
    producer.begin_transaction()
    producer.produce(service.name("predictions"), b'{"source": "aborted"}')
    producer.flush()
    producer.abort_transaction(30)
    service.send(alarm(1))
    worker = service.worker(
        command=[sys.executable, "-m", "faust", "-A", "plant_app", "worker"], FOREWARN_MODEL=str(small_model)
    )
    wait_for(lambda: "agent saw s" in worker.log)
    assert "agent saw aborted" not in worker.log
    worker.stop()


def test_a_busy_web_port_is_refused(service):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Give another" in service.run("worker", "--web-port", taken.getsockname()[1], status=2).stderr


@pytest.mark.parametrize("command", [["tail"], ["models", "list"]])
def test_commands_fail_clearly_without_a_broker(own_broker, make_service, command):
    assert "Check --broker" in make_service(own_broker().address).run(*command, status=2).stderr
