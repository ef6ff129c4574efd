"""A real broker and real workers, for tests and benchmarks."""

import json
import os
import signal
import socket
import subprocess
import time
import urllib.error
import urllib.request
import uuid
from collections import Counter
from contextlib import closing, suppress

from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewTopic
from prometheus_client.parser import text_string_to_metric_families

from stream_app.kafka.clients import Clients, Record, deliver
from stream_app.kafka.following import Follower
from stream_app.kafka.publishing import publish_log
from stream_app.kafka.registry import Registry
from stream_app.kafka.settings import Connection
from stream_app.kafka.topics import OUTPUTS, ensure_topics, partition_counts
from stream_app.progress import unwatched
from tests.support import FOREWARN, ROOT, forewarn

KAFKA = ROOT / "scripts" / "kafka"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=90, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} did not hold within {seconds} s")
        time.sleep(pause)
    return result


class Broker:
    def __init__(self, folder, *arguments, port=None):
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self._command = [KAFKA, "--port", str(self.port), "--data", folder / "kafka", *arguments]
        self._log, self._process = folder / "kafka.log", None

    def start(self):
        with self._log.open("a") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log, start_new_session=True)
        wait_for(self._is_listening)
        return self

    def signal(self, number):
        os.killpg(self._process.pid, number)

    def kill(self):
        if self._process and self._process.poll() is None:
            self.signal(signal.SIGKILL)
            self._process.wait()
            wait_for(lambda: not self._accepts())

    def _accepts(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def _is_listening(self):
        assert self._process.poll() is None, self._log.read_text()
        return self._accepts()


class Worker:
    def __init__(self, command, log, environment):
        self.port, self._log = free_port(), log
        with log.open("w") as stream:
            environment = os.environ | environment | {"FOREWARN_WEB_PORT": str(self.port)}
            self.process = subprocess.Popen(
                list(map(str, command)), stdout=stream, stderr=stream, env=environment, start_new_session=True
            )

    @property
    def log(self):
        return self._log.read_text()

    def get(self, path):
        """The status and the body; 0 if nothing listens."""
        assert self.process.poll() is None, self.log
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{self.port}{path}", timeout=20) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return 0, ""

    def ready(self):
        wait_for(lambda: self.get("/readyz")[0] == 200)
        return self

    def metric(self, name, **labels):
        samples = (
            sample for family in text_string_to_metric_families(self.get("/metrics")[1]) for sample in family.samples
        )
        return sum(
            sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items()
        )

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Service:
    """One deployment under a prefix of its own."""

    def __init__(self, address, folder, **connection):
        options = {"broker": address, "prefix": f"t{uuid.uuid4().hex[:8]}"} | connection
        self.clients, self.folder = Clients(Connection(**options)), folder
        self.name = self.clients.connection.name
        self.environment = {f"FOREWARN_{name.upper()}": str(value) for name, value in options.items()}
        self.workers, self._followers, self._read = [], {}, {}

    def worker(self, *arguments, command=(*FOREWARN, "worker"), **environment):
        log = self.folder / f"{self.name('worker')}-{len(self.workers)}.log"
        self.workers.append(Worker([*command, *arguments], log, self.environment | environment))
        return self.workers[-1]

    def run(self, *arguments, **options):
        return forewarn(*arguments, env=os.environ | self.environment, **options)

    def models(self, *arguments):
        return json.loads(self.run("models", *arguments).stdout)

    def registry(self):
        with closing(Registry(self.clients)) as registry:
            registry.sync()
        return registry

    def create_topic(self, name, partitions):
        self.clients.admin.create_topics([NewTopic(name, partitions)])[name].result()

    def publish(self, log, speed=None):
        publish_log(log, self.clients, speed, unwatched)

    def send(self, *messages, role="alarms", key=None, partition=0, **settings):
        values = (json.dumps(message).encode() if isinstance(message, dict) else message for message in messages)
        return deliver(
            self.clients.producer(**settings), [Record(self.name(role), value, key, partition) for value in values]
        )

    def lines(self, *roles):
        """All committed messages of these topics that have come so far."""
        for role in roles:
            if role not in self._followers:
                ensure_topics(self.clients, OUTPUTS)
                self._followers[role], self._read[role] = Follower(self.clients, [role]), []
            self._read[role] += self._followers[role].read(0.05)
        return [line for role in roles for line in self._read[role]]

    def wait_for(self, role, count=1, seconds=90):
        wait_for(lambda: len(self.lines(role)) >= count, seconds)
        return [json.loads(line) for line in self.lines(role)]

    def wait_until_processed(self, worker, inputs):
        """Until intake has committed so many, and the processor all that was then in the journal."""
        wait_for(lambda: worker.metric("forewarn_inputs_total") >= inputs, 600, pause=0.1)
        journal = self.name("journal")
        places = [TopicPartition(journal, number) for number in range(partition_counts(self.clients)[journal])]
        with closing(self.clients.consumer("processor")) as consumer:
            ends = [consumer.get_watermark_offsets(place, 10)[1] - 1 for place in places]  # the last is a marker

            def is_through():
                return all(place.offset >= end for place, end in zip(consumer.committed(places, 10), ends, strict=True))

            wait_for(lambda: is_through() and not worker.metric("forewarn_held_events"), 600, pause=0.1)

    def assert_outputs_are(self, expected, seconds=120):
        """Nothing lost and nothing twice: waits for as many, and then a little for any more."""
        with suppress(TimeoutError):
            wait_for(lambda: len(self.lines("predictions", "outcomes", "rejects")) >= len(expected), seconds)
        time.sleep(1)
        got, wanted = Counter(self.lines("predictions", "outcomes", "rejects")), Counter(expected)
        assert (list(got - wanted)[:3], list(wanted - got)[:3]) == ([], []), (got.total(), wanted.total())

    def close(self):
        for worker in self.workers:
            worker.kill()
        for follower in self._followers.values():
            follower.close()
