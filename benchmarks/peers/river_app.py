"""A plain Faust app that scores each source's subsequences with river's DBSTREAM: `BROKER TOPIC COUNT`."""

import os
import sys
import tempfile
import time
from collections import defaultdict, deque

import faust
from river.cluster import DBSTREAM

LENGTH = 20


class RiverScorer:
    """Scores a subsequence by its distance from the centre of its predicted cluster, then learns it."""

    def __init__(self):
        self.recent, self.clusters = deque(maxlen=LENGTH), DBSTREAM(clustering_threshold=1.0, fading_factor=0.001)

    def score_and_learn(self, value):
        self.recent.append(value)
        if len(self.recent) < LENGTH:
            return 0.0
        point = dict(enumerate(self.recent))
        label = self.clusters.predict_one(point)
        centre = self.clusters.centers.get(label, point)
        self.clusters.learn_one(point)
        return sum((centre[n] - point[n]) ** 2 for n in point) ** 0.5


def main(broker, topic, count):
    app = faust.App(f"river-{os.getpid()}", broker=f"kafka://{broker}", web_enabled=False, datadir=tempfile.mkdtemp())
    scorers, anomalies = defaultdict(RiverScorer), app.topic(f"{topic}.river")

    @app.agent(app.topic(topic))
    async def score(readings):
        started, done = None, 0
        async for reading in readings:
            started, done = started or time.perf_counter(), done + 1
            if scorers[reading["source"]].score_and_learn(reading["values"]["value"]) > 5:
                await anomalies.send(key=reading["source"], value=reading)
            if done == count:
                os.write(1, f"{count / (time.perf_counter() - started)}\n".encode())
                os._exit(0)

    app.finalize()
    worker = faust.Worker(app, loglevel="ERROR", quiet=True)
    worker.spinner = None
    worker.execute_from_commandline()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
