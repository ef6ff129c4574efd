"""A simulated plant that shows every method at work, and a model trained on its past."""

from dataclasses import dataclass

import msgspec
import numpy as np

from stream_app.engine.lesson import Lesson
from stream_app.engine.model import Model
from stream_app.engine.settings import SensorSettings
from stream_app.life.runs import Histories, Run
from stream_app.life.settings import LifeSettings
from stream_app.life.training import train_on_runs
from stream_app.policy.estimates import reported_life
from stream_app.policy.lives import lives_of
from stream_app.policy.maintenance import fit_maintenance
from stream_app.policy.settings import Costs, MaintenanceSettings
from stream_app.progress import Progress
from stream_app.records.batch import AlarmBatch, Signal
from stream_app.records.durations import DAY, HOUR, MINUTE
from stream_app.rules.settings import GroupSettings, MiningSettings
from stream_app.simulator.log import START
from stream_app.simulator.plant import WINDOW, build_plant
from stream_app.simulator.sensors import simulate_sensors
from stream_app.simulator.wear import simulate_wear

_MACHINES, _PAST_DAYS, _FUTURE_DAYS = 20, 35, 14
_WEARING_PUMPS = 4


@dataclass(frozen=True)
class Showcase:
    model: Model
    future: AlarmBatch

    def causes(self) -> list[list[str]]:
        """Each planted cause: its alarms, effect, delay and probability, and the precision of the rule mined for it."""
        mined = {(rule.because, rule.alarm, rule.horizon.last): f"{rule.precision:.0%}" for rule in self.model.rules}
        return [
            [" + ".join(cause.because), cause.alarm, f"{cause.horizon * WINDOW // MINUTE} min",
             f"{cause.probability:.0%}", mined.get((cause.because, cause.alarm, cause.horizon), "not found")]
            for cause in build_plant().causes
        ]  # fmt: skip


def build_showcase(seed: int, progress: Progress, start: int = START) -> Showcase:
    events, now = (
        simulate_sensors(_MACHINES, _PAST_DAYS + _FUTURE_DAYS, seed, start=start).events(),
        start + _PAST_DAYS * DAY,
    )
    present = int(np.searchsorted(events.time, now))
    lesson = Lesson(events.take(slice(present)), WINDOW, MiningSettings(), GroupSettings(), SensorSettings(), {})
    life = train_on_runs(_worn_out(20, 3 * seed), True, LifeSettings(), progress)
    others = _worn_out(40, 3 * seed + 1)
    lives = lives_of(others, [reported_life(life, run) for run in others], (), None)
    policy, _ = fit_maintenance(lives, life.unit, Costs(replace=1, failure=10), MaintenanceSettings())
    model = msgspec.structs.replace(lesson.train(progress), life=life, policy=policy)

    pumps = simulate_wear(
        _WEARING_PUMPS, 3 * seed + 2, readings=_FUTURE_DAYS * DAY // HOUR, start=now, name="feed-pump"
    )
    times, sources = zip(*pumps.failures, strict=True)
    replacements = AlarmBatch.from_names(np.add(times, MINUTE), sources, [Signal.REPLACED.value] * len(times))
    parts = [replacements, AlarmBatch.of_readings(pumps.readings), events.take(slice(present, None))]
    return Showcase(model, AlarmBatch.join(parts).in_time_order())


def _worn_out(pumps: int, seed: int) -> list[Run]:
    readings = simulate_wear(pumps, seed).readings
    return Histories(readings, readings.values.cycle == 1, np.ones(len(readings), bool)).runs(in_cycles=True)
