"""The fixed preset, and ways to time things."""

import atexit
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import msgspec

from stream_app.engine.training import train_model
from stream_app.files.export import write_log
from stream_app.files.model_file import save_model
from stream_app.rules.settings import MiningSettings
from stream_app.simulator.log import Activity, simulate
from stream_app.simulator.plant import WINDOW, build_plant
from tests.live.harness import Broker, Service
from tests.support import FOREWARN, ROOT

RULES = 10_000
PUBLIC_DATA = ROOT.parent / "shared" / "data"
FOLDER = Path(tempfile.mkdtemp(prefix="forewarn-bench-"))
atexit.register(shutil.rmtree, FOLDER)


@cache
def preset_log(alarms, seed=1):
    """1,000 sources, 2,000 alarm types and 12,000 planted causes."""
    return simulate(build_plant(1000, 2000, 12_000), alarms, seed, Activity(incidents=0.1))


@cache
def preset_model():
    """The 10,000 most convincing rules of another log of the preset."""
    model = train_model(preset_log(6_000_000, seed=0), WINDOW, MiningSettings())
    assert len(model.rules) >= RULES
    model = msgspec.structs.replace(model, rules=model.rules[:RULES])
    save_model(model, FOLDER / "preset.fw")
    (FOLDER / "preset.json").write_bytes(msgspec.json.encode(model))  # for the peers
    return model


def preset_model_file():
    preset_model()
    return FOLDER / "preset.fw"


@cache
def preset_csv(alarms):
    with (path := FOLDER / f"{alarms}.csv").open("wb") as stream:
        write_log(preset_log(alarms), stream)
    return path


def best_of(runs, work):
    """The shortest time in seconds, and the result."""
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def run_command(*arguments, runs=1):
    return min(run_process([*FOREWARN, *arguments]) for _ in range(runs))


def run_process(command, folder=None, environment=None):
    """Seconds and peak megabytes. A small process starts it, as a child begins with its parent's peak."""
    measure = (
        "import resource, subprocess, sys, time\n"
        "started = time.perf_counter()\n"
        "done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)\n"
        "assert done.returncode == 0, done.stderr\n"
        "print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)"
    )
    figures = subprocess.check_output([sys.executable, "-c", measure, *map(str, command)], cwd=folder, env=environment)
    return tuple(map(float, figures.split()))


@contextmanager
def local_broker(*arguments):
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        broker = Broker(Path(folder), *arguments)
        try:
            yield broker.start()
        finally:
            broker.kill()


def deployment(broker):
    return closing(Service(broker.address, FOLDER))


def show(what, figure):
    print(f"  {what:64} {figure}", flush=True)
