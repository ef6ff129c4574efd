"""What each column of an alarm log is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from stream_app.errors import shorten
from stream_app.files.columns import (
    NUMBERED,
    column_key,
    evident_columns,
    is_time_of_day,
    matching_columns,
    missing_column,
    named_columns,
)
from stream_app.files.markers import CONDITION, Markers, find_markers, holds_kinds_of_row
from stream_app.files.options import NO_STATE, SOURCE_IS_FILE, SOURCE_IS_PLANT, Names, ReadOptions, listed
from stream_app.files.table import Table

_NEEDED = ("time", "source", "alarm")
_OPTIONAL = ("state", "area", "priority", "clear_time")
_PRIORITIES = ("(alarm|event)?(priority|prio)", "(alarm|event)?severity", "(alarm|event)level")
_END = "(alarm|event)?(end(ed)?|off|out|clear(ed)?|rtn|return(ed)?|reset|stop|inactive|normal|resolved|recover(y|ed))"
_CLEAR_TIME = f"{_END}(time|timestamp|datetime|ts|at)?(utc)?|(time|timestamp|datetime|ts)(utc)?{_END}"
_CLEAR_DATE = f"{_END}date|date{_END}"


@dataclass(frozen=True)
class Layout:
    """Positions of columns. Where a role has several, their values are joined with spaces."""

    time: list[int]
    source: list[int]
    source_label: str | None  # leads each source's name: the file's, or the plant's
    source_is_assumed: bool
    alarm: list[int]
    area: list[int]
    label: list[int]
    priority: list[int]
    clear_time: list[int]
    markers: Markers

    def roles(self) -> dict[str, list[int]]:
        """By the name of the option that chooses them."""
        return {role: self.markers.states if role == "state" else getattr(self, role) for role in _NEEDED + _OPTIONAL}

    def describe(self, columns: list[str]) -> str:
        roles = {role: [columns[column] for column in positions] for role, positions in self.roles().items()}
        if self.source_label:
            roles["source"].insert(0, "none (one plant)" if self.source_label == "plant" else "the file's name")
        return ", ".join(f"{role.replace('_', ' ')}: {' + '.join(names)}" for role, names in roles.items() if names)


def lay_out(tables: Sequence[Table], options: ReadOptions) -> list[Layout]:
    """Where files differ, each uses those of the named columns that it has; but each name must be in some file."""
    for role in (*_NEEDED, *_OPTIONAL, "label"):
        special = (SOURCE_IS_FILE, SOURCE_IS_PLANT) if role == "source" else (NO_STATE,) * (role in _OPTIONAL)
        for name in listed(getattr(options, role), [column for table in tables for column in table.columns]):
            if name not in special and not any(named_columns(table, name) for table in tables):
                flag = role.replace("label", "groups").replace("_", "-")
                raise missing_column(tables[0], f"has no column {shorten(name)}, which --{flag} names")
    return [_lay_out(table, options) for table in tables]


def _lay_out(table: Table, options: ReadOptions) -> Layout:
    named_sources = listed(options.source)
    label = table.stem if SOURCE_IS_FILE in named_sources else "plant" if SOURCE_IS_PLANT in named_sources else None
    taken = [column for role in (*_NEEDED, "state") for column in named_columns(table, getattr(options, role))]
    found = {}
    for role in _NEEDED:
        given = getattr(options, role)
        found[role] = named_columns(table, given) if given is not None else _evident(table, role, taken)
        if not found[role] and (role != "source" or (given is not None and not label)):
            raise missing_column(table, f"has no evident {role} column. Name it with --{role}")
        taken += found[role]
    time, source, alarm = found.values()

    def optional(given: Names, *patterns: str) -> list[int]:
        if given:
            return named_columns(table, given)
        return [column for pattern in patterns for column in matching_columns(table, pattern, taken)][:1]

    clear_time = named_columns(table, options.clear_time) if options.clear_time else _clear_time(table, time, taken)
    markers = find_markers(table, options, time, source + alarm, clear_time)
    if options.alarm is None and re.fullmatch(f"(tag|point){NUMBERED}", column_key(table.columns[alarm[0]])):
        alarm += [column for column in matching_columns(table, CONDITION, taken) if column not in markers.states]
    assumed = not source and not label
    return Layout(
        time,
        source,
        "plant" if assumed else label,
        assumed,
        alarm,
        optional(options.area, f"(plant)?area{NUMBERED}"),
        named_columns(table, options.label),
        optional(options.priority, *_PRIORITIES),
        clear_time,
        markers,
    )


def _evident(table: Table, role: str, taken: list[int]) -> list[int]:
    found = evident_columns(table, role, taken)
    if role != "alarm" or not found or not holds_kinds_of_row(table, found[0]):
        return found
    module, parameter = (matching_columns(table, name, taken)[:1] for name in ("module", "parameter|attribute"))
    return (module + parameter if parameter else _evident(table, role, taken + found)) or found


def _clear_time(table: Table, time: list[int], taken: list[int]) -> list[int]:
    dates = matching_columns(table, _CLEAR_DATE, taken)[:1]
    for column in matching_columns(table, _CLEAR_TIME, taken) + dates:
        if (dates or time[:-1]) and column not in dates and is_time_of_day(table, column):
            return [*(dates or time[:-1]), column]
        values = {row[column] for row in table.sample} - {""}
        if not values or any(re.search(r"\d", value) for value in values - {"0", "1"}):  # and not a flag
            return [column]
    return []
