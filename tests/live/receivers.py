"""The far ends of delivery, all on loopback: a webhook, mosquitto and Alertmanager."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import msgspec
from confluent_kafka import ConsumerGroupTopicPartitions
from paho.mqtt.client import CallbackAPIVersion, Client

from stream_app.delivery.endpoints import TOPIC_OF_TYPE
from stream_app.kafka.clients import Record, deliver
from stream_app.kafka.topics import ensure_topics
from tests.live.harness import free_port, wait_for
from tests.support import ROOT, require


class Request(NamedTuple):
    path: str
    headers: object
    body: bytes
    status: int


class Hook(ThreadingHTTPServer):
    """`answer` gives the status for a body."""

    request_queue_size = 64

    def __init__(self, answer=lambda body: 200, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answer, self.requests = answer, []
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    @property
    def taken(self):
        return [request.headers["Idempotency-Key"] for request in self.requests if request.status == 200]

    def wait_for(self, *keys):
        wait_for(lambda: set(keys) <= set(self.taken))

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.answer(body)
        self.server.requests.append(Request(self.path, self.headers, body, status))
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Retry-After", "1")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


class _Server:
    def __init__(self, program, folder):
        self._program = shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin")
        require(self._program, f"{program} is missing: apt-get install {program}")
        self.port, self._process, self._log = free_port(), None, folder / f"{program}.log"

    def start(self):
        with self._log.open("a") as log:
            self._process = subprocess.Popen([self._program, *self._arguments], stdout=log, stderr=log)
        wait_for(self._is_listening)
        return self

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()

    def _is_listening(self):
        assert self._process.poll() is None, self._log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Mosquitto(_Server):
    """Keeps its sessions through a restart."""

    def __init__(self, folder, *settings):
        super().__init__("mosquitto", folder)
        self.url, self._clients = f"mqtt://127.0.0.1:{self.port}", []
        own = [f"listener {self.port} 127.0.0.1", "user root", "allow_anonymous true", "max_queued_messages 0"]
        lines = [*own, "persistence true", f"persistence_location {folder}/", *settings, ""]
        (folder / "mosquitto.conf").write_text("\n".join(lines))
        self._arguments = ["-c", folder / "mosquitto.conf"]

    def subscribe(self, topic):
        """A list that fills with the topics and payloads."""
        got, granted, client = [], threading.Event(), self._client("subscriber")
        client.on_message = lambda _client, _data, message: got.append((message.topic, message.payload))
        client.on_subscribe = lambda *_: granted.set()
        client.subscribe(topic, qos=1)
        assert granted.wait(30)
        return got

    def publish(self, topic, *payloads, retain=False):
        client = self._client("")
        for sending in [client.publish(topic, payload, qos=1, retain=retain) for payload in payloads]:
            sending.wait_for_publish(60)
        client.disconnect()

    def close(self):
        for client in self._clients:
            client.disconnect()
            client.loop_stop()
        self.stop()

    def _client(self, session):
        client = Client(CallbackAPIVersion.VERSION2, session, clean_session=not session)
        client.reconnect_delay_set(1, 1)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        wait_for(client.is_connected, pause=0.01)
        self._clients.append(client)
        return client


class Alertmanager(_Server):
    """Notifies `hook` of each alert on its own, at once."""

    def __init__(self, folder, hook):
        super().__init__("prometheus-alertmanager", folder)
        self.url = f"http://127.0.0.1:{self.port}"
        route = {"receiver": "hook", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s"}
        receiver = {"name": "hook", "webhook_configs": [{"url": hook.url}]}
        (folder / "alertmanager.yml").write_text(json.dumps({"route": route, "receivers": [receiver]}))
        self._arguments = [
            f"--config.file={folder}/alertmanager.yml",
            f"--storage.path={folder}/alertmanager",
            f"--web.listen-address=127.0.0.1:{self.port}",
            "--cluster.listen-address=",
        ]

    def firing(self):
        with urllib.request.urlopen(f"{self.url}/api/v2/alerts", timeout=20) as answer:
            return {alert["labels"]["alertname"]: alert for alert in json.load(answer)}


def start_delivery(service, **options):
    """Delivery alone: it starts far sooner than a whole worker."""
    environment = {f"FOREWARN_{name.upper()}": value for name, value in options.items()}
    ensure_topics(service.clients, TOPIC_OF_TYPE.values())
    worker = service.worker(
        command=[sys.executable, "-m", "tests.live.delivering"], PYTHONPATH=str(ROOT), **environment
    )
    wait_for(lambda: worker.get("/metrics")[0] == 200)
    return worker


def records_of(service, messages):
    topics = (service.name(TOPIC_OF_TYPE[message.__struct_config__.tag]) for message in messages)
    return [
        Record(topic, msgspec.json.encode(message), message.source.encode())
        for topic, message in zip(topics, messages, strict=True)
    ]


def write(service, *messages):
    """As a worker would."""
    ensure_topics(service.clients, TOPIC_OF_TYPE.values())
    deliver(service.clients.producer(), records_of(service, messages))


def committed(service, name):
    """The sum of a receiver's offsets."""
    group = service.name(f"delivery.{name}")
    answer = service.clients.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])[group]
    return sum(place.offset for place in answer.result().topic_partitions)
