"""Delivery within whole workers."""

import json
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

from stream_app.kafka.topics import INPUTS, ensure_topics
from tests.live.harness import wait_for
from tests.live.receivers import Hook, Mosquitto
from tests.support import ROOT


def orders():
    with closing(sqlite3.connect("work_orders.db")) as database, suppress(sqlite3.OperationalError):
        return database.execute("SELECT source, task, due, probability FROM orders").fetchall()


def test_the_example_agent_gets_typed_predictions(service, small_model):
    ensure_topics(service.clients, INPUTS)
    service.send({"time": "2026-03-01T13:00:01Z", "source": "pump-3", "alarm": "A"})
    command = [sys.executable, "-m", "faust", "-A", "work_orders", "worker"]
    worker = service.worker(command=command, PYTHONPATH=str(ROOT / "examples"), FOREWARN_MODEL=str(small_model))
    assert wait_for(orders) == [("pump-3", "Prevent B; seen: A", "2026-03-01T13:00:10+00:00", 0.7311)]
    worker.stop()


def test_an_alarm_from_mqtt_becomes_an_alert_and_no_secret_is_kept(service, small_model, tmp_path):
    mosquitto, hook = Mosquitto(tmp_path), Hook()
    Path("forewarn.toml").write_text(
        f'[worker]\nwebhook = ["{hook.url}/hush-path/one source=pump-*,fan-*", "{hook.url}/two name=b token=env:TOKEN"]'
    )
    with closing(mosquitto.start()), closing(hook):
        arguments = "--model", small_model, "--mqtt-alarms", f"{mosquitto.url}/plant/+/alarms source-level=2"
        arguments += "--source-field", "asset"
        worker = service.worker(*arguments, FOREWARN_WEBHOOK_SECRET="hush-secret", TOKEN="hush-token").ready()
        wait_for(lambda: "Taking alarms" in worker.log)
        mosquitto.publish("plant/pump-3/alarms", json.dumps({"time": "2026-03-01T13:00:01Z", "alarm": "A"}))
        wait_for(lambda: len(hook.requests) == 2)
        worker.stop()
    first, second = sorted(hook.requests, key=lambda request: request.path)
    assert json.loads(first.body) == json.loads(second.body) == service.wait_for("predictions")[0]
    assert json.loads(first.body)["source"] == "pump-3"
    assert (first.headers["Authorization"], second.headers["Authorization"]) == (None, "Bearer hush-token")
    wait_for(lambda: all(service.lines(role) for role in ("models", "journal", "status")))
    assert b"hush" not in b"".join(service.lines("models", "journal", "status")) + worker.log.encode()
