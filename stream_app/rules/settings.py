"""What to mine, and within which budgets."""

import re
from typing import Annotated, Literal, NamedTuple, TypeAlias

import msgspec

from stream_app.errors import InputError, shorten
from stream_app.options import Settings, option
from stream_app.records.durations import parse_duration

MAX_ANTECEDENT = 7
MAX_HORIZON = 100

Budget: TypeAlias = Literal["work", "memory"]
_Windows = Annotated[int, msgspec.Meta(ge=0, le=MAX_HORIZON)]


class Horizon(NamedTuple):
    """The windows after the observed one in which an alarm is expected. 0 is the rest of the observed one."""

    first: _Windows
    last: _Windows

    @classmethod
    def parse(cls, text: str) -> "Horizon":
        ends = re.fullmatch(r"(\d{1,3})(?: ?- ?(\d{1,3}))?", text)
        if not ends or not int(ends[1]) <= int(ends[2] or ends[1]) <= MAX_HORIZON:
            raise InputError(
                f"Bad --horizons {shorten(text)}. Give numbers of windows up to {MAX_HORIZON}, or ranges: 1,2 or 0-8."
            )
        return cls(int(ends[1]), int(ends[2] or ends[1]))

    @property
    def length(self) -> int:
        return self.last - self.first + 1

    def __str__(self) -> str:
        return f"{self.first}-{self.last}" if self.length > 1 else str(self.first)


class MiningSettings(Settings, frozen=True):
    horizons: Annotated[
        tuple[int | str, ...],
        option("How many windows ahead to predict; 0-8 is from now to the end of the eighth.", min_length=1),
    ] = (1, 2)
    target: Annotated[tuple[str, ...], option("Predict only these alarms; * and ? are wildcards.")] = ()
    min_lead: Annotated[str, option("Warn at least this long before an alarm, or not at all.")] = "0"
    items: Annotated[
        Literal["rich", "plain"], option("With plain, rules ask only which alarms came in the window.")
    ] = "rich"
    max_antecedent: Annotated[
        int, option("The most items that a rule may ask for, up to 7.", ge=1, le=MAX_ANTECEDENT)
    ] = 5
    min_support: Annotated[int, option("The fewest windows in which a rule must have held.", ge=1, le=10**9)] = 3
    min_precision: Annotated[float, option("The lowest precision of a rule.", ge=0.001, le=1)] = 0.1
    significance: Annotated[
        Annotated[float, msgspec.Meta(gt=0, le=1)] | None,
        option("How likely a rule's gain over a shorter one may be luck. By default 1 / (alarm types)^2."),
    ] = None
    folds: Annotated[int, option("Contiguous folds to validate on.", ge=2, le=20)] = 10
    beta: Annotated[float, option("The weight of recall in F-beta.", ge=0.01, le=100)] = 0.5
    work_budget: Annotated[float, option("Billions of steps that a horizon's search may take.", gt=0, le=1e6)] = 5.0
    memory_budget: Annotated[float, option("Megabytes that mining may take beyond the log.", ge=0.01, le=1e6)] = 1000.0

    def __post_init__(self) -> None:
        parse_duration(self.min_lead, "minimum lead")
        # One spelling, so that equal settings give one model id.
        msgspec.structs.force_setattr(
            self, "horizons", tuple(str(span) if span.length > 1 else span.first for span in self.spans)
        )

    @property
    def spans(self) -> list[Horizon]:
        return sorted({Horizon.parse(str(horizon)) for horizon in self.horizons})

    @property
    def lead(self) -> int:
        return parse_duration(self.min_lead)


class GroupSettings(Settings, frozen=True):
    groups: Annotated[str, option("Mine groups of alarms apart: by this column of the log, or auto.")] = ""
    group_patterns: Annotated[
        tuple[str, ...], option("A group for each pattern, such as E*,A*, on that column or else on the alarm's name.")
    ] = ()

    @property
    def column(self) -> str | None:
        return None if self.groups in ("", "auto") else self.groups
