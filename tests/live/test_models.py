"""The registry and retraining."""

import os
import signal
from pathlib import Path

from stream_app.files.model_file import load_model, save_model
from stream_app.kafka import history
from stream_app.kafka.clients import produce
from stream_app.kafka.publishing import seed_history
from stream_app.kafka.topics import ensure_topics
from tests.live.harness import wait_for
from tests.support import events_of, later_log, model_of, rule


def results(service):
    return [entry.result for entry in service.registry().retrainings if entry.result]


def after_activations(service, count):
    wait_for(lambda: sum(b'"activation"' in line for line in service.lines("status")) >= count)


def test_activate_block_set_and_rollback_without_a_restart(service, small_model):
    old, new = (
        load_model(small_model),
        model_of([rule("A", "C"), rule("A", "D"), rule("A", "E", weight=1.0)], window=60),
    )
    save_model(new, Path("new.fw"))
    service.worker("--model", small_model, "--grace", "2m").ready()
    predicted = 0

    def predictions_for(source, count):
        nonlocal predicted
        after_activations(service, len(service.registry().activations))
        service.send({"time": 1, "source": source, "alarm": "A"})
        predicted += count
        return sorted(
            (p["alarm"], p["model"]) for p in service.wait_for("predictions", predicted) if p["source"] == source
        )

    assert predictions_for("first", 1) == [("B", old.id)]
    service.models("activate", "new.fw")
    assert predictions_for("second", 2) == [("C", new.id), ("D", new.id)]
    service.send({"time": 12, "source": "first", "alarm": "B"})
    assert [(o["source"], o["result"]) for o in service.wait_for("outcomes")] == [("first", "hit")]

    service.models("block", new.rules[0].id)
    predictions_for("third", 1)
    service.models("set", "--min-probability", 0.2)
    assert predictions_for("fourth", 2) == [("D", new.id), ("E", new.id)]
    service.models("rollback")
    assert predictions_for("fifth", 1) == [("B", old.id)]
    assert [(model["id"], model["active"]) for model in service.models("list")] == [(old.id, True), (new.id, False)]
    assert service.models("show", new.id[:5], "-o", "saved.fw")["settings"]["block"] == [new.rules[0].id]
    assert load_model(Path("saved.fw")) == new
    assert service.models("unblock", new.rules[0].id)["settings"]["block"] == []
    assert "nothing to roll back to" in service.run("models", "rollback", status=2).stderr
    assert "No models match" in service.run("models", "activate", "ffff", status=2).stderr


def test_a_restart_applies_its_flags_but_not_another_model(service, small_model, model_file):
    service.worker("--model", small_model).ready().stop()
    worker = service.worker("--model", model_file, "--min-probability", 0.9).ready()
    shown = service.models("show")
    assert (shown["id"], shown["settings"]["min_probability"]) == (load_model(small_model).id, 0.9)
    assert "--model is not used" in worker.log


def test_the_history_is_read_from_its_end_across_gaps(service, plant_log, monkeypatch):
    ensure_topics(service.clients, ["history"])
    producer = service.clients.producer(transactional_id=service.name("test"))
    producer.init_transactions(30)
    for number, batch in enumerate(plant_log.slices(500)):
        for end in [producer.abort_transaction] * (number % 7 == 0) + [producer.commit_transaction]:
            producer.begin_transaction()
            produce(producer, history.history_records(service.name("history"), batch))
            producer.flush()
            end(30)
    end = wait_for(lambda: (end := history.history_end(service.clients)) == 2 * (60 + 9) and end)
    assert events_of(history.read_history(service.clients, end)) == events_of(plant_log)
    monkeypatch.setattr(history, "MAX_TRAINING_ALARMS", 7777)
    assert events_of(history.read_history(service.clients, end)) == events_of(plant_log)[-7777:]


def test_a_worker_with_no_model_trains_its_first(service, plant_log):
    service.publish(plant_log.take(slice(25_000)))
    service.worker("--window", "10m", "--retrain-every", "3s").ready()
    after_activations(service, 2)
    service.publish(plant_log.take(slice(25_000, None)))
    assert service.wait_for("predictions", 100)[0]["model"] == service.models("list")[0]["id"]


def test_drift_brings_in_a_better_model_that_keeps_the_block_list(service, plant_model, model_file):
    blocked = next(rule for rule in plant_model.rules if rule.alarm == "TRIP")
    service.worker("--model", model_file, "--retrain-every", "6m", "--block", blocked.id).ready()
    log = later_log(plant_model, changed=True, alarms=60_000, unchanged_first=10_000)
    service.publish(log.take(slice(50_000)), speed=300_000)
    assert "takes over" in wait_for(lambda: results(service), pause=1)[0]
    assert service.registry().retrainings[0].trigger == "drift"
    after_activations(service, 2)
    service.publish(log.take(slice(50_000, None)))
    new = service.models("show", "-o", "new.fw")["id"]
    wait_for(lambda: sum(new.encode() in line for line in service.lines("predictions")) > 500)
    assert blocked.id in {rule.id for rule in load_model(Path("new.fw")).rules}
    assert not [line for line in service.lines("predictions") if blocked.id.encode() in line]


def test_with_manual_activation_a_better_model_waits(service, plant_model, model_file):
    seed_history(later_log(plant_model, changed=True), service.clients)
    service.worker("--model", model_file, "--retrain-every", "2s", "--activation", "manual").ready()
    assert "waits for" in wait_for(lambda: results(service), pause=1)[0]
    assert [model["active"] for model in service.models("list")] == [True, False]


def test_a_killed_or_overlong_retraining_leaves_the_old_model(service, plant_model, model_file):
    seed_history(later_log(plant_model, changed=True), service.clients)
    worker = service.worker("--model", model_file, "--retrain-every", "3s", "--retrain-timeout", "100ms").ready()
    assert wait_for(lambda: results(service), pause=0.5)[0] == "failed: it took more than 100ms"
    service.models("set", "--retrain-timeout", "10m")

    def kill_children():
        for children in Path(f"/proc/{worker.process.pid}/task").glob("*/children"):
            for child in children.read_text().split():
                os.kill(int(child), signal.SIGKILL)
        return worker.log.count("killed by signal 9")

    wait_for(kill_children, pause=0.05)
    assert [model["id"] for model in service.models("list")] == [plant_model.id]
    worker.ready()
