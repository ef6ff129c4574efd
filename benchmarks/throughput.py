"""Draining a backlog from Kafka, one alarm a message, beside Faust, Quix Streams and a bare consumer."""

import json
import os
import sys
import tempfile
import time
from contextlib import closing

from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewTopic

from benchmarks.common import FOLDER, deployment, local_broker, preset_log, preset_model, preset_model_file, show
from benchmarks.engine import as_tuples, run_engine
from stream_app.engine.rulebook import Rulebook
from stream_app.engine.settings import EngineSettings
from tests.live.harness import wait_for
from tests.support import ROOT, replayed

ALARMS = 3_000_000
QUIX_PYTHON = os.environ.get("QUIX_PYTHON", ROOT / ".venv" / "quix" / "bin" / "python")


def drain(service, log, outputs, start):
    """Alarms a second, from the broker's receipt of the first output to that of the last."""
    topics = [service.name(role) for role in ("predictions", "outcomes")]
    made = [NewTopic(topic, 4, config={"message.timestamp.type": "LogAppendTime"}) for topic in topics]
    for creation in service.clients.admin.create_topics(made).values():
        creation.result()
    service.publish(log)
    start()
    places = [TopicPartition(topic, partition, 0) for topic in topics for partition in range(4)]
    with closing(service.clients.consumer()) as consumer:
        wait_for(lambda: sum(consumer.get_watermark_offsets(place, 10)[1] for place in places) >= outputs, 600, pause=1)
        consumer.assign(places)
        times = []
        while len(times) < outputs:
            times += [message.timestamp()[1] for message in consumer.consume(100_000, 1)]
    return len(log) / (max(times) - min(times)) * 1000


def forewarn(broker, workers):
    log = preset_log(ALARMS)
    expected = replayed(log, preset_model())
    with deployment(broker) as service:
        rate = drain(
            service,
            log,
            len(expected),
            lambda: [service.worker("--model", preset_model_file()) for _ in range(workers)],
        )
        cost = sum(worker.metric("process_cpu_seconds_total") for worker in service.workers) / ALARMS * 1e6
        service.assert_outputs_are(expected)
        with closing(service.clients.consumer()) as consumer:
            consumer.assign([TopicPartition(service.name("alarms"), partition, 0) for partition in range(4)])
            count, started = -len(consumer.consume(1, 30)) + 1, time.perf_counter()
            while count < ALARMS - 1:
                count += len(consumer.consume(40_000, 0.01))
            return rate, cost, count / (time.perf_counter() - started)


def peer(broker, alarms, command):
    log = preset_log(ALARMS).take(slice(alarms))
    expected = as_tuples(run_engine(log, Rulebook(preset_model(), EngineSettings())))
    environment = {
        "PEER_MODEL": str(preset_model_file()),
        "PEER_FOLDER": tempfile.mkdtemp(dir=FOLDER),
        "PYTHONPATH": str(ROOT),
    }
    with deployment(broker) as service:
        rate = drain(service, log, len(expected), lambda: service.worker(command=command, **environment))
        wait_for(lambda: len(service.lines("predictions", "outcomes")) >= len(expected))
        outputs = [tuple(json.loads(line)) for line in service.lines("predictions", "outcomes")]
    assert sorted(outputs, key=repr) == sorted(expected, key=repr)
    return rate


def main():
    with local_broker() as broker:
        forewarn(broker, 1)  # the broker's code is slow until it has been run
        ours, cost, bare = forewarn(broker, 1)
        show("one worker, alarms a second", f"{ours:,.0f} ({cost:.1f} CPU microseconds an alarm, start-up included)")
        show("two workers, on the same cores", f"{forewarn(broker, 2)[0]:,.0f}")
        show("bare confluent-kafka consumption", f"{bare:,.0f}; Forewarn reaches {ours / bare:.0%}")
        faust = peer(
            broker, 100_000, [sys.executable, "-m", "faust", "-A", "benchmarks.peers.faust_app", "worker", "-l", "warn"]
        )
        show("plain Faust app (target 20 times)", f"{faust:,.0f}; {ours / faust:.1f} times")
        quix = peer(broker, 600_000, [QUIX_PYTHON, ROOT / "benchmarks" / "peers" / "quix_app.py"])
        show("Quix Streams (target 3 times)", f"{quix:,.0f}; {ours / quix:.1f} times")
