"""Every command, Python function, input topic and HTTP route, on small input, usual input and ten times that.

Seeds are fresh in each run, unless SEED gives one. SHAPES and JOBS may name some, with commas between.
"""

import os
import re
import secrets
import shlex
import sys
import time

from benchmarks import console
from benchmarks.common import FOLDER, deployment, local_broker, run_process, show
from benchmarks.shapes import SHAPES, Inputs
from stream_app.records.batch import AlarmBatch
from tests.support import FOREWARN

SIZES = (5_000, 100_000, 1_000_000)
TOO_STEEP = 15  # times the time or the memory, for ten times the rows

# Each job as a command, and as a call on frames. They run in this order, in the folder of their inputs.
JOBS = {
    "simulate": ("simulate --alarms {rows}", "simulate({rows})"),
    "inspect": ("inspect log.csv", "inspect('log.csv')"),
    "read": (None, "read_log(log), read_readings(readings)"),
    "train": ("train log.csv -o m.fw --window 10m", "train(log, window='10m')"),
    "train with readings": ("train log.csv readings.csv -o both.fw", "train(log, readings=readings)"),
    "rules": ("rules m.fw", "load('m.fw').rules()"),
    "evaluate": ("evaluate log.csv --window 10m --forward-only -o r.html",
                 "evaluate(log, window='10m', forward_only=True)"),
    "replay": ("replay log.csv readings.csv --model m.fw", "replay(log, 'm.fw', readings=readings)"),
    "score": ("score readings.csv -o r.html", "score(readings)"),
    "audit": ("audit log.csv -o r.html", "audit_alarms(log)"),
    "itemsets": ("itemsets log.csv --kind frequent --min-support 0.002 --max-size 3",
 "find_itemsets(log, kind='frequent', min_support=0.002, max_size=3)"),
    "sequences": ("sequences log.csv --min-support 0.9 --max-terms 2 --max-items 1 --max-gap 1",
                  "find_sequences(log, min_support=0.9, max_terms=2, max_items=1, max_gap=1)"),
    "life train": ("life train runs.csv -o life.fw", "train_life(runs)"),
    "life predict": ("life predict runs.csv --model life.fw", "predict_life(runs, 'life.fw')"),
    "life evaluate": ("life evaluate runs.csv --model life.fw", "evaluate_life(runs, model='life.fw')"),
    "policy fit": ("policy fit episodes.csv", "fit_policy(episodes)"),
    "policy maintain": ("policy maintain runs.csv --costs replace=1,failure=10",
                        "fit_maintenance_policy(runs, dict(replace=1, failure=10))"),
    "schema": ("schema", None),
    "demo": ("demo", None),
}  # fmt: skip
SAME_IN_EVERY_SHAPE = ("simulate", "life", "policy", "schema", "demo")
FRAMES = ("log", "readings", "runs", "episodes")


def chosen(variable, names):
    return os.environ[variable].split(",") if variable in os.environ else list(names)


def as_call(call):
    """A whole program, which first reads the frames with pandas."""
    frames = [f"{name} = pandas.read_csv('{name}.csv')" for name in FRAMES if re.search(rf"[(=]{name}\b", call)]
    functions = ", ".join(re.findall(r"(?<![.\w])(?!dict)(\w+)\(", call))
    return [sys.executable, "-c", "; ".join([f"import pandas; from stream_app import {functions}", *frames, call])]


def report(what, figures):
    steep = any(larger > TOO_STEEP * usual for usual, larger in zip(*figures[-2:], strict=True))
    cells = [f"{seconds:6.2f} s {megabytes:5.0f} MB" for seconds, megabytes in figures]
    show(what, " | ".join(cells) + "  TOO STEEP" * steep)


def through_topics(broker, inputs):
    """Seconds and peak megabytes by role: `publish`, a worker draining that topic, and `tail`."""
    figures = {}
    with deployment(broker) as service:
        environment, folder = os.environ | service.environment, inputs.folder
        worker, accepted = service.worker("--model", folder / "m.fw").ready(), 0
        figures["publish"] = run_process([*FOREWARN, "publish", "log.csv", "--prefix", "spare"], folder, environment)
        batches = {
            "alarms": inputs.log,
            "readings": AlarmBatch.of_readings(inputs.readings),
            "maintenance": inputs.maintenance,
        }
        for role, batch in batches.items():
            started, accepted = time.perf_counter(), accepted + len(batch)
            service.publish(batch)
            service.wait_until_processed(worker, accepted)
            figures[f"topic {role}"] = (
                time.perf_counter() - started,
                worker.metric("process_resident_memory_bytes") / 1e6,
            )
        for command in ("tail --idle 1s", "models list"):
            figures[command] = run_process([*FOREWARN, *command.split()], folder, environment)
        started = time.perf_counter()
        assert all(worker.get(path)[0] == 200 for path in ("/healthz", "/readyz", "/metrics"))
        figures["the three probes"] = time.perf_counter() - started, figures["topic maintenance"][1]
    return figures


def main():
    seed, jobs = int(os.environ.get("SEED", secrets.randbelow(10**6))), chosen("JOBS", [*JOBS, "topics", "routes"])
    show(f"seed {seed}; rows", " | ".join(f"{rows:17,}" for rows in SIZES))
    for name in chosen("SHAPES", SHAPES):
        sizes = [Inputs(SHAPES[name], rows, seed, FOLDER / str(rows)) for rows in SIZES]
        for inputs in sizes:
            inputs.write()
        for job in (
            job for job in jobs if job in JOBS and (name == "usual" or not job.startswith(SAME_IN_EVERY_SHAPE))
        ):
            command, call = JOBS[job]
            if command:
                lines = ([*FOREWARN, *shlex.split(command.format(rows=inputs.rows))] for inputs in sizes)
                report(
                    f"{name}: {job}",
                    [run_process(line, inputs.folder) for line, inputs in zip(lines, sizes, strict=True)],
                )
            if call:
                report(
                    f"{name}: {job}, from Python",
                    [run_process(as_call(call.format(rows=i.rows)), i.folder) for i in sizes],
                )
        if "topics" in jobs:
            with local_broker() as broker:
                figures = [through_topics(broker, inputs) for inputs in sizes]
            for what in figures[0]:
                report(f"{name}: {what}", [part[what] for part in figures])
    if "routes" in jobs:
        times = [console.time_routes(sources) for sources in (100, 1000, 10_000)]
        for route in times[0]:
            show(f"{route}, at 100, 1,000 and 10,000 sources", " | ".join(f"{part[route]:7.1f} ms" for part in times))
