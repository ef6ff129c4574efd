"""From producing an alarm to reading its committed prediction, at 10,000 alarms a second."""

import json
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime
from multiprocessing import get_context

import numpy as np

from benchmarks.common import deployment, local_broker, preset_log, preset_model_file, show
from stream_app.kafka.clients import Clients
from stream_app.kafka.publishing import input_messages
from tests.support import events_of

RATE, SECONDS, WARM_UP_SECONDS = 10_000, 50, 20


def send(connection, messages):
    """Gives the time at which each was produced."""
    producer, topic, sent = Clients(connection).producer(), connection.name("alarms"), []
    started = time.time()
    for key, value in messages:
        if (early := started + len(sent) / RATE - time.time()) > 0.002:
            time.sleep(early)
        sent.append(time.time())
        producer.produce(topic, value, key)
        producer.poll(0)
    producer.flush()
    return sent


def main():
    events, model = events_of(preset_log(RATE * SECONDS)), preset_model_file()
    messages = list(zip((source for _, source, _ in events), input_messages(preset_log(RATE * SECONDS)), strict=True))
    with local_broker() as broker, deployment(broker) as service, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        service.worker("--model", model).ready()
        sending, received = pool.submit(send, service.clients.connection, messages), []
        consumer = service.clients.consumer("subscriber", fetch_wait_max_ms=100)
        consumer.subscribe([service.name("predictions")])
        while (batch := consumer.consume(10_000, 0.005)) or not sending.done():
            received += [(time.time(), message.value()) for message in batch]
        consumer.close()
    # Where a source has two alarms in one second, the earlier one counts.
    sent = {
        (at, source): produced
        for (at, source, _), produced in reversed(list(zip(events, sending.result(), strict=True)))
    }
    delays = []
    for arrived, value in received:
        prediction = json.loads(value)
        produced = sent[datetime.fromisoformat(prediction["issued_at"]).timestamp(), prediction["source"]]
        delays += [(arrived - produced) * 1000] * (produced > sending.result()[0] + WARM_UP_SECONDS)
    median, p99 = np.percentile(delays, [50, 99])
    show(
        f"{len(delays):,} predictions (target: p99 under 250 ms)",
        f"median {median:.0f} ms, p99 {p99:.0f} ms, worst {max(delays):.0f} ms",
    )
