"""Which column of a log holds what: as users name them, or as the header makes evident."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from stream_app.errors import InputError, shorten
from stream_app.files.options import NO_STATE, SOURCE_IS_FILE, SOURCE_IS_PLANT, Names, ReadOptions, listed
from stream_app.files.table import Table
from stream_app.records.states import State, is_plainly_no_onset, read_state

_NUMBERED = "(id|name|num|number|no|nr|tag|key)?"
_ONSET = "(event|alarm|start|on|raised?|active|activation|onset|occur+ed|created|local|system|source|log)?"
_EQUIPMENT = "device|machine|asset|equipment|turbine|node|host|faultmember"
_CONDITION = "(alarm|event)?(type|condition|kind)|event"

# Matched against whole names in lower case, without spaces or punctuation. An earlier pattern wins.
_EVIDENT = {
    "time": (
        "(time|timestamp|datetime|dateandtime|ts)(utc)?",
        f"{_ONSET}(time|timestamp|datetime|ts|at)(utc|on|in|raised|start)?|start|raised",
        f"{_ONSET}date",
    ),
    "source": (f"source{_NUMBERED}", f"({_EQUIPMENT}){_NUMBERED}", f"(unit|station|site|module){_NUMBERED}"),
    "alarm": (
        "alarm",
        f"alarm(code)?{_NUMBERED}",
        f"(error|failure|fault|alert|event)?code|(error|failure|fault|alert){_NUMBERED}",
        f"(tag|point){_NUMBERED}",
        "(alarm|event)(type|name)|event",
        "(alarm)?(message|text|description)",
    ),
}
_STATE = "(alarm|event|is)?(state|status|active|action|transition)"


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
    states: list[int]  # every value must have a known meaning
    hints: list[int]  # values such as `RTN` or `H NR` mark rows that are no onsets

    def describe(self, columns: list[str]) -> str:
        roles = {
            role: [columns[c] for c in getattr(self, role)] for role in ("time", "source", "alarm", "area", "states")
        }
        if self.source_label:
            roles["source"].insert(0, "none (one plant)" if self.source_label == "plant" else "the file's name")
        return ", ".join(f"{role.rstrip('s')}: {' + '.join(names)}" for role, names in roles.items() if names)


def count_roles(cells: list[str], options: ReadOptions) -> int:
    """How much a line looks like the header."""
    keys = {column_key(cell) for cell in cells}
    given = {column_key(name) for role in _EVIDENT for name in listed(getattr(options, role), cells)}
    evident = sum(
        any(re.fullmatch(pattern, key) for pattern in patterns for key in keys) for patterns in _EVIDENT.values()
    )
    return evident + 2 * len(keys & given)


def lay_out(tables: Sequence[Table], options: ReadOptions) -> list[Layout]:
    """Where files differ, each uses those of the named columns that it has; but each name must be in some file."""
    for role in (*_EVIDENT, "state", "area", "label"):
        for name in listed(getattr(options, role), [column for table in tables for column in table.columns]):
            special = {"source": (SOURCE_IS_FILE, SOURCE_IS_PLANT), "state": (NO_STATE,), "area": (NO_STATE,)}.get(
                role, ()
            )
            if name not in special and not any(named_columns(table, name) for table in tables):
                raise missing_column(
                    tables[0], f"has no column {shorten(name)}, which --{role.replace('label', 'groups')} names"
                )
    return [_lay_out(table, options) for table in tables]


def _lay_out(table: Table, options: ReadOptions) -> Layout:
    named_sources = listed(options.source)
    label = table.stem if SOURCE_IS_FILE in named_sources else "plant" if SOURCE_IS_PLANT in named_sources else None
    taken = [column for role in (*_EVIDENT, "state") for column in named_columns(table, getattr(options, role))]
    found = {}
    for role in _EVIDENT:
        given = getattr(options, role)
        found[role] = named_columns(table, given) if given is not None else evident_columns(table, role, taken)
        if not found[role] and (role != "source" or (given is not None and not label)):
            raise missing_column(table, f"has no evident {role} column. Name it with --{role}")
        taken += found[role]
    states, hints = _markers(table, options, taken)
    if options.alarm is None and re.fullmatch(f"(tag|point){_NUMBERED}", column_key(table.columns[found["alarm"][0]])):
        found["alarm"] += [column for column in matching_columns(table, _CONDITION, taken) if column not in states]
    area = (
        named_columns(table, options.area)
        if options.area
        else matching_columns(table, f"(plant)?area{_NUMBERED}", taken)[:1]
    )
    extras = area, named_columns(table, options.label), states, hints
    assumed = not found["source"] and not label
    return Layout(found["time"], found["source"], "plant" if assumed else label, assumed, found["alarm"], *extras)


def evident_columns(table: Table, role: str, taken: list[int]) -> list[int]:
    for pattern in _EVIDENT[role]:
        match matching_columns(table, pattern, taken):
            case [column]:
                is_time_of_day = role == "time" and any(re.match(r"\d\d?:\d\d", row[column]) for row in table.sample)
                return (matching_columns(table, f"{_ONSET}date", [*taken, column])[:1] if is_time_of_day else []) + [
                    column
                ]
            case [_, *_] as several:
                names = " or ".join(table.columns[column] for column in several)
                raise missing_column(table, f"could have its {role} in {names}. Choose with --{role}")
    return []


def _markers(table: Table, options: ReadOptions, taken: list[int]) -> tuple[list[int], list[int]]:
    if listed(options.state) == [NO_STATE]:
        return [], []
    states = named_columns(table, options.state)
    if options.state is None:
        by_values = [
            column for column in range(len(table.columns)) if column not in taken and _holds_states(table, column)
        ]
        states = sorted({*matching_columns(table, _STATE, taken), *by_values})
    return states, [column for column in matching_columns(table, f"{_CONDITION}|{_STATE}", []) if column not in states]


def _holds_states(table: Table, column: int) -> bool:
    """Whatever it is called: all of its values are states, and some are onsets and some plainly clears."""
    meanings = {row[column]: read_state(row[column]) for row in table.sample if row[column]}
    clears = any(state is State.CLEARED and is_plainly_no_onset(value) for value, state in meanings.items())
    is_type = re.fullmatch(_CONDITION, column_key(table.columns[column])) and any(len(value) <= 2 for value in meanings)
    return clears and State.RAISED in meanings.values() and None not in meanings.values() and not is_type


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
