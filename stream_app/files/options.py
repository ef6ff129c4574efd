"""What users can say about how a log is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias, get_args

from stream_app.errors import InputError
from stream_app.records.times import TimeFormat

Names: TypeAlias = str | Sequence[str] | None

SOURCE_IS_FILE = "@file"
SOURCE_IS_PLANT = "@plant"
NO_STATE = "none"
_DECIMAL_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


@dataclass(frozen=True)
class ReadOptions:
    """Columns are given by name: one, a list, or several with commas between. None leaves it to the header."""

    time: Names = None
    source: Names = None
    alarm: Names = None
    state: Names = None
    onset: Names = None
    area: Names = None
    label: Names = None  # a column to note for each alarm, to group by
    priority: Names = None
    clear_time: Names = None  # where an onset's row also says when it ended
    ignore: Names = None  # columns of readings that are no channels
    channel: Names = None  # with `value`, for readings that have a value a row
    value: Names = None
    cycle: Names = None
    time_format: TimeFormat = "auto"
    timezone: str | None = None  # of times that have no offset
    decimal: str | None = None  # point or comma, for numbers such as 1.234
    encoding: str | None = None
    sheet: Names = None

    def __post_init__(self) -> None:
        if self.time_format not in get_args(TimeFormat):
            raise InputError(f"--time-format is one of {', '.join(get_args(TimeFormat))}, not {self.time_format!r}.")
        if self.decimal not in (None, *_DECIMAL_MARKS):
            raise InputError(f"--decimal is point or comma, not {self.decimal!r}.")

    @property
    def decimal_mark(self) -> str | None:
        return _DECIMAL_MARKS.get(self.decimal or "")


def listed(names: Names, whole: Sequence[str] = ()) -> list[str]:
    """The single names. One that is in `whole` is not split at its commas."""
    given = [] if names is None else [names] if isinstance(names, str | int) else names
    parts = [part for name in map(str, given) for part in ([name] if name in whole else name.split(","))]
    return [part.strip() for part in parts if part.strip()]
