"""What an audit finds. docs/audit.md describes each field. Rates are alarms in ten minutes at one console."""

from datetime import datetime
from typing import Literal, TypeAlias

from msgspec import Struct

from stream_app.audit.patterns import Member, label

LISTED = 10
_NAMED = 5

Level: TypeAlias = Literal["low", "medium", "high"]
FixKind: TypeAlias = Literal["chattering", "fleeting", "together", "pattern", "frequent", "stale", "priorities"]


class Check(Struct):
    measure: str
    value: float | None  # None if the log lacks what it needs
    found: str
    target: str
    met: bool | None


class Console(Struct):
    name: str
    alarms: int
    rate: float
    rating: Literal["acceptable", "manageable", "overloaded"]
    peak: int
    periods_over_ten: float
    floods: int
    time_in_flood: float


class Timeline(Struct):
    """Rates over all consoles, for each step from the start. None where the log has a gap."""

    start: datetime
    step_seconds: int
    rate: list[float | None]
    rate_in_floods: list[float | None]


class Episode(Struct):
    console: str
    started_at: datetime
    ended_at: datetime
    alarms: int
    first_alarm: str


class Floods(Struct):
    count: int
    alarms: int
    largest: list[Episode]


class Named(Struct):
    source: str | None  # None where each source is a console, and an alarm's figures are of them all
    alarm: str

    @property
    def label(self) -> str:
        return label(self.source or "", self.alarm)


class Offender(Named):
    count: int
    share: float  # of all alarms


class Nuisance(Struct):
    distinct: int
    count: int
    share: float
    worst: list[Offender]


class Standing(Named):
    since: datetime
    hours: float
    still_active: bool


class Stale(Struct):
    count: int
    most_on_a_day: int  # at one console
    longest: list[Standing]


class Priority(Struct):
    name: str
    level: Level | None
    count: int
    share: float


class Priorities(Struct):
    values: list[Priority]
    mix: dict[str, float] | None  # by level; None if the levels are not known


class Companions(Struct):
    alarms: list[Named]
    periods: int  # those with all of them
    share: float  # of the periods with the most frequent of them

    @property
    def label(self) -> str:
        names = [alarm.label for alarm in self.alarms]
        return " + ".join(names[:_NAMED]) + f" and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)


class Recurrence(Struct):
    name: str
    floods: int
    alarms: int
    first_alarm: str
    first_share: float
    last_seen: datetime
    members: list[Member]


class Patterns(Struct):
    within: Literal["console", "source"]
    floods_compared: int
    found: list[Recurrence]


class Fix(Struct):
    kind: FixKind
    subject: str
    action: str
    removes: int  # no alarm is counted for two fixes
    share: float


class Outlook(Struct):
    """The log without the alarms that the fixes would remove."""

    alarms: int
    rate: float  # both at the worst console
    time_in_flood: float


class Audit(Struct):
    verdict: str
    alarms: int
    distinct: int
    start: datetime
    end: datetime
    console: str
    checks: list[Check]
    notes: list[str]
    consoles: list[Console]
    timeline: Timeline
    floods: Floods
    most_frequent: list[Offender]
    chattering: Nuisance
    fleeting: Nuisance | None
    stale: Stale | None
    priorities: Priorities | None
    together: list[Companions]
    patterns: Patterns
    fixes: list[Fix]
    after_fixes: Outlook
