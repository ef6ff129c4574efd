"""Items: the things that a rule can ask of an alarm."""

from enum import StrEnum
from typing import NamedTuple

from stream_app.records.batch import SYMPTOM


class Kind(StrEnum):
    """Within a window an item, once true, stays true. Model files name kinds by these values."""

    NOW = "now"
    TWICE = "x2"
    THRICE = "x3"
    FIVE_TIMES = "x5"
    FIRST_QUARTER = "quarter 1"
    SECOND_QUARTER = "quarter 2"
    THIRD_QUARTER = "quarter 3"
    LAST_QUARTER = "quarter 4"
    SECOND_HALF = "half 2"
    LAST_TENTH = "tenth 10"
    FIRST_IN_A_WEEK = "first"
    IN_AREA = "area"
    PREVIOUS = "previous"
    # The longer past says much of whether the alarm itself will come again, and is asked only for that.
    TWO_OF_3 = "2/3"
    ONE_OF_10 = "1/10"
    TWO_OF_10 = "2/10"
    FOUR_OF_10 = "4/10"
    SEVEN_OF_10 = "7/10"
    ONE_OF_60 = "1/60"
    THREE_OF_60 = "3/60"
    EIGHT_OF_60 = "8/60"
    TWENTY_OF_60 = "20/60"
    FORTY_OF_60 = "40/60"


KINDS = list(Kind)
PLACE = {kind: place for place, kind in enumerate(KINDS)}
PAST = {Kind.PREVIOUS: (1, 1)} | {kind: tuple(map(int, kind.split("/"))) for kind in KINDS if "/" in kind}
"""The least number of windows that held the alarm, among so many before this one."""

WEAKER = dict.fromkeys(
    [Kind.TWICE, Kind.FIRST_QUARTER, Kind.SECOND_QUARTER, Kind.SECOND_HALF, Kind.FIRST_IN_A_WEEK], Kind.NOW
) | {
    Kind.THRICE: Kind.TWICE,
    Kind.FIVE_TIMES: Kind.THRICE,
    Kind.THIRD_QUARTER: Kind.SECOND_HALF,
    Kind.LAST_QUARTER: Kind.SECOND_HALF,
    Kind.LAST_TENTH: Kind.LAST_QUARTER,
}
"""What each kind implies. A rule with the weaker item in its place counts as a shorter one."""

_WORDING = {
    Kind.NOW: "",
    Kind.TWICE: " x2",
    Kind.THRICE: " x3",
    Kind.FIVE_TIMES: " x5",
    Kind.FIRST_QUARTER: " in the window's first quarter",
    Kind.SECOND_QUARTER: " in the window's second quarter",
    Kind.THIRD_QUARTER: " in the window's third quarter",
    Kind.LAST_QUARTER: " in the window's last quarter",
    Kind.SECOND_HALF: " in the window's second half",
    Kind.LAST_TENTH: " in the window's last tenth",
    Kind.FIRST_IN_A_WEEK: " for the first time in a week",
    Kind.IN_AREA: " elsewhere in the area",
} | {kind: f" in {least} of the last {windows} windows" for kind, (least, windows) in PAST.items()}
_WORDING[Kind.PREVIOUS] = " in the window before"


class Item(NamedTuple):
    alarm: str
    kind: Kind = Kind.NOW

    def __str__(self) -> str:
        return self.alarm.removeprefix(SYMPTOM) + _WORDING[self.kind]

    def order(self) -> tuple[bool, str, int]:
        """Sort key: as things happened, the past first."""
        return self.kind not in PAST, self.alarm, PLACE[self.kind]
