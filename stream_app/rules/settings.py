"""What to mine, and within which budgets."""

from typing import Annotated, Literal, TypeAlias

import msgspec

from stream_app.options import Settings, option

MAX_ANTECEDENT = 7
MAX_HORIZON = 100

Budget: TypeAlias = Literal["work", "memory"]
Horizon = Annotated[int, msgspec.Meta(ge=1, le=MAX_HORIZON)]


class MiningSettings(Settings, frozen=True):
    horizons: Annotated[tuple[Horizon, ...], option("How many windows ahead to predict.", min_length=1)] = (1, 2)
    max_antecedent: Annotated[
        int, option("The most alarms that a rule may ask for, up to 7.", ge=1, le=MAX_ANTECEDENT)
    ] = 5
    min_support: Annotated[int, option("The fewest windows in which a rule must have held.", ge=1, le=10**9)] = 5
    min_precision: Annotated[float, option("The lowest precision of a rule.", ge=0.001, le=1)] = 0.1
    significance: Annotated[
        Annotated[float, msgspec.Meta(gt=0, le=1)] | None,
        option("How likely a rule's gain over a shorter one may be luck. By default 1 / (alarm types)^2."),
    ] = None
    folds: Annotated[int, option("Contiguous folds to validate on.", ge=2, le=20)] = 10
    beta: Annotated[float, option("The weight of recall in F-beta.", ge=0.01, le=100)] = 0.5
    work_budget: Annotated[float, option("Billions of steps that a horizon's search may take.", gt=0, le=1e6)] = 5.0
    memory_budget: Annotated[float, option("Megabytes that mining may take beyond the log.", ge=0.01, le=1e6)] = 1000.0
