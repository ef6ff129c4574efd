"""What users can say about an audit."""

from typing import Annotated, Literal

from stream_app.errors import InputError, shorten
from stream_app.options import Settings, option
from stream_app.records.durations import parse_duration

Spellings = tuple[str, ...]


class AuditSettings(Settings, frozen=True):
    console: Annotated[
        Literal["auto", "area", "source", "plant"],
        option(
            "What one operator watches: area, source or plant. auto is each area if the log has areas, "
            "else each file under --source @file, else the plant."
        ),
    ] = "auto"
    fleeting: Annotated[str, option("An alarm that clears this soon, and does not chatter, is fleeting.")] = "10s"
    low_priority: Annotated[Spellings, option("The log's values for low priority, with commas between.")] = ()
    medium_priority: Annotated[Spellings, option("Its values for medium priority.")] = ()
    high_priority: Annotated[Spellings, option("Its values for high priority.")] = ()

    def __post_init__(self) -> None:
        parse_duration(self.fleeting, "--fleeting time")
        given = [name.casefold() for name in (*self.low_priority, *self.medium_priority, *self.high_priority)]
        if twice := [name for name in given if given.count(name) > 1]:
            raise InputError(f"The priority {shorten(twice[0])} is given twice. Give each one level.")
