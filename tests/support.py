"""Short ways to make logs and models, and to run the command."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest

from stream_app.engine.json_lines import to_json_lines
from stream_app.engine.model import Model
from stream_app.engine.plant_replay import replay_plant
from stream_app.engine.replay import replay_log
from stream_app.engine.rulebook import Rulebook
from stream_app.engine.settings import EngineSettings, RetrainingSettings, SensorSettings
from stream_app.options import updated
from stream_app.records.batch import AlarmBatch
from stream_app.records.durations import HOUR, SECOND
from stream_app.records.times import from_datetime
from stream_app.rules.items import Item
from stream_app.rules.rule import Forecast, Rule
from stream_app.rules.settings import Horizon, MiningSettings
from stream_app.simulator.log import simulate
from stream_app.simulator.plant import build_plant

BIAS = -2.0
ROOT = Path(__file__).parents[1]
FOREWARN = [sys.executable, "-m", "stream_app"]


def forewarn(*arguments, status=0, **options):
    done = subprocess.run([*FOREWARN, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def batch_of(events, areas=None):
    """From (seconds, source, alarm), and areas by source."""
    times, sources, alarms = zip(*events, strict=True) if events else ((), (), ())
    batch = AlarmBatch.from_names([round(time * SECOND) for time in times], sources, [str(alarm) for alarm in alarms])
    return msgspec.structs.replace(
        batch, source_areas=[areas.get(name, "") for name in batch.source_names] if areas else []
    )


def events_of(batch):
    columns = zip(batch.time.tolist(), batch.source, batch.alarm, strict=True)
    return [(time / SECOND, batch.source_names[source], batch.alarm_names[alarm]) for time, source, alarm in columns]


def rule(because, alarm, horizon=1, weight=3.0, hits=8):
    """Items may be plain names. Alone, a rule of the default weight gives 0.7311."""
    items = sorted((item if isinstance(item, Item) else Item(item) for item in because), key=Item.order)
    return Rule(tuple(items), alarm, Horizon.parse(str(horizon)), weight, 10, 10, hits, hits / 10, 0.5, 0.7, 3.0)


def model_of(rules, window=10, min_lead="0"):
    blank = Model.without_rules(window * SECOND)
    forecasts = [
        Forecast(horizon, {rule.alarm: BIAS for rule in rules}, [])
        for horizon in sorted({rule.horizon for rule in rules})
    ]
    training = msgspec.structs.replace(blank.training, settings=MiningSettings(min_lead=min_lead))
    return Model(blank.window, training, list(rules), forecasts)


def lines_of(*outputs):
    return [line for part in outputs for line in to_json_lines(part).content.tobytes().splitlines()]


def replayed_plant(log, model, retrain_every="off", **settings):
    """All messages, as lines."""
    rulebook, retraining = (
        Rulebook(model, updated(EngineSettings(), settings)),
        RetrainingSettings(retrain_every=retrain_every),
    )
    results = replay_plant(log, rulebook, SensorSettings.of(settings), retraining)
    return [line for part in results for line in bytes(part.json_lines()).splitlines()]


def messages_of(*outputs):
    return [json.loads(line) for line in lines_of(*outputs)]


def replayed(log, model, **settings):
    return lines_of(*replay_log(log, Rulebook(model, EngineSettings(**settings))))


def later_log(model, changed, alarms=30_000, unchanged_first=0):
    """The simulated plant after a model's training. If `changed`, its first two causes have swapped effects."""
    plant, start, parts = build_plant(), from_datetime(model.training.last) + HOUR, []
    if unchanged_first:
        parts.append(simulate(plant, unchanged_first, seed=4, start=start))
        start = parts[0].time[-1] + HOUR
    if changed:
        first, second = plant.causes[:2]
        plant.causes[:2] = replace(first, alarm=second.alarm), replace(second, alarm=first.alarm)
    return AlarmBatch.join([*parts, simulate(plant, alarms - unchanged_first, seed=5, start=start)])


def require(is_there, advice):
    """Skip for want of a tool, unless the run must be complete."""
    if not is_there:
        (pytest.fail if os.environ.get("NO_SKIPS") else pytest.skip)(advice)


def self_signed(folder):
    """The files of a certificate for 127.0.0.1, and of its key."""
    require(shutil.which("openssl"), "openssl is missing")
    certificate, key = folder / "cert.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return certificate, key
