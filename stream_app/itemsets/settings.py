"""Which itemsets are wanted, and how a file holds its transactions."""

import math
from typing import Annotated, Literal

import msgspec

from stream_app.errors import InputError
from stream_app.options import Settings, option

_Count = Annotated[int, msgspec.Meta(ge=1, le=10**15)] | None
_Support = Annotated[float, msgspec.Meta(gt=0, le=1e15)] | None
_USUAL_SUPPORT = 0.1
ALGORITHMS = {"frequent": ("eclat",), "closed": ("charm",), "maximal": ("mafia", "fpmax")}


class ItemsetSettings(Settings, frozen=True):
    """Where a count and a support are both given, both hold."""

    kind: Annotated[Literal["frequent", "closed", "maximal"], option("frequent, closed or maximal.")] = "closed"
    min_count: Annotated[_Count, option("The number of transactions that must contain an itemset.")] = None
    min_support: Annotated[
        _Support, option(f"The same as a share; above 1, as a number. Without either, {_USUAL_SUPPORT}.")
    ] = None
    max_count: Annotated[_Count, option("Leave out the items that are in more transactions.")] = None
    max_support: Annotated[_Support, option("The same as a share; above 1, as a number.")] = None
    min_size: Annotated[_Count, option("Leave out itemsets with fewer items.")] = None
    max_size: Annotated[_Count, option("Leave out itemsets with more items.")] = None
    algorithm: Annotated[
        Literal["auto", "eclat", "charm", "mafia", "fpmax"],
        option("eclat for frequent sets, charm for closed, mafia or fpmax for maximal; auto goes by density."),
    ] = "auto"
    max_results: Annotated[int, option("Stop with advice if there are more.", ge=1, le=10**9)] = 5_000_000

    def __post_init__(self) -> None:
        if self.algorithm not in ("auto", *ALGORITHMS[self.kind]):
            kind = next(kind for kind, names in ALGORITHMS.items() if self.algorithm in names)
            raise InputError(f"{self.algorithm} finds {kind} itemsets. Give --kind {kind}, or leave out --algorithm.")
        for measure in ("count", "size"):
            if (getattr(self, f"min_{measure}") or 0) > (getattr(self, f"max_{measure}") or math.inf):
                raise InputError(f"--min-{measure} is above --max-{measure}, so nothing can be found.")

    def least_count(self, transactions: int) -> int:
        support = self.min_support or (0 if self.min_count else _USUAL_SUPPORT)
        return max(self.min_count or 1, math.ceil(_as_count(support, transactions)))

    def most_count(self, transactions: int) -> int:
        return min(self.max_count or transactions, math.floor(_as_count(self.max_support or 1, transactions)))


class LayoutSettings(Settings, frozen=True):
    layout: Annotated[
        Literal["auto", "fimi", "baskets", "long", "one-hot", "log"],
        option("fimi, baskets, long, one-hot or log, if it is not evident."),
    ] = "auto"
    transaction: Annotated[tuple[str, ...], option("The columns that name a transaction.")] = ()
    item: Annotated[tuple[str, ...], option("The columns that hold items.")] = ()
    separator: Annotated[
        Annotated[str, msgspec.Meta(min_length=1, max_length=1)] | None,
        option("The character between the items of a line or a cell."),
    ] = None
    window: Annotated[str, option("In an alarm log, a source's alarms within so long are a transaction.")] = "10m"


def _as_count(support: float, transactions: int) -> float:
    """Rounded, or 0.07 of 100 would be a little more than 7."""
    return round(support * (1 if support > 1 else transactions), 6)
