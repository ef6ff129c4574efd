"""The engine on in-memory batches, on one core, beside dicts and sets."""

from collections import defaultdict

from benchmarks.common import best_of, preset_log, preset_model, preset_model_file, show
from benchmarks.peers.matcher import Matcher
from stream_app.engine.engine import Engine
from stream_app.engine.outputs import RESULTS
from stream_app.engine.plant import Plant
from stream_app.engine.replay import BATCH_SIZE
from stream_app.engine.rulebook import PROBABILITY_SCALE, Rulebook
from stream_app.engine.settings import EngineSettings, SensorSettings
from stream_app.engine.training import train_model
from stream_app.records.durations import SECOND
from stream_app.rules.settings import MiningSettings
from stream_app.simulator.log import simulate
from stream_app.simulator.plant import WINDOW, build_plant
from tests.support import events_of

ALARMS = 2_000_000


def run_engine(log, rulebook):
    engine = Engine(rulebook)
    return [engine.process(batch) for batch in log.slices(BATCH_SIZE)]


def run_plant(log, rulebook):
    plant = Plant(rulebook, SensorSettings())
    return [plant.process(batch) for batch in log.slices(BATCH_SIZE)]


def as_tuples(parts):
    """In the peers' form."""
    fields = ["kind", "revision", "source", "alarm", "window", "horizon", "probability", "issued"]
    return [
        (
            RESULTS[kind] or revision,
            part.sources.names[source],
            part.alarms.names[alarm],
            *target,
            p / PROBABILITY_SCALE,
            issued // SECOND,
        )
        for part in parts
        for kind, revision, source, alarm, *target, p, issued in part.records[fields].tolist()
    ]


def run_peer(events, matcher):
    states, outputs = defaultdict(Matcher.new_state), []
    for time, source, alarm in events:
        outputs += matcher.take(states[source], time, source, alarm)
    return outputs


def main():
    log, rulebook, matcher = (
        preset_log(ALARMS),
        Rulebook(preset_model(), EngineSettings()),
        Matcher(preset_model_file()),
    )
    events = [(int(time), source, alarm) for time, source, alarm in events_of(log)]
    ours, parts = best_of(5, lambda: run_engine(log, rulebook))
    theirs, outputs = best_of(2, lambda: run_peer(events, matcher))
    assert sorted(as_tuples(parts), key=repr) == sorted(outputs, key=repr)
    show(f"outputs an alarm, equal on both sides, {len(rulebook.rules):,} rules", f"{len(outputs) / ALARMS:.2f}")
    show("Forewarn, alarms a second (target 5,000,000)", f"{ALARMS / ours:,.0f}")
    show("  with all methods on", f"{ALARMS / best_of(5, lambda: run_plant(log, rulebook))[0]:,.0f}")
    show("dicts and sets", f"{ALARMS / theirs:,.0f}")
    show("ratio (target 50)", f"{theirs / ours:.1f}")

    # The preset's alarms do not recur, so its rules are plain. A smaller log gets every kind of item.
    plant = build_plant(1000, 200)
    rich = Rulebook(train_model(simulate(plant, 300_000), WINDOW, MiningSettings()), EngineSettings())
    log, richer = (
        simulate(plant, ALARMS, seed=1),
        sum(any(item.kind != "now" for item in rule.items) for rule in rich.rules),
    )
    show(
        f"with richer items in {richer} of {len(rich.rules)} rules",
        f"{ALARMS / best_of(5, lambda: run_engine(log, rich))[0]:,.0f}",
    )
