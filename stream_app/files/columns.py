"""Which column of a log holds what: as users name them, or as the header makes evident."""

import re

from stream_app.errors import InputError, shorten
from stream_app.files.options import Names, ReadOptions, listed
from stream_app.files.table import Table

NUMBERED = "(id|name|num|number|no|nr|tag|key)?"
IN_SECONDS = "(elapsed|(elapsed)?time)(in)?(s|secs?|seconds)"
_ONSET = "(event|alarm|start|on|raised?|active|activation|onset|occur+ed|created|local|system|source|log)?"
_EQUIPMENT = "device|machine|asset|equipment|turbine|node|host|faultmember"
_DATE = f"{_ONSET}date(utc|on|in|raised|start)?|day"

# Matched against whole names in lower case, without spaces or punctuation. An earlier pattern wins.
_EVIDENT = {
    "time": (
        "(time|timestamp|datetime|dateandtime|ts)(utc)?",
        f"{_ONSET}(time|timestamp|stamp|datetime|ts|at)(utc|local|on|in|raised|start)?|start|raised",
        f"{_ONSET}date(utc|on|in|raised|start)?",
    ),
    "source": (f"source{NUMBERED}", f"({_EQUIPMENT}){NUMBERED}", f"(unit|station|site|module){NUMBERED}"),
    "alarm": (
        "alarm",
        f"alarm(code)?{NUMBERED}",
        f"(error|failure|fault|alert|event)?code|(error|failure|fault|alert){NUMBERED}",
        f"(tag|point){NUMBERED}",
        "(alarm)?condition(name)?",
        "(alarm|event)(type|name)|event",
        "(alarm)?(message|text|description)",
    ),
}

_TIME_OF_DAY = re.compile(r"\d\d?:\d\d|\d\d?\.\d\d\.\d\d(?![\d ])|[0-2]\d[0-5]\d[0-5]\d$")


def count_roles(cells: list[str], options: ReadOptions) -> int:
    """How much a line looks like the header."""
    keys = {column_key(cell) for cell in cells}
    given = {column_key(name) for role in _EVIDENT for name in listed(getattr(options, role), cells)}
    evident = sum(
        any(re.fullmatch(pattern, key) for pattern in patterns for key in keys) for patterns in _EVIDENT.values()
    )
    return evident + 2 * len(keys & given)


def evident_columns(table: Table, role: str, taken: list[int]) -> list[int]:
    """The column that is named for the time, source or alarm; for a time of day, the date's comes with it."""
    for pattern in _EVIDENT[role]:
        match matching_columns(table, pattern, taken):
            case [column] if role == "time" and is_time_of_day(table, column):
                return [*matching_columns(table, _DATE, [*taken, column])[:1], column]
            case [column]:
                return [column]
            case [_, *_] as several:
                names = " or ".join(table.columns[column] for column in several)
                raise missing_column(table, f"could have its {role} in {names}. Choose with --{role}")
    return []


def is_time_of_day(table: Table, column: int) -> bool:
    return any(_TIME_OF_DAY.match(row[column]) for row in table.sample)


def column_key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold()) or name


def named_columns(table: Table, names: Names) -> list[int]:
    columns = []
    for name in listed(names, table.columns):
        alike = [
            c for c, column in enumerate(table.columns) if name[0] != "@" and column_key(column) == column_key(name)
        ]
        columns += [table.columns.index(name)] if name in table.columns else alike[:1]
    return columns


def matching_columns(table: Table, pattern: str, taken: list[int]) -> list[int]:
    return [c for c, column in enumerate(table.columns) if c not in taken and re.fullmatch(pattern, column_key(column))]


def missing_column(table: Table, problem: str) -> InputError:
    found = ", ".join(shorten(column, 40) for column in table.columns[:50] if column)
    return InputError(f"{table.name} {problem}. Columns found: {found}.")
