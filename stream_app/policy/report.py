"""What fitting a policy reports."""

import msgspec

from stream_app.features.columns import Level
from stream_app.features.transforms import Feature
from stream_app.policy.model import Policy
from stream_app.policy.settings import Costs


class FeatureReport(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    levels: list[Level] | None = None
    edges: list[float] | None = None
    method: str | None = None
    made_of: str | None = None  # a component's weightiest inputs, each standardised

    @classmethod
    def of(cls, feature: Feature) -> "FeatureReport":
        if feature.edges is None:
            return cls(feature.name, feature.levels)
        made_of = feature.compression.main_terms() if feature.compression else None
        return cls(feature.name, None, feature.edges.tolist(), feature.method, made_of)


class RuleReport(msgspec.Struct, frozen=True):
    when: str
    action: str
    why: str
    seen: int
    has_evidence: bool

    @classmethod
    def all_of(cls, policy: Policy) -> list["RuleReport"]:
        return [cls(rule.when, rule.action, rule.why, rule.seen, rule.has_evidence) for rule in policy.rules]


class PolicyReport(msgspec.Struct, frozen=True, kw_only=True):
    features: list[str]
    ecr: float
    logged_return: float
    held_out_value: float
    held_out_interval: tuple[float, float]
    held_out_logged_return: float
    held_out_gain_interval: tuple[float, float]
    held_out_unmatched_share: float
    held_out_features: list[str]
    held_out_episodes: int
    episodes: int
    states: int
    states_without_rule: int
    rare_pair_share: float  # of all state-action pairs: those seen under five times
    objective: str | None  # None if the features were given
    discount: float
    actions: list[str]
    usual_action: str
    verdict: str
    feature_details: list[FeatureReport]
    rules: list[RuleReport]


class Strategy(msgspec.Struct, frozen=True, omit_defaults=True):
    cost: float  # a cycle, or an hour
    interval: tuple[float, float]
    failures: int
    mean_life: float
    setting: float | None = None  # the best age or threshold on all lives


class MaintenanceReport(msgspec.Struct, frozen=True, kw_only=True):
    unit: str
    lives: int
    failures: int
    costs: Costs
    policy: Strategy
    fixed_age: Strategy
    life_threshold: Strategy
    perfect_foresight: Strategy
    as_logged: Strategy
    saving_over_fixed_age: float
    verdict: str
    rules: list[RuleReport]
