"""One horizon's rules, weights and calibration."""

from collections.abc import Callable
from dataclasses import dataclass

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.rules.calibration import SCALE, Curve, calibrate, probabilities
from stream_app.rules.cells import find_patterns
from stream_app.rules.evidence import Bar
from stream_app.rules.items import PLACE, Item, Kind
from stream_app.rules.mining import Mined, mine
from stream_app.rules.rule import Forecast, Rule
from stream_app.rules.samples import Samples
from stream_app.rules.search import Scope
from stream_app.rules.settings import Budget, Horizon, MiningSettings
from stream_app.rules.validation import RECORD
from stream_app.rules.weights import fit

_FORWARD_SHARE = 0.25
_MAX_FORWARD_SAMPLES = 1_000_000
_MAX_COVER = 25  # mined rules that fire, on average, before an occurrence of their target
_MIN_WEIGHT = 5  # hundredths


class Effort(msgspec.Struct, frozen=True):
    """What one horizon took, and how it did on the newest quarter when trained on the rest.

    Skill is the share of the base rate's squared error that the model removes; `skill_on_new` leaves out
    alarms that had already come in the observed window.
    """

    horizon: Horizon
    min_support: int
    raised_for: Budget | None
    work: int
    mined: int
    skill: float
    skill_on_new: float
    surest: float  # the best hit rate of the highest scores, counting ten more misses


@dataclass(frozen=True)
class _Fitted:
    mined: Mined
    rules: Array
    records: Array
    weights: Array  # hundredths, as are the biases
    biases: Array


@dataclass(frozen=True)
class Learner:
    items: list[Item]
    alarms: list[str]
    scope: Scope
    bar: Bar
    settings: MiningSettings

    def learn(self, samples: Samples, progress: Callable[[float], None]) -> tuple[list[Rule], Forecast, Effort]:
        curve, skills = self.test_forward(samples, lambda done: progress(0.4 * done))
        fitted = self._fit(samples, lambda done: progress(0.4 + 0.5 * done))
        rules = self._describe(fitted, samples)
        biases = {self.alarms[alarm]: fitted.biases[alarm] / SCALE for alarm in np.unique(fitted.rules[:, 0]).tolist()}
        found = fitted.mined.candidates
        progress(1)
        effort = Effort(
            samples.horizon, found.bar.support, found.raised_for, found.work, len(fitted.mined.rules), *skills
        )
        return rules, Forecast(samples.horizon, {alarm: float(bias) for alarm, bias in biases.items()}, curve), effort

    def test_forward(self, samples: Samples, progress: Callable[[float], None]) -> tuple[Curve, list[float]]:
        """Mine and weigh anew without the newest quarter, and see on that quarter what the scores are worth."""
        samples = samples.take(np.arange(len(samples.window))[-_MAX_FORWARD_SAMPLES:])
        split = int(samples.window[int(len(samples.window) * (1 - _FORWARD_SHARE))])
        past, future = samples.until(split), samples.take(samples.window >= split)
        if not len(past.window):
            return [], [0.0, 0.0, 0.0]
        fitted = self._fit(past, progress)
        # A rule of no weight for each alarm marks the cells in which it would be a repeat.
        markers = _one_item_rules(np.arange(samples.alarm_count), samples.plain_items, fitted.rules.shape[1])
        rules, weights = np.concatenate([fitted.rules, markers]), np.append(fitted.weights, np.zeros(len(markers)))
        order = np.argsort(rules[:, 0], kind="stable")
        patterns = find_patterns(rules[order], future.settled())
        target, added = rules[order][patterns.first_rules(), 0], patterns.sums(weights[order])
        is_repeat, spoke = patterns.sums((order >= len(fitted.rules)).astype(int)) > 0, added > 0
        scores = fitted.biases[target] + added
        curve = calibrate(scores[spoke], patterns.cells[spoke], patterns.hits[spoke])

        base = fitted.mined.folds.base_rates[:, -1]
        stated = np.where(spoke, probabilities([], scores), base[target])
        gains = 2 * patterns.hits * (stated - base[target]) - patterns.cells * (stated**2 - base[target] ** 2)
        came = np.maximum(future.raised(), future.followed()) * self.scope.targets
        new = np.maximum(came - np.bincount(target, patterns.hits * is_repeat, len(came)), 0)
        skills = gains.sum() / (came @ (1 - base) + 10), gains[~is_repeat].sum() / (new @ (1 - base) + 10)
        highest = np.flatnonzero(spoke)[np.argsort(-scores[spoke], kind="stable")]
        surest = (np.cumsum(patterns.hits[highest]) / (np.cumsum(patterns.cells[highest]) + 10)).max(initial=0)
        return curve, [round(float(figure), 4) for figure in (*skills, surest)]

    def _fit(self, samples: Samples, progress: Callable[[float], None]) -> _Fitted:
        mined, settled = mine(samples, self.scope, self.bar, self.settings, progress), samples.settled()
        positives = settled.followed()
        own, own_kinds = self._own_rules(mined.rules.shape[1])
        chosen = self._strongest(mined, positives, own)
        rules, kinds = np.concatenate([own, mined.rules[chosen]]), np.append(own_kinds, np.full(len(chosen), -1))
        records = np.concatenate([np.zeros(len(own), RECORD), mined.records[chosen]], dtype=RECORD)
        order = np.argsort(rules[:, 0], kind="stable")
        rules, kinds, records = rules[order], kinds[order], records[order]

        patterns = find_patterns(rules, settled)
        fired, hits = patterns.by_rule(len(rules))
        # Own rules are not picked for their record, so all of it counts as held out.
        is_own = kinds >= 0
        records["support"][is_own], records["fired"][is_own], records["hits"][is_own] = (
            hits[is_own],
            fired[is_own],
            hits[is_own],
        )
        weights, biases = (
            np.round(SCALE * part) for part in fit(patterns, rules[:, 0], kinds, len(settled.window), positives)
        )
        kept = weights >= _MIN_WEIGHT
        return _Fitted(mined, rules[kept], records[kept], weights[kept], biases)

    def _own_rules(self, width: int) -> tuple[Array, Array]:
        """Each item as a rule for its own alarm, and its kind. These need no support: all alarms vouch for them."""
        number = {name: position for position, name in enumerate(self.alarms)}
        alarms = np.array([number[item.alarm] for item in self.items])
        kinds = np.array([PLACE[item.kind] for item in self.items])
        items = np.flatnonzero(self.scope.targets[alarms] & (kinds != PLACE[Kind.IN_AREA]))
        return _one_item_rules(alarms[items], items, width), kinds[items]

    def _strongest(self, mined: Mined, positives: Array, own: Array) -> Array:
        """Of the rules that held up in validation, each target's with the most evidence."""
        rules, records = mined.rules, mined.records
        own_target = np.full(len(self.items), -1)
        own_target[own[:, 1]] = own[:, 0]
        is_own = (own_target[rules[:, 1]] == rules[:, 0]) & (rules[:, 2:] < 0).all(axis=1)
        valid = np.flatnonzero(
            ~is_own & (records["hits"] >= self.settings.min_precision * np.maximum(records["fired"], 1))
        )
        valid = valid[np.lexsort([-records["evidence"][valid], rules[valid, 0]])]
        target, covered = rules[valid, 0], np.cumsum(records["support"][valid])
        covered -= np.append(0, covered)[np.searchsorted(target, target)]
        return np.asarray(valid[covered <= _MAX_COVER * positives[target]])

    def _describe(self, fitted: _Fitted, samples: Samples) -> list[Rule]:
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


def _one_item_rules(targets: Array, items: Array, width: int) -> Array:
    rules = np.full((len(items), width), -1, np.int32)
    rules[:, 0], rules[:, 1] = targets, items
    return rules
