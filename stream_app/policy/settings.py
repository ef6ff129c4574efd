"""The options of fitting a policy."""

from typing import Annotated, Literal

from stream_app.options import Settings, option

MAX_FEATURES = 8


class PolicySettings(Settings, frozen=True):
    max_features: Annotated[int, option("The most features that the search picks.", ge=1, le=MAX_FEATURES)] = 8
    objective: Annotated[
        Literal["held-out", "ecr"],
        option("What the search raises: held-out (the value on other episodes) or ecr (which overfits)."),
    ] = "held-out"
    discount: Annotated[float, option("What a reward is worth for each step that it waits.", ge=0, le=0.999)] = 0.9
    min_evidence: Annotated[
        int, option("How often an action must have been seen in a state to become its rule.", ge=1, le=10**9)
    ] = 5
    no_compression: Annotated[bool, option("Search plain columns only, without compressed components.")] = False
    seed: Annotated[int, option("Another seed holds out other episodes.", ge=0, le=1 << 32)] = 0
