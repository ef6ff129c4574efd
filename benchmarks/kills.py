"""200 times kill -9, at random moments, of four workers under load."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.common import deployment, local_broker, preset_log, preset_model, preset_model_file, show
from stream_app.records.durations import SECOND
from tests.live.harness import wait_for
from tests.support import replayed

ROUNDS, WORKERS, ALARMS_A_ROUND = 50, 4, 20_000


def main():
    log, model, moments = preset_log(ROUNDS * ALARMS_A_ROUND), preset_model_file(), random.Random(0)
    options = ["--model", model, "--snapshot-every", "500ms", "--feed-timeout", "off", "--retrain-every", "off"]
    quick_aborts = "--set=transaction.abort.timed.out.transaction.cleanup.interval.ms=500"
    with local_broker(quick_aborts) as broker, deployment(broker) as service, ThreadPoolExecutor() as pool:
        for part in log.slices(ALARMS_A_ROUND):
            workers = [service.worker(*options) for _ in range(WORKERS)]
            wait_for(lambda workers=workers: any(worker.get("/readyz")[0] == 200 for worker in workers), 300)
            publishing = pool.submit(service.publish, part, (part.time[-1] - part.time[0]) / SECOND / 2)
            for worker in workers:
                time.sleep(moments.uniform(0.5, 1.2) if worker is workers[0] else moments.uniform(0, 0.2))
                worker.kill()
            publishing.result()
            before = len(service.lines("predictions", "outcomes"))
        expected = replayed(log, preset_model())
        assert before > len(expected) / 4, "the kills must fall among real work"
        service.worker(*options)
        service.assert_outputs_are(expected)
    show(
        f"{ROUNDS * WORKERS} kills; {before / len(expected):.0%} of the output came between them",
        f"{len(expected):,} outputs, none lost, none twice",
    )
