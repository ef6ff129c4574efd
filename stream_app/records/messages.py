"""The messages that subscribers get. docs/messages.md describes each field."""

from datetime import datetime
from typing import Literal, TypeAlias

import msgspec

from stream_app.records.floods import Flood
from stream_app.records.health import Health


class Prediction(msgspec.Struct, tag="prediction"):
    id: str
    revision: int
    source: str
    alarm: str
    probability: float
    issued_at: datetime
    window_start: datetime
    window_end: datetime
    horizon: int
    repeat: bool
    because: list[str]
    rule: str
    model: str
    also: list[list[str]]


class Outcome(msgspec.Struct, tag="outcome"):
    id: str
    source: str
    alarm: str
    probability: float
    issued_at: datetime
    window_start: datetime
    window_end: datetime
    horizon: int
    result: Literal["hit", "miss", "prevented", "unknown"]
    lead_seconds: float | None


class Contribution(msgspec.Struct):
    sensor: str
    share: float


class Anomaly(msgspec.Struct, tag="anomaly"):
    """All messages about one episode have one id."""

    id: str
    revision: int
    source: str
    event: Literal["opened", "peak", "closed"]
    time: datetime
    started_at: datetime
    peak_at: datetime
    score: float  # the highest so far
    threshold: float
    sensors: list[Contribution]  # at the peak
    ending: Literal["recovered", "accepted", "interrupted"] | None


class Origin(msgspec.Struct, frozen=True):
    topic: str
    partition: int
    offset: int


class Reject(msgspec.Struct, tag="reject"):
    id: str
    source: str | None
    reason: str
    detail: str
    origin: Origin
    size: int
    content: bytes | None = msgspec.field(name="bytes")


StatusEvent: TypeAlias = Literal["feed silent", "feed resumed", "activation"]


class Status(msgspec.Struct, tag="status"):
    id: str
    source: None
    event: StatusEvent
    time: datetime
    detail: str


Notice: TypeAlias = Anomaly | Flood | Health
Output: TypeAlias = Prediction | Outcome | Notice | Reject | Status
