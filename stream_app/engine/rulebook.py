"""A model's rules as the engine's kernels read them."""

from typing import NamedTuple

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.engine.model import Model
from stream_app.engine.settings import EngineSettings
from stream_app.engine.vocabulary import Texts, Vocabulary
from stream_app.rules.calibration import HIGHEST, LOWEST, SCALE, probabilities
from stream_app.rules.context import ItemTable
from stream_app.rules.index import RuleIndex, build_index
from stream_app.rules.items import Item
from stream_app.rules.rule import Rule

PROBABILITY_DIGITS = 4
PROBABILITY_SCALE = 10**PROBABILITY_DIGITS
FORECAST = np.dtype([(name, "i4") for name in ("alarm", "first", "last", "bias", "curve", "first_rule", "end_rule")])


class CompiledRules(NamedTuple):
    """A forecast is one alarm at one horizon. Its rules lie together, the most convincing first."""

    items: ItemTable
    lookup: RuleIndex
    weights: Array
    forecast_of: Array
    forecasts: Array
    curves: Array  # by horizon and score from LOWEST on: the probability, or 0 if too low to issue
    min_lead: int


class Rulebook:
    """A model under given settings. Read-only, so engines share it."""

    def __init__(self, model: Model, settings: EngineSettings) -> None:
        self.model, self.settings = model, settings
        self.grace = settings.grace_for(model.window)
        # From all of the model's rules, so that windows keep what other settings would need.
        self.alarms = Vocabulary(
            sorted({rule.alarm for rule in model.rules} | {item.alarm for rule in model.rules for item in rule.items})
        )
        self.items = sorted(
            {item for rule in model.rules for item in rule.items} | {Item(rule.alarm) for rule in model.rules}
        )
        blocked = set(settings.block)
        self.rules = sorted(
            (rule for rule in model.rules if not blocked or rule.id not in blocked),
            key=lambda rule: (rule.horizon, rule.alarm, rule.rank()),
        )
        self.rule_ids = [rule.id for rule in self.rules]
        self.reasons = Texts.of([msgspec.json.encode(rule.because) for rule in self.rules])
        self.citations = Texts.of(
            [f',"rule":"{rule_id}","model":"{model.id}","also":['.encode() for rule_id in self.rule_ids]
        )
        self.compiled = self._compile()

    def highest_probability(self) -> float:
        """That all rules of some forecast together would give; 0 if it is too low to issue."""
        forecasts, totals = (
            self.compiled.forecasts,
            np.bincount(self.compiled.forecast_of, self.compiled.weights).astype(int),
        )
        scores = np.clip(forecasts["bias"] + totals, LOWEST, HIGHEST) - LOWEST
        return float(self.compiled.curves[forecasts["curve"], scores].max(initial=0) / PROBABILITY_SCALE)

    def _compile(self) -> CompiledRules:
        number = {item: position for position, item in enumerate(self.items)}
        width = max((len(rule.items) for rule in self.rules), default=1)
        rows = [sorted({number[item] for item in rule.items}) for rule in self.rules]
        antecedents = np.array([items + [-1] * (width - len(items)) for items in rows], np.int32).reshape(-1, width)
        forecasts = self._forecasts(self.rules)
        curves = [probabilities(forecast.curve, np.arange(LOWEST, HIGHEST + 1)) for forecast in self.model.forecasts]
        issued = np.round(np.reshape(curves, (-1, HIGHEST - LOWEST + 1)) * PROBABILITY_SCALE).astype(np.int32)
        issued[issued / PROBABILITY_SCALE < self.settings.min_probability] = 0
        weights = np.array([round(rule.weight * SCALE) for rule in self.rules], np.int32)
        forecast_of = np.repeat(
            np.arange(len(forecasts), dtype=np.int32), forecasts["end_rule"] - forecasts["first_rule"]
        )
        return CompiledRules(
            ItemTable.of(self.items, self.alarms.numbers, self.model.window),
            build_index(antecedents, len(self.items)),
            weights,
            forecast_of,
            forecasts,
            issued,
            self.model.training.settings.lead,
        )

    def _forecasts(self, rules: list[Rule]) -> Array:
        curve_of = {forecast.horizon: position for position, forecast in enumerate(self.model.forecasts)}
        starts = [
            n
            for n, rule in enumerate(rules)
            if not n or (rule.horizon, rule.alarm) != (rules[n - 1].horizon, rules[n - 1].alarm)
        ]
        table = []
        for start, end in zip(starts, [*starts[1:], len(rules)], strict=False):
            alarm, horizon = rules[start].alarm, rules[start].horizon
            bias = round(self.model.forecasts[curve_of[horizon]].biases[alarm] * SCALE)
            table.append((self.alarms.numbers[alarm], *horizon, bias, curve_of[horizon], start, end))
        return np.array(table, FORECAST)
