import json
import os
import shutil
import signal
import subprocess
import threading

import pytest

from stream_app.kafka.topics import ensure_topics
from tests.delivery_support import flood, prediction
from tests.live.harness import free_port, wait_for
from tests.live.receivers import Mosquitto, start_delivery, write
from tests.support import require, self_signed


@pytest.fixture
def make_mosquitto(tmp_path):
    brokers = []

    def make(*settings):
        brokers.append(Mosquitto(tmp_path, *settings))
        return brokers[-1].start()

    yield make
    for broker in brokers:
        broker.close()


def alarms(numbers):
    return [json.dumps({"time": number, "source": "pump-3", "alarm": "A"}).encode() for number in numbers]


def start_taking(service, count=1, **options):
    ensure_topics(service.clients, ["alarms", "readings"])
    worker = start_delivery(service, **options)
    wait_for(lambda: worker.log.count("Taking") == count)
    return worker


def test_alerts_are_published_by_type_and_source_through_an_outage(service, make_mosquitto):
    mosquitto = make_mosquitto()
    got = mosquitto.subscribe("#")
    worker = start_delivery(service, mqtt=f"{mosquitto.url}/plant, {mosquitto.url} name=old protocol=3.1.1 types=flood")
    write(service, prediction("a", source="north/pump #3"), prediction("a", revision=2, source="north/pump #3"))
    wait_for(lambda: got and worker.metric("forewarn_deliveries_total", result="delivered"))
    mosquitto.stop()
    write(service, flood("fl"))
    wait_for(lambda: worker.metric("forewarn_delivery_failing") == 2)
    mosquitto.start()
    wait_for(lambda: len(got) >= 3)
    assert sorted((topic, json.loads(payload)["id"]) for topic, payload in got) == [
        ("plant/flood/north", "fl"),
        ("plant/prediction/north%2Fpump %233", "a"),
        (f"{service.clients.connection.prefix}/flood/north", "fl"),
    ]
    worker.stop()


def test_a_login_or_topic_that_the_broker_refuses_is_not_counted_as_delivered(service, make_mosquitto, tmp_path):
    (tmp_path / "access").write_text("topic read #\nuser forewarn\ntopic write allowed/#\n")
    (tmp_path / "logins").write_text("forewarn:hush-right\n")
    require(shutil.which("mosquitto_passwd"), "mosquitto is missing: apt-get install mosquitto")
    subprocess.run(["mosquitto_passwd", "-U", tmp_path / "logins"], check=True, capture_output=True)
    mosquitto = make_mosquitto(f"acl_file {tmp_path}/access", f"password_file {tmp_path}/logins")
    got = mosquitto.subscribe("#")
    entries = [
        f"{mosquitto.url}/allowed username=forewarn password=hush-right",
        f"{mosquitto.url}/allowed username=forewarn password=hush-wrong name=wrong",
        f"{mosquitto.url}/forbidden username=forewarn password=hush-right name=forbidden",
    ]
    worker = start_delivery(service, mqtt=",".join(entries))
    write(service, flood("fl"))
    wait_for(lambda: got and worker.metric("forewarn_delivery_failing") == 2)
    assert [topic for topic, _ in got] == ["allowed/flood/north"]
    assert worker.metric("forewarn_deliveries_total", result="delivered") == 1
    assert "Not authorized" in worker.log
    assert "hush" not in worker.log


def test_tls_needs_a_trusted_broker_and_shows_the_clients_certificate(service, make_mosquitto, tmp_path):
    (certificate, key), port = self_signed(tmp_path), free_port()
    secured = [f"listener {port} 127.0.0.1", f"cafile {certificate}", f"certfile {certificate}", f"keyfile {key}"]
    got, url = make_mosquitto(*secured, "require_certificate true").subscribe("#"), f"mqtts://127.0.0.1:{port}"
    entries = [
        f"{url}/whole ca={certificate} cert={certificate} key={key}",
        f"{url}/untrusted cert={certificate} key={key} name=untrusted",
        f"{url}/nameless ca={certificate} name=nameless",
    ]
    worker = start_delivery(service, mqtt=",".join(entries))
    write(service, flood("fl"))
    wait_for(lambda: got and worker.metric("forewarn_delivery_failing") == 2)
    assert [topic for topic, _ in got] == ["whole/flood/north"]
    assert "certificate verify failed" in worker.log


def test_messages_go_into_their_input_topics_as_they_are_or_with_the_topics_source(service, make_mosquitto):
    mosquitto = make_mosquitto()
    mosquitto.publish("plant/pump-3/alarms", *alarms([0]), retain=True)
    start_taking(
        service,
        2,
        mqtt_alarms=f"{mosquitto.url}/plant/+/alarms",
        mqtt_readings=f"{mosquitto.url}/sensors/# source-level=2 protocol=3.1.1",
    )
    mosquitto.publish("plant/pump-3/alarms", *alarms([1]), b"\xffnot JSON", b"x" * (2 << 20), *alarms([2]))
    mosquitto.publish("sensors/pump-4", '{"values":{"t":1.50}}', '{"source":"own"}', "[1]")
    wait_for(lambda: len(service.lines("alarms", "readings")) >= 7)
    assert service.lines("alarms") == [*alarms([1]), b"\xffnot JSON", b"x" * (512 << 10), *alarms([2])]
    assert service.lines("readings") == [b'{"source":"pump-4","values":{"t":1.50}}', b'{"source":"own"}', b"[1]"]


def test_no_alarm_is_lost_or_doubled_when_the_worker_or_the_mqtt_broker_goes(service, make_mosquitto):
    mosquitto = make_mosquitto()
    options, sent = {"mqtt_alarms": f"{mosquitto.url}/alarms"}, alarms(range(6000))
    worker = start_taking(service, **options)
    publishing = threading.Thread(target=mosquitto.publish, args=["alarms", *sent[:4000]])
    publishing.start()
    wait_for(lambda: service.lines("alarms"), pause=0)
    worker.kill()
    publishing.join()
    mosquitto.publish("alarms", *sent[4000:5000])

    workers = [start_delivery(service, **options) for _ in range(2)]
    wait_for(lambda: len(service.lines("alarms")) >= 5000)
    mosquitto.stop()
    mosquitto.start()
    mosquitto.publish("alarms", *sent[5000:])
    wait_for(lambda: len(service.lines("alarms")) >= 6000)
    assert service.lines("alarms") == sent
    for worker in workers:
        worker.stop()


def test_what_is_written_but_not_acknowledged_is_not_written_again(service, make_mosquitto, tmp_path):
    mosquitto = make_mosquitto()
    options, sent = {"mqtt_alarms": f"{mosquitto.url}/alarms"}, alarms([1, 1, 2])
    worker = start_taking(service, **options)
    os.killpg(worker.process.pid, signal.SIGSTOP)
    mosquitto.publish("alarms", *sent)  # they wait in the worker's socket
    mosquitto.stop()  # with the three in flight
    os.killpg(worker.process.pid, signal.SIGCONT)
    wait_for(lambda: len(service.lines("alarms")) == 3)
    mosquitto.start()
    mosquitto.publish("alarms", *alarms([3]))
    wait_for(lambda: alarms([3])[0] in service.lines("alarms"))
    assert service.lines("alarms") == alarms([1, 1, 2, 3])

    assert "forgotten" not in worker.log
    mosquitto.stop()
    (tmp_path / "mosquitto.db").unlink()
    mosquitto.start()
    wait_for(lambda: "forgotten the session" in worker.log)
