"""The options of fitting a policy."""

from typing import Annotated, Literal

import msgspec

from stream_app.options import Settings, option

MAX_FEATURES = 8

_Evidence = Annotated[int, option("How often an action must have been seen in a state to be its rule.", ge=1, le=10**9)]
_Seed = Annotated[int, option("Another seed holds out other episodes.", ge=0, lt=2**31)]
_Cost = Annotated[float, msgspec.Meta(ge=0, le=1e15)]


class PolicySettings(Settings, frozen=True):
    max_features: Annotated[int, option("The most features that the search picks.", ge=1, le=MAX_FEATURES)] = 8
    objective: Annotated[
        Literal["held-out", "ecr"],
        option("What the search raises: held-out (the value on other episodes) or ecr (which overfits)."),
    ] = "held-out"
    discount: Annotated[float, option("What a reward is worth for each step that it waits.", ge=0, le=0.999)] = 0.9
    min_evidence: _Evidence = 5
    no_compression: Annotated[bool, option("Search plain columns only, without compressed components.")] = False
    seed: _Seed = 0


class Costs(Settings, frozen=True):
    """All in one currency."""

    replace: _Cost  # as planned
    failure: _Cost  # with the replacement that follows
    inspect: _Cost | None = None
    run_on: _Cost = 0.0  # a cycle, or an hour


class MaintenanceSettings(Settings, frozen=True):
    min_evidence: _Evidence = 5
    seed: _Seed = 0
