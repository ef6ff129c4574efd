"""Each test compares the committed output with a replay of the same log: nothing lost, nothing twice."""

import os
import random
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest
from confluent_kafka import TopicPartition

from stream_app.files.model_file import save_model
from stream_app.kafka.blobs import read_blob, write_blob
from stream_app.kafka.clients import Record, produce
from stream_app.kafka.publishing import input_messages
from stream_app.kafka.topics import INPUTS, ensure_topics
from stream_app.records.durations import SECOND
from tests.live.harness import wait_for
from tests.support import replayed

OFTEN = ("--snapshot-every", "1s", "--feed-timeout", "off")


@pytest.fixture
def expected(plant_log, plant_model):
    return replayed(plant_log, plant_model)


@pytest.fixture
def publishing(plant_log):
    """Starts publishing the log over so many seconds."""
    with ThreadPoolExecutor() as pool:
        yield lambda service, seconds: pool.submit(
            service.publish, plant_log, (plant_log.time[-1] - plant_log.time[0]) / SECOND / seconds
        )


def dying_after(function, calls):
    """A worker that kills itself, as kill -9 would, when `function` has returned so many times."""
    module, _, name = function.partition(":")
    owner, _, attribute = f"module.{name}".rpartition(".")
    code = (
        f"import itertools, os, stream_app.cli, {module} as module\n"
        f"real, calls = module.{name}, itertools.count(1)\n"
        "def dying(*arguments):\n"
        "    result = real(*arguments)\n"
        f"    if next(calls) == {calls}:\n"
        "        getattr(arguments[0], 'flush', int)()\n"
        "        os.kill(os.getpid(), 9)\n"
        "    return result\n"
        f"setattr({owner}, {attribute!r}, dying)\n"
        "stream_app.cli.main()"
    )
    return [sys.executable, "-c", code, "worker"]


def messages_of(log):
    """As `publish` would send them, but with `quiet_until` left out."""
    return list(input_messages(log))


def predictions_in(lines):
    return sorted(line for line in lines if line.startswith(b'{"type":"prediction"'))


def test_kill_9_at_random_moments(service, model_file, expected, publishing):
    worker = service.worker("--model", model_file, *OFTEN).ready()
    published, moments = publishing(service, 30), random.Random(0)
    for _ in range(2):
        time.sleep(moments.uniform(0.5, 3))
        worker.kill()
        worker = service.worker("--model", model_file, *OFTEN).ready()
    published.result()
    service.assert_outputs_are(expected)


@pytest.mark.parametrize(
    ("function", "calls"),
    [("stream_app.kafka.processor:write_blob", 6), ("stream_app.kafka.loop:produce", 150)],
    ids=["in a snapshot", "with a transaction open"],
)
def test_kill_9(service, model_file, expected, publishing, function, calls):
    doomed = service.worker("--model", model_file, *OFTEN, command=dying_after(function, calls)).ready()
    published = publishing(service, 12)
    assert doomed.process.wait(60) == -signal.SIGKILL
    assert len(service.lines("predictions", "outcomes")) < len(expected)
    service.worker(*OFTEN)
    published.result()
    service.assert_outputs_are(expected)


def test_kill_9_in_a_model_swap(service, model_file, plant_model, plant_log, expected):
    successor = msgspec.structs.replace(plant_model, training=msgspec.structs.replace(plant_model.training, alarms=1))
    save_model(successor, Path("next.fw"))
    swap_of_second_partition = 4 + 2
    doomed = service.worker(
        "--model",
        model_file,
        *OFTEN,
        command=dying_after("stream_app.kafka.shard:Shard._activate", swap_of_second_partition),
    ).ready()
    first, second = plant_log.take(slice(15_000)), plant_log.take(slice(15_000, None))
    before = replayed(first, plant_model)
    service.publish(first)
    service.assert_outputs_are(before)
    service.models("activate", "next.fw")
    assert doomed.process.wait(60) == -signal.SIGKILL
    service.publish(second)
    service.worker(*OFTEN)
    after = [line.replace(plant_model.id.encode(), successor.id.encode()) for line in set(expected) - set(before)]
    service.assert_outputs_are(before + after)


def test_one_three_one_workers_with_different_flags_under_load(service, model_file, plant_log, plant_model, publishing):
    first = service.worker("--model", model_file, "--min-probability", 0.6, *OFTEN).ready()
    published = publishing(service, 25)
    others = [service.worker("--min-probability", probability, "--grace", "5m", *OFTEN) for probability in (0.2, 0.8)]
    for worker in others:
        wait_for(lambda worker=worker: worker.metric("forewarn_predictions_total"))
        assert "Following the running workers, not --min-probability, --grace" in worker.log
    first.stop()
    others[0].stop()
    published.result()
    service.assert_outputs_are(replayed(plant_log, plant_model, min_probability=0.6))


def test_a_worker_frozen_past_its_session_is_fenced(service, model_file, expected, publishing):
    frozen, other = (service.worker("--model", model_file, *OFTEN) for _ in range(2))
    frozen.ready(), other.ready()
    published = publishing(service, 25)
    wait_for(lambda: frozen.metric("forewarn_predictions_total"))
    frozen.process.send_signal(signal.SIGSTOP)
    assignments = other.log.count("Partitions assigned")
    wait_for(lambda: other.log.count("Partitions assigned") >= assignments + 2)
    time.sleep(2)
    frozen.process.send_signal(signal.SIGCONT)
    published.result()
    service.assert_outputs_are(expected)
    frozen.ready()


def test_the_broker_absent_at_start_and_killed_under_load(own_broker, make_service, model_file, expected, publishing):
    broker = own_broker()
    service = make_service(broker.address)
    worker = service.worker("--model", model_file, *OFTEN)
    wait_for(lambda: "Waiting for Kafka" in worker.log)
    assert (worker.get("/healthz")[0], worker.get("/readyz")[0]) == (200, 503)
    broker.start()
    worker.ready()
    published = publishing(service, 10)
    wait_for(lambda: worker.metric("forewarn_predictions_total") > 500)
    broker.kill()
    wait_for(lambda: worker.get("/readyz")[0] == 503)
    broker.start()
    published.result()
    service.assert_outputs_are(expected)


def test_transactional_input_with_aborted_records_and_gaps(service, model_file, plant_log, expected):
    service.worker("--model", model_file).ready()
    producer = service.clients.producer(transactional_id=service.name("plant"))
    producer.init_transactions(30)
    values = messages_of(plant_log)
    for start in range(0, len(values), 3000):
        for end, chunk in (
            (producer.abort_transaction, values[-500:]),
            (producer.commit_transaction, values[start : start + 3000]),
        ):
            producer.begin_transaction()
            produce(producer, (Record(service.name("alarms"), value, None, 0) for value in chunk))
            producer.flush()
            end(30)
    service.wait_for("predictions", len(predictions_in(expected)))
    assert (sorted(service.lines("predictions")), service.lines("rejects")) == (predictions_in(expected), [])
    wait_for(lambda: service.workers[0].metric("forewarn_lag") == 0)


@pytest.mark.parametrize("arrangement", ["unkeyed", "two partitioners", "a clock a day fast"])
def test_a_backlog_makes_nothing_late(service, model_file, plant_model, plant_log, arrangement):
    log = plant_log.take(
        (plant_log.time[1:] != plant_log.time[:-1]).nonzero()[0]
    )  # ties across partitions have no order
    if arrangement == "a clock a day fast":
        log.time[log.source == 0] += 86_400 * SECOND
    ensure_topics(service.clients, INPUTS, partitions=4)
    producers = [service.clients.producer(partitioner=name) for name in ("murmur2_random", "consistent_random")]
    places = random.Random(0)
    for number, value in enumerate(messages_of(log)):
        value = value[:-1] + b',"text":"%s"}' % places.randbytes(150).hex().encode()  # so that it takes many fetches
        if arrangement == "two partitioners":
            turn = number // 100 % 2
            producers[1 - turn].flush()
            producers[turn].produce(service.name("alarms"), value, log.source_names[log.source[number]])
        else:
            producers[0].produce(service.name("alarms"), value, partition=places.choices(range(4), (1, 2, 4, 8))[0])
    for producer in producers:
        producer.flush()
    service.worker("--model", model_file), service.worker("--model", model_file)
    wanted = predictions_in(replayed(log.in_time_order(), plant_model))
    wait_for(lambda: len(service.lines("predictions")) >= len(wanted) or service.lines("rejects"))
    assert (service.lines("rejects")[:1], sorted(service.lines("predictions"))) == ([], wanted)


def test_a_snapshot_of_100_mb_fits_default_limits(service):
    ensure_topics(service.clients, ["snapshots"])
    content = os.urandom(100_000_000)
    pointer = write_blob(service.clients, service.name("snapshots"), 0, content)
    assert read_blob(service.clients, service.name("snapshots"), 0, pointer) == content


def test_the_journal_is_trimmed_and_a_loss_of_what_recovery_needs_is_noticed(service, small_model):
    worker = service.worker("--model", small_model, "--partitions", 1, "--snapshot-every", "1s").ready()
    consumer = service.clients.consumer()
    wait_for(lambda: consumer.get_watermark_offsets(TopicPartition(service.name("journal"), 0), 10)[0] > 0)
    consumer.close()
    worker.stop()
    for deletion in service.clients.admin.delete_records([TopicPartition(service.name("snapshots"), 0, -1)]).values():
        deletion.result()

    refusing = service.worker()
    assert refusing.process.wait(60) == 2
    assert "are gone. With --accept-lost-state" in refusing.log
    assert "Traceback" not in refusing.log
    service.worker("--accept-lost-state").ready()
    service.send({"time": 1, "source": "s", "alarm": "A"})
    assert service.wait_for("predictions")[0]["alarm"] == "B"
