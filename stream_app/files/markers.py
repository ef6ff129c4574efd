"""The columns that tell onsets from a journal's other rows, and what their values mean."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple, TypeAlias

from stream_app.files.columns import column_key, matching_columns, named_columns
from stream_app.files.options import NO_STATE, ReadOptions, listed
from stream_app.files.table import Table
from stream_app.files.verdicts import BAD_STATE, NO_ALARM, OTHER_STATE
from stream_app.records.states import State, is_other_event, is_plainly_no_onset, is_return_to_normal, read_state

CONDITION = "(alarm|event)?(type|condition|kind)(name)?|event"
_STATE = "(alarm|event|is|new|condition|active)?(state|status|active|action|transition)|inalarm"
_CATEGORY = "(event|message|record|entry)?(category|class|type)"
_ACKNOWLEDGED = "(is)?ack(ed|nowledged?)?(state|status)?"
_LIMIT = re.compile(r"(?<![a-z])(hi|high|hihi|hh|lo|low|lolo|ll)(?![a-z])", re.IGNORECASE)
_ENOUGH_PAIRS = 8
_NEARLY_ALL = 0.9

Judge: TypeAlias = Callable[[str], str | None]
"""Gives the reason why a row with this value is no onset, if it is none."""


class Markers(NamedTuple):
    states: list[int]  # every value must have a known meaning
    hints: list[int]  # values such as `RTN` or `H NR` mark rows that are no onsets
    categories: list[int]  # values such as `Operator action` mark rows that are about no alarm
    acknowledged: list[int]  # flags that are set in the rows that follow an onset

    def judges(self, onsets: list[str]) -> list[tuple[int, Callable[[list[str]], Judge]]]:
        """Each column, with what makes a judge of its values from the list of them all."""
        return [
            *((column, _category_judge) for column in self.categories),
            *((column, _hint_judge) for column in self.hints),
            *((column, partial(_state_judge, onsets=onsets)) for column in self.states),
            *((column, lambda _: _judge_flag) for column in self.acknowledged),
        ]


def find_markers(table: Table, options: ReadOptions, time: list[int], names: list[int], off: list[int]) -> Markers:
    """`names` are the columns of source and alarm, and `off` those of a clear time in the onset's row."""
    if listed(options.state) == [NO_STATE]:
        return Markers([], [], [], [])
    states = named_columns(table, options.state)
    taken = time + names + off
    categories = matching_columns(table, _CATEGORY, taken + states)
    if options.state is None:
        others = [column for column in range(len(table.columns)) if column not in taken]
        states = sorted({*matching_columns(table, _STATE, taken), *(c for c in others if _holds_states(table, c))})
        if off and not options.onset and _is_row_an_alarm(table, time + names, states, off[-1]):
            return Markers([], [], categories, [])
        states = states or [column for column in others if _switches(table, column, names)][:1]
    hints = [column for column in matching_columns(table, f"{CONDITION}|{_STATE}", []) if column not in states]
    identity = names + [column for column in hints if column not in names]
    flags = matching_columns(table, _ACKNOWLEDGED, taken + states) if states else []
    return Markers(states, hints, categories, [c for c in flags if _follows_onsets(table, c, states[0], identity)])


def holds_kinds_of_row(table: Table, column: int) -> bool:
    """Whether a column with a name such as `Event` says ALARM or CHANGE, or on or off, and not which alarm."""
    meanings = _meanings(table, column)
    if any(map(_LIMIT.search, meanings)):
        return False
    are_codes = any(map(str.isdigit, meanings)) and column_key(table.columns[column]) != "alarm"
    return _names_alarms(meanings) or (_are_on_and_off(meanings) and not are_codes)


def _are_on_and_off(meanings: dict[str, State | None]) -> bool:
    return None not in meanings.values() and {State.RAISED, State.CLEARED} <= set(meanings.values())


def _holds_states(table: Table, column: int) -> bool:
    """Whatever it is called: all of its values are states, and some are onsets and some plainly clears."""
    meanings = _meanings(table, column)
    clears = any(state is State.CLEARED and is_plainly_no_onset(value) for value, state in meanings.items())
    # A type such as `HI` names the alarm, though it also says that it is raised.
    is_type = re.fullmatch(CONDITION, column_key(table.columns[column])) and any(map(_LIMIT.search, meanings))
    return clears and State.RAISED in meanings.values() and None not in meanings.values() and not is_type


def _switches(table: Table, column: int, names: list[int]) -> bool:
    """Values such as ON and OFF, or 1 and 0, in a column that is named for the event or in which they take turns."""
    meanings = _meanings(table, column)
    if not _are_on_and_off(meanings):
        return False
    if re.fullmatch(f"{CONDITION}|alarm", column_key(table.columns[column])):
        return holds_kinds_of_row(table, column)
    identity = names + matching_columns(table, CONDITION, [column])
    turns = [before[column] != row[column] for before, row in _successions(table, identity)]
    return len(meanings) == 2 and len(turns) >= _ENOUGH_PAIRS and sum(turns) >= _NEARLY_ALL * len(turns)


def _is_row_an_alarm(table: Table, identity: list[int], states: list[int], off: int) -> bool:
    """With on and off time in one row, a state is how the alarm stood when it was exported."""
    ended = any(
        read_state(row[state]) not in (None, State.RAISED) and row[off] not in ("", *(row[c] for c in identity))
        for row in table.sample
        for state in states
    )
    return ended and all(
        before[state] == row[state] for before, row in _successions(table, identity) for state in states
    )


def _follows_onsets(table: Table, flag: int, state: int, identity: list[int]) -> bool:
    """Whether an acknowledgement has a row of its own, rather than being noted in the onset's."""

    def is_active(row: list[str], acknowledged: bool) -> bool:
        return read_state(row[state]) is State.RAISED and bool(_judge_flag(row[flag])) == acknowledged

    # In either order, as the newest row may come first.
    pairs = sum(
        is_active(one, True) and is_active(other, False)
        for pair in _successions(table, identity)
        for one, other in (pair, pair[::-1])
    )
    clears = any(read_state(row[state]) is State.CLEARED for row in table.sample)
    return clears and 2 * pairs > sum(is_active(row, True) for row in table.sample)


def _meanings(table: Table, column: int) -> dict[str, State | None]:
    values = {row[column] for row in table.sample} - {"", table.columns[column]}
    judge_category = _category_judge(values)
    return {value: read_state(value) for value in values if not judge_category(value)}


def _successions(table: Table, identity: list[int]) -> Iterator[tuple[list[str], list[str]]]:
    """Each row of the sample after the one before it that agrees in these columns."""
    last: dict[tuple[str, ...], list[str]] = {}
    for row in table.sample:
        key = tuple(row[column] for column in identity)
        if key in last:
            yield last[key], row
        last[key] = row


def _names_alarms(values: Iterable[str]) -> bool:
    return any(re.fullmatch(r"(process |system )?alarms?", value, re.IGNORECASE) for value in values)


def _category_judge(values: Iterable[str]) -> Judge:
    beside_alarms = _names_alarms(values)
    return lambda value: NO_ALARM if is_other_event(value, beside_alarms) else None


def _hint_judge(values: list[str]) -> Judge:
    beside_alarms, judge_category = _names_alarms(values), _category_judge(values)

    def judge(value: str) -> str | None:
        if is_return_to_normal(value) or (beside_alarms and value.lower() == "return"):
            return State.CLEARED
        return read_state(value) if is_plainly_no_onset(value) else judge_category(value)

    return judge


def _judge_flag(value: str) -> str | None:
    is_set = value.lower() in ("y", "yes", "true", "1") or read_state(value) is State.ACKNOWLEDGED
    return State.ACKNOWLEDGED if is_set else None


def _state_judge(values: list[str], onsets: list[str]) -> Judge:
    named = {onset.casefold() for onset in onsets}
    judge_category = _category_judge(values)
    # Some journals fill the column only for clears and acknowledgements.
    blank_is_onset = not any(value.casefold() in named or read_state(value) is State.RAISED for value in values)

    def judge(value: str) -> str | None:
        if value.casefold() in named or (not value and blank_is_onset):
            return None
        if judge_category(value):
            return NO_ALARM
        state = read_state(value)
        if named and state in (None, State.RAISED):
            return OTHER_STATE
        return None if state is State.RAISED else state or BAD_STATE

    return judge
