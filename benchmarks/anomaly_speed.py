"""Scoring and learning readings, in memory and through Kafka, beside river's DBSTREAM.

river's differs from the paper's and has no anomaly score, so the two sides' outputs cannot be compared.
"""

import subprocess
import sys
import time

import numpy as np

from benchmarks.common import FOLDER, best_of, deployment, local_broker, run_command, show
from benchmarks.peers.river_app import LENGTH, RiverScorer
from stream_app.anomaly.calibration import SUBSEQUENCES
from stream_app.anomaly.detector import AnomalyDetector
from stream_app.anomaly.scorer import Scorer
from stream_app.anomaly.settings import AnomalySettings
from stream_app.files.export import write_readings
from stream_app.records.batch import AlarmBatch
from stream_app.records.durations import SECOND
from stream_app.records.readings import ReadingBatch, Values
from stream_app.simulator.log import START
from tests.live.harness import wait_for
from tests.support import ROOT

WARMUP = LENGTH * SUBSEQUENCES  # which gives subsequences of LENGTH


def waves(count, sources=1, channels=("value",)):
    step, noise = np.arange(count) // sources, np.random.default_rng(0).normal(0, 0.1, (count, len(channels)))
    values = Values.of_table((np.sin(step / 9)[:, None] + noise).round(4), channels)
    source = (np.arange(count) % sources).astype(np.int32)
    return ReadingBatch(START + step * SECOND, source, [f"unit-{n}" for n in range(sources)], values)


def in_batches(readings):
    scorer = Scorer(AnomalySettings(warmup=WARMUP))
    for batch in readings.slices(1 << 16):
        lengths = scorer.process(batch).results.length
    assert lengths[-1] == LENGTH
    return scorer


def one_at_a_time(values):
    detector = AnomalyDetector(warmup=WARMUP)
    for value in values:
        reading = {"value": value}
        detector.score_one(reading)
        detector.learn_one(reading)


def with_river(values):
    scorer = RiverScorer()
    for value in values:
        scorer.score_and_learn(value)
    return scorer


def through_kafka(broker, count):
    """From the first reading accepted until nothing is left to read."""
    with deployment(broker) as service:
        service.publish(AlarmBatch.of_readings(waves(count, sources=100)))
        worker = service.worker("--warmup", WARMUP).ready()

        def accepted():
            return worker.metric("forewarn_inputs_total", fate="accepted")

        wait_for(accepted, pause=0.05)
        started, before = time.perf_counter(), accepted()
        service.wait_until_processed(worker, count)
        ours = (count - before) / (time.perf_counter() - started)
        worker.kill()
        command = [
            sys.executable,
            "-m",
            "benchmarks.peers.river_app",
            broker.address,
            service.name("readings"),
            "60000",
        ]
        return ours, float(subprocess.check_output(command, cwd=ROOT, timeout=300))


def main():
    readings = waves(4_000_000)
    seconds, scorer = best_of(3, lambda: in_batches(readings))
    ours, values = len(readings) / seconds, readings.values.value[:200_000].tolist()
    single = len(values) / best_of(2, lambda: one_at_a_time(values))[0]
    seconds, peer = best_of(1, lambda: with_river(values[:20_000]))
    river = 20_000 / seconds
    show(
        "river, a prediction and a lesson each", f"{river:,.0f} a second, {len(peer.clusters.micro_clusters)} clusters"
    )
    show("batches (target 2,000,000 and 100 times)", f"{ours:,.0f}, {ours / river:,.0f} times")
    show("  micro-clusters", scorer.cluster_counts()[0])
    show("score_one and learn_one (target 10 times)", f"{single:,.0f}, {single / river:.1f} times")
    for channels in ("a", "abcd"):
        with (path := FOLDER / "readings.csv").open("wb") as stream:
            write_readings(waves(4_500_000, 10_000, list(channels)), stream)
        scorer = Scorer(AnomalySettings())
        for batch in waves(4_500_000, 10_000, list(channels)).slices(1 << 17):
            scorer.process(batch)
        state = scorer.channels.of_sources(np.arange(10_000)).state
        seconds, megabytes = run_command("score", path)
        show(
            f"10,000 sources of {len(channels)} sensors: state (target 1,000 MB)",
            f"{sum(array.nbytes for array in state) / 1e6:,.0f} MB",
        )
        show("  `forewarn score` of their 4.5 million rows", f"{seconds:.1f} s, {megabytes:,.0f} MB")
    with local_broker() as broker:
        ours, faust = through_kafka(broker, 3_000_000)
    show(
        "through Kafka (target 20 times a Faust app with river)",
        f"{ours:,.0f} against {faust:,.0f}, {ours / faust:.1f} times",
    )
