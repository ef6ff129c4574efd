"""A request's parameters. Pages and the API take the same."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Annotated, Generic, Literal, TypeVar

import msgspec

from stream_app.errors import InputError, shorten
from stream_app.records.durations import DAY, SECOND, parse_duration

Item = TypeVar("Item")


class Listing(msgspec.Struct, Generic[Item]):
    total: int
    offset: int
    items: list[Item]


class Query(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    at: datetime | None = None
    source: str = ""
    search: Annotated[str, msgspec.Meta(max_length=300)] = ""
    new: bool = False
    distinct: bool = False
    min_probability: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0
    sort: Literal["attention", "stated", "live", "outcomes"] = "attention"
    span: str = ""
    limit: Annotated[int, msgspec.Meta(ge=0, le=1000)] = 50
    offset: Annotated[int, msgspec.Meta(ge=0, le=10**7)] = 0
    type: str = ""
    speed: Annotated[float, msgspec.Meta(gt=0, le=10**7)] = 1

    def __post_init__(self) -> None:
        if self.span and not SECOND <= parse_duration(self.span, "span") <= 3660 * DAY:
            raise ValueError("the span must lie between 1s and 3660d")
        if self.at and not 1900 <= self.at.year < 2200:
            raise ValueError("`at` must lie between the years 1900 and 2200")

    @classmethod
    def parse(cls, parameters: Mapping[str, str]) -> "Query":
        """A time with no offset is in UTC."""
        try:
            query = msgspec.convert({name: value for name, value in parameters.items() if value}, cls, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"Bad parameter: {shorten(str(error).replace('$.', ''), 200)[1:-1]}.") from None
        return msgspec.structs.replace(query, at=query.at.replace(tzinfo=query.at.tzinfo or UTC)) if query.at else query

    def finds(self, *names: str) -> bool:
        """Whether each word of the search is in one of the names, in any letter case."""
        text = " ".join(names).casefold()
        return all(word in text for word in self.search.casefold().split())

    def page_of(self, items: Sequence[Item]) -> Listing[Item]:
        return Listing(len(items), self.offset, list(items[self.offset : self.offset + self.limit]))
