"""A rule and what validation measured of it."""

import hashlib
from typing import Annotated

import msgspec

from stream_app.rules.settings import MAX_ANTECEDENT, Horizon

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Rule(msgspec.Struct, frozen=True, gc=False):
    """When every alarm of `because` came in a source's window, `alarm` comes `horizon` windows later.

    `support` counts the windows of the whole log in which that held. All other figures come from folds that
    the rule was not mined from: there it `fired` so often, with so many `hits`. `probability` counts
    only the windows in which no better rule fired.
    """

    because: Annotated[tuple[str, ...], msgspec.Meta(min_length=1, max_length=MAX_ANTECEDENT)]
    alarm: str
    horizon: Horizon
    probability: Share
    support: int
    fired: int
    hits: int
    precision: Share
    recall: Share
    f_beta: Share
    lift: float

    @property
    def id(self) -> str:
        """The same in every model that has this rule."""
        return hashlib.sha256(msgspec.json.encode([self.because, self.horizon, self.alarm])).hexdigest()[:12]

    def rank(self) -> tuple[float, int, tuple[str, ...], int, str]:
        """Sort key: the most probable first, then the shortest."""
        return -self.probability, len(self.because), self.because, self.horizon, self.alarm
