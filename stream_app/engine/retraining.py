"""Whether a model trained on newer history should replace the one in use."""

from collections import Counter
from dataclasses import dataclass

import msgspec
import numpy as np

from stream_app.engine.model import Model
from stream_app.engine.outputs import HIT, MISS
from stream_app.engine.replay import replay_log
from stream_app.engine.rulebook import PROBABILITY_SCALE, Rulebook
from stream_app.engine.settings import EngineSettings, RetrainingSettings, parse_window
from stream_app.engine.training import choose_window, train_model
from stream_app.errors import InputError
from stream_app.records.batch import AlarmBatch
from stream_app.records.maintenance import alarms_in_service
from stream_app.records.times import from_datetime
from stream_app.rules.course import matches
from stream_app.rules.settings import MiningSettings

MIN_TEST_ALARMS = 100
_MIN_GAIN = 0.01  # of the old score; a smaller one is noise, and not worth a swap


@dataclass(frozen=True)
class Verdict:
    winner: Model | None  # None: the model in use stays
    reason: str


def challenge(
    history: AlarmBatch, incumbent: Model | None, engine: EngineSettings, retraining: RetrainingSettings
) -> Verdict:
    """Train on the older history and compare on the newest, which neither model has seen.

    Two candidates are tried: one from all of the past, and one from just what came after the incumbent's
    training, which wins where the plant has changed.
    """
    unseen = _first_unseen(history, incumbent)
    test_size = min((len(history) - unseen) // 3, len(history) // 5)
    if test_size < MIN_TEST_ALARMS:
        return Verdict(None, f"too few new alarms to compare models on ({len(history) - unseen:,})")
    mining = incumbent.training.settings if incumbent else MiningSettings()
    window = incumbent.window if incumbent else parse_window(retraining.window)
    window = window or choose_window(alarms_in_service(history.take(slice(-test_size))), mining)
    cut = int(np.searchsorted(history.time, history.time[-test_size] // window * window))
    if cut <= unseen:
        return Verdict(None, "the new alarms span too few windows to compare models on")
    groups, candidates, obstacle = incumbent.training.groups if incumbent else (), [], ""
    for start in sorted({0, unseen}):
        try:
            model = train_model(alarms_in_service(history.take(slice(start, cut))), window, mining, groups=groups)
            candidates.append(model.with_sensors_of(incumbent) if incumbent else model)
        except InputError as error:
            obstacle = obstacle or str(error)
    if not candidates:
        return Verdict(None, f"cannot train yet: {obstacle}")

    test = history.take(slice(cut, None))
    old = _score(incumbent, test, engine) if incumbent else Counter[str]()
    scored = sorted(((_score(model, test, engine), model) for model in candidates), key=lambda pair: -pair[0].total())
    verdicts = [_judge(model, new, old, (*retraining.target, *mining.target), len(test)) for new, model in scored]
    return next((verdict for verdict in verdicts if verdict.winner), verdicts[0])


def _first_unseen(history: AlarmBatch, incumbent: Model | None) -> int:
    if not incumbent or not len(history) or history.time[-1] < from_datetime(incumbent.training.first):
        return 0
    return int(np.searchsorted(history.time, from_datetime(incumbent.training.last), side="right"))


def _score(model: Model, test: AlarmBatch, engine: EngineSettings) -> Counter[str]:
    """By alarm, how far the model lowers the summed squared error (Brier's) of predicting nothing.

    Every probability counts, however low: only an honest one gets the best score.
    """
    scores: Counter[str] = Counter()
    for outputs in replay_log(test, Rulebook(model, msgspec.structs.replace(engine, min_probability=0.0))):
        settled = outputs.records[np.isin(outputs.records["kind"], (HIT, MISS))]
        probability = settled["probability"] / PROBABILITY_SCALE
        gains = np.bincount(settled["alarm"], 2 * probability * (settled["kind"] == HIT) - probability**2)
        scores.update({outputs.alarms.names[alarm]: gains[alarm] for alarm in np.flatnonzero(gains)})
    return scores


def _judge(model: Model, new: Counter[str], old: Counter[str], targets: tuple[str, ...], tested_on: int) -> Verdict:
    comparison = f"scored {new.total():,.1f} against {old.total():,.1f} on the newest {tested_on:,} alarms"
    if new.total() <= old.total() + _MIN_GAIN * abs(old.total()):
        return Verdict(None, f"no better: {comparison}")
    if worse := sorted(
        alarm for alarm in {*new, *old} if new[alarm] < old[alarm] and any(matches(alarm, target) for target in targets)
    ):
        return Verdict(None, f"worse on {', '.join(worse)}, though it {comparison}")
    return Verdict(model, comparison)
