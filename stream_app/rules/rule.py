"""What training makes: rules, and the forecasts that they feed."""

import hashlib
from typing import Annotated

import msgspec

from stream_app.rules.calibration import Curve
from stream_app.rules.items import Item
from stream_app.rules.settings import MAX_ANTECEDENT, Horizon

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
LogOdds = Annotated[float, msgspec.Meta(ge=-100, le=100)]


class Rule(msgspec.Struct, frozen=True, gc=False):
    """When all `items` are true of a source's window, `alarm` comes within the `horizon`.

    `support` counts the windows of the whole log in which that held. The figures after it come from folds that
    the rule was not mined from: there it `fired` so often, with so many `hits`.
    """

    items: Annotated[tuple[Item, ...], msgspec.Meta(min_length=1, max_length=MAX_ANTECEDENT)]
    alarm: str
    horizon: Horizon
    weight: Annotated[float, msgspec.Meta(gt=0, le=100)]
    support: int
    fired: int
    hits: int
    precision: Share
    recall: Share
    f_beta: Share
    lift: float

    @property
    def because(self) -> tuple[str, ...]:
        return tuple(map(str, self.items))

    @property
    def id(self) -> str:
        """The same in every model that has this rule."""
        return hashlib.sha256(msgspec.json.encode([self.items, self.horizon, self.alarm])).hexdigest()[:12]

    def rank(self) -> tuple[float, int, tuple[Item, ...], Horizon, str]:
        """Sort key: the most convincing first, which a short record is not; then the shortest."""
        return -self.hits / (self.fired + 2), len(self.items), self.items, self.horizon, self.alarm


class Forecast(msgspec.Struct, frozen=True):
    """One horizon's way from the weights of the rules that fire to a probability."""

    horizon: Horizon
    biases: dict[str, LogOdds]
    curve: Curve
