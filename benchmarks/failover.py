"""The pause in output after kill -9 of one of two workers under load, with the broker's default settings."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from confluent_kafka import OFFSET_END, TopicPartition

from benchmarks.common import deployment, local_broker, preset_log, preset_model, preset_model_file, show
from stream_app.records.durations import SECOND
from tests.live.harness import wait_for
from tests.support import replayed

KILLS, SECONDS = 5, 130
_SURVIVOR_STALLS_BY = 4  # seconds; it stops releasing events once the victim's reports are stale


def seconds_until_output(service):
    """Until a subscriber reads, on every partition, a prediction written after the stall."""
    killed = time.time()
    with closing(service.clients.consumer()) as consumer:
        consumer.assign([TopicPartition(service.name("predictions"), partition, OFFSET_END) for partition in range(4)])
        waiting = set(range(4))
        while waiting:
            assert time.time() < killed + 120
            fresh = (m for m in consumer.consume(10_000, 0.1) if m.timestamp()[1] / 1000 > killed + _SURVIVOR_STALLS_BY)
            waiting -= {message.partition() for message in fresh}
        return time.time() - killed


def main():
    log, model, pauses = preset_log(300_000), preset_model_file(), []
    with local_broker() as broker, deployment(broker) as service, ThreadPoolExecutor() as pool:
        service.worker("--model", model, "--feed-timeout", "off").ready()
        publishing = pool.submit(service.publish, log, (log.time[-1] - log.time[0]) / SECOND / SECONDS)
        for _ in range(KILLS):
            victim = service.worker().ready()
            wait_for(lambda victim=victim: victim.metric("forewarn_predictions_total") > 200)
            victim.kill()
            pauses.append(seconds_until_output(service))
        publishing.result()
        service.assert_outputs_are(replayed(log, preset_model()))
    show("seconds (target 25); the output equals the replay's", ", ".join(f"{pause:.1f}" for pause in pauses))
