"""A model's rules as the engine's kernels read them."""

from typing import NamedTuple

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.engine.model import Model
from stream_app.engine.settings import EngineSettings
from stream_app.engine.vocabulary import Texts, Vocabulary
from stream_app.rules.index import RuleIndex, build_index
from stream_app.rules.rule import Rule

PROBABILITY_DIGITS = 4
PROBABILITY_SCALE = 10**PROBABILITY_DIGITS
RULE = np.dtype([("alarm", "i4"), ("horizon", "i4"), ("probability", "i4")])


class CompiledRules(NamedTuple):
    table: Array  # RULE, the most probable first
    ranks: Array
    by_alarm: RuleIndex
    forecast_count: int  # the distinct pairs of alarm and horizon


class Rulebook:
    """A model under given settings. Read-only, so engines share it."""

    def __init__(self, model: Model, settings: EngineSettings) -> None:
        self.model, self.settings = model, settings
        self.grace = settings.grace_for(model.window)
        blocked = set(settings.block)
        usable = (
            rule for rule in model.rules if rule.probability >= max(settings.min_probability, 1 / PROBABILITY_SCALE)
        )
        self.rules = sorted((rule for rule in usable if not blocked or rule.id not in blocked), key=Rule.rank)
        # All of the model's alarms, so that windows keep what a lower --min-probability would need.
        self.alarms = Vocabulary(sorted({name for rule in model.rules for name in (*rule.because, rule.alarm)}))
        self.compiled = _compile(self.rules, self.alarms.numbers)
        self.rule_ids = [rule.id for rule in self.rules]
        self.explanations = Texts.of([
            msgspec.json.encode({"because": rule.because, "rule": rule_id, "model": model.id})[1:]
            for rule, rule_id in zip(self.rules, self.rule_ids, strict=True)
        ])  # fmt: skip


def _compile(rules: list[Rule], numbers: dict[str, int]) -> CompiledRules:
    table = np.array(
        [(numbers[rule.alarm], rule.horizon, round(rule.probability * PROBABILITY_SCALE)) for rule in rules], RULE
    )
    distinct, forecasts = np.unique(table["alarm"].astype(np.int64) << 32 | table["horizon"], return_inverse=True)
    antecedents = np.full((len(rules), max((len(rule.because) for rule in rules), default=1)), -1, np.int32)
    for items, rule in zip(antecedents, rules, strict=True):
        alarms = sorted({numbers[name] for name in rule.because})
        items[: len(alarms)] = alarms
    index = build_index(antecedents, forecasts, len(numbers))
    return CompiledRules(table, np.arange(len(rules), dtype=np.int32), index, len(distinct))
