"""One worker's memory over 100 million alarms."""

import msgspec

from benchmarks.common import deployment, local_broker, preset_log, preset_model_file, show
from stream_app.records.durations import DAY
from tests.live.harness import wait_for

ROUNDS, ALARMS = 50, 2_000_000


def main():
    log, model = preset_log(ALARMS), preset_model_file()
    length = ((log.time[-1] - log.time[0]) // DAY + 1) * DAY
    short_retention = [
        "--set=log.retention.bytes=100000000",
        "--set=log.segment.bytes=50000000",
        "--set=log.retention.check.interval.ms=10000",
    ]
    with local_broker(*short_retention) as broker, deployment(broker) as service:
        worker, sizes = service.worker("--model", model).ready(), []
        for round_ in range(ROUNDS):
            service.publish(msgspec.structs.replace(log, time=log.time + (round_ - ROUNDS) * length))
            wait_for(lambda done=round_ + 1: worker.metric("forewarn_inputs_total") == done * ALARMS, pause=0.3)
            sizes.append(worker.metric("process_resident_memory_bytes") / 1e6)
        assert worker.metric("forewarn_rejects_total") == 0
    show("resident MB after each ten million", ", ".join(f"{size:.0f}" for size in sizes[4::5]))
