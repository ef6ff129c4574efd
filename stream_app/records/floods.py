"""The message of the floods topic."""

from datetime import datetime
from typing import Literal

import msgspec


class Expected(msgspec.Struct):
    alarm: str
    probability: float


class Flood(msgspec.Struct, tag="flood"):
    """All messages about one flood have one id."""

    id: str
    revision: int
    source: str  # the area, or a source that has none
    event: Literal["start", "match", "end"]
    time: datetime
    started_at: datetime
    alarms: int
    pattern: str | None
    similarity: float | None
    expected: list[Expected]
