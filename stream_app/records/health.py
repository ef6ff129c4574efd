"""The message of the health topic."""

from datetime import datetime

import msgspec


class Health(msgspec.Struct, tag="health"):
    id: str
    source: str
    time: datetime
    cycle: float
    index: float | None  # 1 is new, 0 failed
    life: float | None  # None where no estimate can be given; `note` says why
    low: float | None
    high: float | None
    unit: str  # of life: cycles, hours
    at_least: bool  # the estimate is at the cap
    low_life: bool  # life is under the threshold
    alert: bool  # it has fallen under it with this message
    sensors: list[str]  # those that drive the estimate
    note: str | None = None
    action: str | None = None
    reason: str | None = None
