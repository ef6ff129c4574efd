"""The console: each route at 100 and 10,000 sources, and what following a stream costs a worker."""

import threading
import time
from contextlib import closing
from statistics import median

import msgspec
import numpy as np

from benchmarks.common import FOLDER, deployment, local_broker, show
from benchmarks.throughput import drain
from stream_app.console.live import LivePlant
from stream_app.console.server import PAGES, VIEWS
from stream_app.engine.training import train_model
from stream_app.files.model_file import save_model
from stream_app.kafka.clients import Record, produce
from stream_app.kafka.topics import INPUTS, OUTPUTS, OWN, ensure_topics
from stream_app.records.durations import SECOND
from stream_app.records.readings import ReadingBatch, Values
from stream_app.rules.settings import MiningSettings
from stream_app.simulator.log import simulate
from stream_app.simulator.plant import WINDOW, build_plant
from tests.consoles import anomaly, flood, health, outcome, prediction, recorded, reject, served, stamp
from tests.live.harness import wait_for
from tests.support import model_of, replayed, rule

ROUTES = ["/", *(f"/{page}" for page in PAGES[1:]), *(f"/api/{view}" for view in (*VIEWS, "source"))]
ROUNDS = 10
ALARMS = 2_000_000


def plant_of(sources):
    """A source has two open predictions, eight settled, 50 alarms and 50 readings of 8 sensors; a rule each."""
    names, rules = [f"pump-{n}" for n in range(sources)], [rule([f"A{n}"], f"B{n % 50}") for n in range(sources)]
    messages = []
    for n, name in enumerate(names):
        for turn in range(ROUNDS):
            window, cited = (600 * turn + 600, 600 * turn + 1200), rules[n]
            made = prediction(f"{n} {turn}", name, cited.alarm, 600 * turn, window, 0.5 + n * 7919 % 500 / 1000)
            made.rule, made.repeat = cited.id, n % 3 == 0
            messages += [made, outcome(made, "hit" if (n + turn) % 4 else "miss")][: 1 + (turn < ROUNDS - 2)]
        messages.append(health(name, 0, 20 + n % 200))
        messages += [anomaly(name, 100), flood(name, 100), reject(name, b"{}")] * (n % 20 == 0)
    events = [(100 * turn, name, f"A{(n + turn) % 20}") for turn in range(50) for n, name in enumerate(names)]
    rows = np.arange(len(events))
    values = Values.of_table(np.random.default_rng(0).normal(size=(len(rows), 8)), list("abcdefgh"))
    readings = ReadingBatch(rows // sources * 100 * SECOND, (rows % sources).astype(np.int32), names, values)
    return recorded(messages, events, model_of(rules, window=600), readings)


def milliseconds(client, route, **parameters):
    started = time.perf_counter()
    status, body = client.get(route, **parameters)
    assert status == 200, body
    return (time.perf_counter() - started) * 1000


def time_routes(sources):
    with served(plant_of(sources)) as client:
        assert client.api("overview")["predictions"] == 2 * sources
        assert client.api("sources")["total"] == sources
        times = {}
        for route in ROUTES:
            parameters = {"source": "pump-20"} if route.endswith("/source") else {}
            times[route] = median(milliseconds(client, route, **parameters) for _ in range(7))
        return times | {"/ at an earlier moment of a replay": milliseconds(client, "/", at=stamp(5000))}


def follow(service, rate, seconds):
    """The reading thread's share of a core, while outputs come at this rate and a viewer looks."""
    ensure_topics(service.clients, (*INPUTS, *OUTPUTS, *OWN))
    made = [prediction(f"{n:032}", f"pump-{n % 10_000}") for n in range(rate * seconds // 2)]
    records = [
        Record(service.name(role), msgspec.json.encode(message), message.source.encode())
        for one in made
        for role, message in (("predictions", one), ("outcomes", outcome(one)))
    ]
    producer, step = service.clients.producer(), rate // 10
    with closing(LivePlant(service.clients.connection, None)) as plant, served(plant) as client:
        wait_for(lambda: client.get("/api/overview")[0] == 200)
        clock = time.pthread_getcpuclockid(plant._thread.ident)
        started, used = time.perf_counter(), time.clock_gettime(clock)
        for first in range(0, len(records), step):
            produce(producer, records[first : first + step])
            time.sleep(max(0, started + (first + step) / rate - time.perf_counter()))
        share = (time.clock_gettime(clock) - used) / (time.perf_counter() - started)
        producer.flush()
        behind = client.api("overview")["lag"]["console"]
    with closing(LivePlant(service.clients.connection, None)) as plant, served(plant) as client:
        started = time.perf_counter()
        wait_for(lambda: client.get("/api/overview")[0] == 200)
        first_answer = time.perf_counter() - started
        assert client.api("overview")["predictions"] == 0
    show(f"following {rate:,} outputs a second: of a core; offsets behind", f"{share:.1%}; {behind:,}")
    show(f"first answer, with {len(records):,} outputs in the topics", f"{first_answer:.1f} s")


def drain_watched(service, log, model_file, outputs, watched):
    """A worker's alarms a second and CPU microseconds an alarm, with or without a page redrawn every second."""
    done, statuses = threading.Event(), []

    def look():
        while not done.wait(1):
            statuses.extend(worker.get("/")[0] for worker in service.workers if watched)

    (viewer := threading.Thread(target=look)).start()
    try:
        rate = drain(service, log, outputs, lambda: service.worker("--model", model_file, "--retrain-every", "off"))
    finally:
        done.set()
        viewer.join()
    assert (200 in statuses) == watched
    return rate, service.workers[0].metric("process_cpu_seconds_total") / len(log) * 1e6


def compare_workers(broker):
    model = train_model(simulate(build_plant(), 40_000), WINDOW, MiningSettings())
    save_model(model, model_file := FOLDER / "console.fw")
    log = simulate(build_plant(10_000), ALARMS, seed=1)
    outputs = len(replayed(log, model))
    for watched in (False, True, False):
        with deployment(broker) as service:
            rate, cost = drain_watched(service, log, model_file, outputs, watched)
        viewer = "a viewer" if watched else "no viewer"
        show(f"a worker with 10,000 sources and {viewer}, alarms a second", f"{rate:,.0f} ({cost:.1f} CPU us an alarm)")


def main():
    small, large = time_routes(100), time_routes(10_000)
    show("milliseconds over HTTP, the median of 7", f"{'100':>7} {'10,000':>7} sources")
    for route in small:
        show(route, f"{small[route]:7.1f} {large[route]:7.1f}")
    with local_broker() as broker:
        for rate in (1000, 50_000):
            with deployment(broker) as service:
                follow(service, rate, 10)
        compare_workers(broker)
