import base64
import hashlib
import hmac
import json
import threading
import time
from contextlib import closing

import msgspec
import pytest
from confluent_kafka import TopicPartition

from stream_app.kafka.clients import produce
from tests.delivery_support import anomaly, flood, health, prediction
from tests.live.harness import free_port, wait_for
from tests.live.receivers import Alertmanager, Hook, Mosquitto, committed, records_of, start_delivery, write


@pytest.fixture
def make_hook():
    hooks = []

    def make(*arguments):
        hooks.append(Hook(*arguments))
        return hooks[-1]

    yield make
    for hook in hooks:
        hook.close()


def test_each_receiver_gets_what_its_filters_pass_once_and_signed(service, make_hook):
    everything, picky = make_hook(), make_hook()
    write(service, prediction("before"))
    worker = start_delivery(
        service,
        webhook=f"{everything.url}/hook, {picky.url} name=picky min-probability=0.8 alarm=seal_* backlog=1h",
        webhook_secret="open sesame",
    )
    aborting = service.clients.producer(transactional_id=service.name("aborting"))
    aborting.init_transactions(30)
    aborting.begin_transaction()
    produce(aborting, records_of(service, [prediction("aborted")]))
    aborting.flush()
    aborting.abort_transaction(30)
    service.send(b"not JSON", role="predictions")
    revisions = [prediction("a", probability, n + 1) for n, probability in enumerate([0.6, 0.85, 0.95])]
    episodes = [anomaly("an"), anomaly("an", "peak", 2), flood("fl"), flood("fl", "end", 2)]
    lives = [health("h1", low_life=False), health("h2", alert=True), health("h3")]
    write(service, *revisions, prediction("b", alarm="TRIP"), *episodes, *lives, prediction("last"))

    everything.wait_for("an", "fl", "h2", "last")
    picky.wait_for("last")
    wait_for(lambda: "no message of Forewarn's" in worker.log)
    worker.stop()
    assert sorted(everything.taken) == ["a", "an", "b", "fl", "h2", "last"]
    assert picky.taken == ["before", "a", "last"]
    _, headers, body, _ = picky.requests[1]
    assert body == msgspec.json.encode(revisions[1])
    signed = hmac.new(b"open sesame", f"a.{headers['webhook-timestamp']}.".encode() + body, hashlib.sha256)
    assert headers["webhook-signature"] == "v1," + base64.b64encode(signed.digest()).decode()


def test_a_revision_is_not_announced_after_a_crash_unless_it_is_the_first_to_pass(service, make_hook):
    hook = make_hook()
    options = {"webhook": f"{hook.url} min-probability=0.8"}
    worker = start_delivery(service, **options)
    write(service, prediction("told", 0.85), prediction("held", 0.6), prediction("other"))
    hook.wait_for("other")
    wait_for(lambda: committed(service, "webhook") == 3)
    worker.kill()
    write(
        service, prediction("told", 0.9, 2), prediction("held", 0.9, 2), prediction("held", 0.95, 3), prediction("new")
    )
    start_delivery(service, **options)
    hook.wait_for("new")
    assert hook.taken == ["told", "other", "held", "new"]


def test_dead_receivers_stall_no_other_lose_nothing_and_show_no_secret(service, make_hook):
    released = threading.Event()
    well, failing, hanging = (
        make_hook(),
        make_hook(lambda body: 503),
        make_hook(lambda body: released.wait(120) and 200),
    )
    entries = [
        well.url,
        f"{failing.url}/hush-path?key=hush-query name=failing token=hush-token secret=hush-secret",
        f"{hanging.url}/hush-path name=hanging timeout=2s",
        f"http://me:hush-password@127.0.0.1:{free_port()}/hush-path name=absent",
    ]
    worker = start_delivery(service, webhook=",".join(entries))
    ids = [f"p{number}" for number in range(400)]
    write(service, *(prediction(id, source=f"pump-{number % 20}") for number, id in enumerate(ids)))
    well.wait_for(*ids)
    for name in ("failing", "hanging", "absent"):
        wait_for(lambda: worker.metric("forewarn_delivery_failing", endpoint=name))  # noqa: B023
        assert committed(service, name) == 0
    assert all(cause in worker.log for cause in ("HTTP 503", "within 2s", "Connection refused"))
    assert "hush" not in worker.log + worker.get("/metrics")[1]

    released.set()
    hanging.wait_for(*ids)
    worker.stop()
    failing.answer = lambda body: 200
    start_delivery(service, webhook=entries[1])
    failing.wait_for(*ids)
    assert sorted(well.taken) == sorted(failing.taken) == sorted(ids)
    assert [id for id in failing.taken if id in ids[::20]] == ids[::20]


def test_workers_share_a_receiver_and_hand_it_over(service, make_hook):
    hook = make_hook()
    first, sources = start_delivery(service, webhook=hook.url), [f"pump-{number}" for number in range(40)]
    write(service, *(prediction(f"{source}-1", source=source) for source in sources))
    wait_for(lambda: committed(service, "webhook") == 40)
    second, rounds = start_delivery(service, webhook=hook.url), 1
    while not second.metric("forewarn_deliveries_total", result="delivered"):
        rounds += 1
        write(
            service,
            *(prediction(f"{source}-{n}", 0.9, rounds - n + 1, source) for source in sources for n in (1, rounds)),
        )
        hook.wait_for(*(f"{source}-{rounds}" for source in sources))
    first.stop()
    write(service, *(prediction(f"{source}-{n}", 0.99, 99, source) for source in sources for n in (1, rounds + 1)))
    hook.wait_for(*(f"{source}-{rounds + 1}" for source in sources))
    assert len(hook.taken) == len(set(hook.taken)) == 40 * (rounds + 1)


def test_an_alert_that_alone_is_refused_goes_to_the_rejects_topic(service, make_hook):
    hook = make_hook(lambda body: 422 if b"poison" in body else 200)
    start_delivery(service, webhook=hook.url)
    write(service, prediction("poison"))
    wait_for(lambda: len(hook.requests) >= 2)
    assert not service.lines("rejects")
    write(service, prediction("good"))
    (reject,) = service.wait_for("rejects")
    assert (reject["reason"], json.loads(base64.b64decode(reject["bytes"]))["id"]) == ("undeliverable", "poison")
    assert hook.taken == ["good"]
    wait_for(lambda: committed(service, "webhook") == 2)


def test_alerts_that_expire_undelivered_are_reported(service, make_hook):
    hook = make_hook(lambda body: 503)
    worker = start_delivery(service, webhook=hook.url)
    service.send(*(msgspec.json.encode(prediction(id)) for id in ("gone", "kept")), role="predictions")
    wait_for(lambda: hook.requests)
    worker.stop()
    for deletion in service.clients.admin.delete_records([TopicPartition(service.name("predictions"), 0, 1)]).values():
        deletion.result()
    hook.answer = lambda body: 200
    worker = start_delivery(service, webhook=hook.url)
    hook.wait_for("kept")
    assert "Offsets 0 to 0" in worker.log


def test_alertmanager_fires_once_for_each_and_resolves_what_ends(service, make_hook, tmp_path):
    hook = make_hook()
    alertmanager = Alertmanager(tmp_path, hook)

    def notified(status):
        alerts = (alert for request in hook.requests for alert in json.loads(request.body)["alerts"])
        return sorted(alert["labels"]["alertname"] for alert in alerts if alert["status"] == status)

    worker = start_delivery(service, alertmanager=alertmanager.url)
    write(service, prediction("a", 0.6), anomaly("an"), flood("fl"), health("h1", alert=True))
    write(service, health("fine", low_life=False, source="pump-4"))
    wait_for(lambda: "Connection refused" in worker.log)
    try:
        alertmanager.start()
        wait_for(lambda: len(notified("firing")) == 4)
        write(service, prediction("a", 0.87, 2), anomaly("an", "closed", 2), flood("fl", "end", 2), health("h2", False))
        wait_for(lambda: len(notified("resolved")) == 3)
        wait_for(lambda: alertmanager.firing()["ForewarnPrediction"]["annotations"]["revision"] == "2")
        time.sleep(1.5)  # in which it would notify again
        (alert,) = alertmanager.firing().values()
    finally:
        alertmanager.stop()
    assert notified("resolved") == ["ForewarnAnomaly", "ForewarnFlood", "ForewarnLowLife"]
    assert notified("firing") == [*notified("resolved"), "ForewarnPrediction"]
    assert alert["labels"].items() >= {"source": "pump-3", "alarm": "SEAL_LEAK", "id": "a"}.items()
    assert alert["annotations"]["summary"] == (
        "pump-3: SEAL_LEAK between 2026-03-01 14:00 and 2026-03-01 15:00 UTC, 87%, because VIB_HIGH x3."
    )


def test_alerts_and_mqtt_in_go_on_after_kafka_has_been_down(own_broker, make_service, make_hook, tmp_path):
    broker, hook = own_broker().start(), make_hook()
    service, mosquitto = make_service(broker.address), Mosquitto(tmp_path)
    with closing(mosquitto.start()):
        worker = start_delivery(service, webhook=hook.url, mqtt_alarms=f"{mosquitto.url}/alarms")
        wait_for(lambda: "Taking" in worker.log)
        write(service, prediction("a"))
        wait_for(lambda: committed(service, "webhook") == 1)
        broker.kill()
        mosquitto.publish("alarms", "1", "2")
        wait_for(lambda: "waiting for Kafka" in worker.log)
        broker.start()
        mosquitto.publish("alarms", "3")
        wait_for(lambda: b"3" in service.lines("alarms"))
        write(service, prediction("a", revision=2), prediction("b"))
        hook.wait_for("b")
        worker.stop()
    assert (hook.taken, service.lines("alarms")) == (["a", "b"], [b"1", b"2", b"3"])


def test_a_slow_receiver_is_not_told_again_after_a_stop(service, make_hook):
    hook, ids = make_hook(lambda body: time.sleep(0.1) or 200), [str(number) for number in range(40)]
    write(service, *map(prediction, ids))
    worker = start_delivery(service, webhook=f"{hook.url} backlog=1h")
    hook.wait_for("0")
    worker.stop()
    hook.answer = lambda body: 200
    start_delivery(service, webhook=hook.url)
    hook.wait_for(*ids)
    assert hook.taken == ids
