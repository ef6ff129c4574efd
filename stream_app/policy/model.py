"""A fitted policy, as it is stored."""

from collections.abc import Mapping
from functools import cached_property

import msgspec

from stream_app.features.columns import Column
from stream_app.features.transforms import Feature

State = tuple[int, ...]
"""A code for each feature."""


class PolicyRule(msgspec.Struct, frozen=True):
    when: str
    action: str
    why: str
    seen: int  # moves from its states
    has_evidence: bool  # if not, there is no rule and `action` is the usual one
    states: list[State]

    @property
    def reason(self) -> str:
        return f"{self.when}: {self.why}"


class Policy(msgspec.Struct, frozen=True, dict=True):
    features: list[Feature]
    rules: list[PolicyRule]
    usual_action: str
    unit: str | None = None  # of life, for a maintenance policy

    def __post_init__(self) -> None:
        if any(len(state) != len(self.features) for rule in self.rules for state in rule.states):
            raise ValueError("a policy's rule does not fit its features")

    @cached_property
    def column_names(self) -> set[str]:
        return {name for feature in self.features for name in feature.column_names}

    @cached_property
    def _advice(self) -> dict[State, tuple[str, str]]:
        return {state: (rule.action, rule.reason) for rule in self.rules for state in rule.states}

    def recommend(self, columns: Mapping[str, Column], rows: int) -> list[tuple[str, str]]:
        """For each row, an action and the reason for it."""
        codes = [feature.codes(columns).tolist() for feature in self.features]
        advice, unseen = self._advice, (self.usual_action, "no rule for a state never seen, so the usual action")
        return [advice.get(state, unseen) for state in (zip(*codes, strict=True) if codes else [()] * rows)]
