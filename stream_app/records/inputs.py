"""The messages that plants send, for their schemas. Intake reads them field by field, under any mapping."""

from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

from stream_app.records.maintenance import ACTIONS
from stream_app.records.names import MAX_NAME_LENGTH

_Text: TypeAlias = Annotated[str, Meta(max_length=MAX_NAME_LENGTH, pattern=r"\S")]
_Detail: TypeAlias = str | float | None

Time: TypeAlias = Annotated[
    Annotated[str, Meta(min_length=1)] | float, Meta(description="RFC 3339, or epoch seconds or milliseconds.")
]
Name: TypeAlias = Annotated[_Text | float, Meta(description="A number is read as its text.")]
Area: TypeAlias = Annotated[
    Annotated[str, Meta(max_length=MAX_NAME_LENGTH)] | float | None,
    Meta(description="The source's unit or console: the same in all its messages, or in none."),
]


class Alarm(Struct):
    """One event of an alarm. Other fields are ignored."""

    time: Time
    source: Name
    alarm: Name
    state: Annotated[_Detail | bool, Meta(description="Such as raised, cleared or ack. Only onsets count.")] = None
    area: Area = None
    priority: _Detail = None
    category: _Detail = None
    element: _Detail = None
    text: str | None = None
    quiet_until: Annotated[
        _Detail, Meta(description="A time before which the source, and its area, raise nothing more.")
    ] = None


class Reading(Struct):
    """What one source measured at one time. Other fields are ignored."""

    time: Time
    source: Name
    values: Annotated[dict[str, float | None], Meta(description="By sensor; null is a missing value.")] = {}
    channel: Annotated[_Text | float | None, Meta(description="In place of values: one sensor's name.")] = None
    value: Annotated[float | None, Meta(description="That sensor's value.")] = None
    cycle: Annotated[float | None, Meta(description="The unit's age in cycles.")] = None
    area: Area = None


class Maintenance(Struct):
    """Work done on a source. Other fields are ignored."""

    time: Time
    source: Name
    action: Annotated[str, Meta(extra_json_schema={"enum": list(ACTIONS)})]
    area: Area = None
