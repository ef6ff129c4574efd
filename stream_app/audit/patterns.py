"""Recurring floods, as a model stores them."""

from typing import Annotated

import msgspec

MAX_PATTERNS = 64
MAX_MEMBERS = 64
MAX_DISTINCT = 128  # a flood is known by its first different alarms
MIN_SIMILARITY = 0.6
USUAL = 0.5

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


def label(source: str, alarm: str) -> str:
    return f"{source} {alarm}" if source else alarm


class Member(msgspec.Struct, frozen=True):
    alarm: str
    source: str  # empty if any source may raise it
    share: Share  # of the pattern's floods, those that have it
    first: Share  # those in which it came before the pattern's other usual alarms, leaving out everyday ones
    place: Annotated[float, msgspec.Meta(ge=0, le=MAX_DISTINCT)]  # how many different alarms usually precede it
    spread: Annotated[float, msgspec.Meta(ge=0, le=MAX_DISTINCT)]  # the mean distance from that place


class FloodPattern(msgspec.Struct, frozen=True):
    name: str  # follows from its usual alarms, so it outlasts a retraining that finds the same
    floods: Annotated[int, msgspec.Meta(ge=1, le=1 << 40)]
    members: Annotated[list[Member], msgspec.Meta(min_length=1, max_length=MAX_MEMBERS)]  # in their usual order
    opening: Annotated[int, msgspec.Meta(ge=1, le=MAX_DISTINCT)] = (
        1  # its floods seldom start with fewer different alarms
    )

    def usual(self) -> list[Member]:
        return [member for member in self.members if member.share >= USUAL]

    def leader(self) -> Member:
        """The alarm that came first most often."""
        return max(self.members, key=lambda member: member.first)

    def led_by(self) -> str | None:
        leader = self.leader()
        return label(leader.source, leader.alarm) if leader.first >= USUAL else None
