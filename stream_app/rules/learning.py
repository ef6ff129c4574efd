"""One horizon's rules, weights and calibration."""

from collections.abc import Callable
from dataclasses import dataclass

import msgspec
import numpy as np

from stream_app.rules.calibration import SCALE, Curve
from stream_app.rules.evidence import Bar
from stream_app.rules.fitting import Fitted, weigh
from stream_app.rules.forward import Skill, measure_forward
from stream_app.rules.items import PLACE, Item, Kind
from stream_app.rules.mining import mine
from stream_app.rules.rule import Forecast, Rule
from stream_app.rules.samples import Samples
from stream_app.rules.search import Scope
from stream_app.rules.settings import Budget, Horizon, MiningSettings

_FORWARD_SHARE = 0.25
_MAX_FORWARD_SAMPLES = 1_000_000


class Effort(msgspec.Struct, frozen=True):
    """What one horizon took, and how it did on the newest quarter when trained on the rest."""

    horizon: Horizon
    min_support: int
    raised_for: Budget | None
    work: int
    mined: int
    skill: Skill


@dataclass(frozen=True)
class Learner:
    items: list[Item]
    alarms: list[str]
    scope: Scope
    bar: Bar
    settings: MiningSettings

    def learn(self, samples: Samples, progress: Callable[[float], None]) -> tuple[list[Rule], Forecast, Effort]:
        curve, skill = self.test_forward(samples, lambda done: progress(0.4 * done))
        fitted = self._fit(samples, lambda done: progress(0.4 + 0.5 * done))
        rules = self._describe(fitted, samples)
        biases = {self.alarms[alarm]: fitted.biases[alarm] / SCALE for alarm in np.unique(fitted.rules[:, 0]).tolist()}
        found = fitted.mined.candidates
        progress(1)
        effort = Effort(
            samples.horizon, found.bar.support, found.raised_for, found.work, len(fitted.mined.rules), skill
        )
        return rules, Forecast(samples.horizon, {alarm: float(bias) for alarm, bias in biases.items()}, curve), effort

    def test_forward(self, samples: Samples, progress: Callable[[float], None]) -> tuple[Curve, Skill]:
        """Mine and weigh anew without the newest quarter, and see on that quarter what the scores are worth."""
        samples = samples.take(np.arange(len(samples.window))[-_MAX_FORWARD_SAMPLES:])
        split = int(samples.window[int(len(samples.window) * (1 - _FORWARD_SHARE))])
        past, future = samples.until(split), samples.take(samples.window >= split)
        if not len(past.window):
            return [], Skill()
        return measure_forward(self._fit(past, progress), future, self.scope.targets)

    def _fit(self, samples: Samples, progress: Callable[[float], None]) -> Fitted:
        number = {name: position for position, name in enumerate(self.alarms)}
        alarms = np.array([number[item.alarm] for item in self.items])
        kinds = np.array([PLACE[item.kind] for item in self.items])
        own_targets = np.where(self.scope.targets[alarms] & (kinds != PLACE[Kind.IN_AREA]), alarms, -1)
        mined = mine(samples, self.scope, self.bar, self.settings, progress)
        return weigh(mined, samples.settled(), own_targets, kinds, self.settings.min_precision)

    def _describe(self, fitted: Fitted, samples: Samples) -> list[Rule]:
        folds, horizon, records, target = fitted.mined.folds, samples.horizon, fitted.records, fitted.rules[:, 0]
        came = samples.raised(folds.of(samples.window) == folds.of(samples.window - horizon.last))
        if horizon.length > 1:  # several observations foresee one alarm, so count observations
            came = samples.settled().followed()
        precision = records["hits"] / np.maximum(records["fired"], 1)
        recall = np.minimum(records["hits"] / np.maximum(came[target], 1), 1)
        weight = self.settings.beta**2
        f_beta = (1 + weight) * precision * recall / np.maximum(weight * precision + recall, 1e-9)
        counts = [records[name].tolist() for name in ("support", "fired", "hits")]
        measures = np.round(
            [precision, recall, f_beta, precision / np.maximum(folds.base_rates[target, -1], 1e-12)], 4
        ).tolist()
        return [
            Rule(
                tuple(sorted((self.items[n] for n in items if n >= 0), key=Item.order)),
                self.alarms[alarm],
                horizon,
                *figures,
            )
            for (alarm, *items), *figures in zip(
                fitted.rules.tolist(), (fitted.weights / SCALE).tolist(), *counts, *measures, strict=True
            )
        ]
