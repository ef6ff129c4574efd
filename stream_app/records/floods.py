"""The message of the floods topic."""

from datetime import datetime
from typing import Literal

import msgspec


class Expected(msgspec.Struct):
    alarm: str
    probability: float
    source: str | None = None  # given where the patterns tell an area's sources apart


class Flood(msgspec.Struct, tag="flood"):
    """All messages about one flood have one id."""

    id: str
    revision: int
    source: str  # the area, or a source that has none
    event: Literal["start", "match", "end"]
    time: datetime
    started_at: datetime
    alarms: int  # so far, with the eleven that started it
    pattern: str | None
    similarity: float | None
    expected: list[Expected]
    led_by: str | None = None  # the alarm that usually comes first in the pattern, if one does
