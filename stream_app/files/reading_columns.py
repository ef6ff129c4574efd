"""Which column of a table of readings holds what."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stream_app.errors import InputError, shorten
from stream_app.files.columns import (
    column_key,
    count_roles,
    evident_columns,
    matching_columns,
    missing_column,
    named_columns,
)
from stream_app.files.options import NO_STATE, SOURCE_IS_FILE, SOURCE_IS_PLANT, ReadOptions, listed
from stream_app.files.table import Table

_EVIDENT = {
    "area": "(plant)?area(id|name)?",
    "cycle": "(time(in)?)?cycles?(no|nr|number)?",
    "channel": "(channel|sensor|tag|signal|parameter|variable|metric|measurement|point|item)(id|name)?|name",
    "value": "(sensor|process)?value|val|reading|pv",
}
_NAMED = ("time", "source", *_EVIDENT, "ignore")
# Row numbers and a data set's answers would be scored as if sensors had measured them.
_NO_SENSOR = r"|unnamed\d+|index|row(no|nr|number)?|(is)?anomal(y|ous)|labels?|changepoint"
_REMARK = "(opc|data)?quality|units?|uom|(eng|engineering)units?"
_NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")


@dataclass(frozen=True)
class ReadingLayout:
    """Positions of columns. A wide table has a column a sensor; a long one has a `channel` and one of `values`."""

    time: list[int]
    source: list[int]
    source_label: str | None
    source_is_assumed: bool
    area: list[int]
    cycle: list[int]
    channel: list[int]
    values: list[int]

    def describe(self, columns: list[str], sensors: list[str]) -> str:
        roles = {role: [columns[c] for c in getattr(self, role)] for role in ("time", "source", "area", "cycle")}
        if self.source_label:
            roles["source"].insert(0, "none (one plant)" if self.source_label == "plant" else "the file's name")
        parts = [f"{role}: {' + '.join(names)}" for role, names in roles.items() if names]
        more = f" and {len(sensors) - 10:,} more" * (len(sensors) > 10)
        return ", ".join([*parts, f"sensors: {', '.join(sensors[:10])}{more}"])


def count_reading_roles(cells: list[str], options: ReadOptions) -> int:
    """How much a line looks like the header."""
    keys = {column_key(cell) for cell in cells}
    given = {column_key(name) for role in (*_EVIDENT, "ignore") for name in listed(getattr(options, role), cells)}
    evident = sum(any(re.fullmatch(pattern, key) for key in keys) for pattern in _EVIDENT.values())
    return count_roles(cells, options) + evident + 2 * len(keys & given)


def role_counter(options: ReadOptions) -> Callable[[list[str]], int]:
    return lambda cells: count_reading_roles(cells, options)


def lay_out_readings(tables: Sequence[Table], options: ReadOptions) -> list[ReadingLayout]:
    for role in _NAMED:
        for name in listed(getattr(options, role), [column for table in tables for column in table.columns]):
            is_special = name in (SOURCE_IS_FILE, SOURCE_IS_PLANT, NO_STATE)
            if not is_special and not any(named_columns(table, name) for table in tables):
                raise missing_column(tables[0], f"has no column {shorten(name)}, which --{role} names")
    layouts = [_lay_out(table, options) for table in tables]
    for table, layout in zip(tables, layouts, strict=True):
        if all(map(_NUMBER.fullmatch, filter(None, table.columns))) and table.name != "frame":
            raise InputError(f"{table.name} has no header. Add a first line that names its columns.")
        if layout.channel and not layout.values:
            raise missing_column(table, "has no evident column of values. Name it with --value")
    return layouts


def holds_readings(table: Table, options: ReadOptions) -> bool:
    """Whether a table that may as well be an alarm log is plainly one of readings."""
    if named_columns(table, options.alarm):
        return False
    if named_columns(table, options.channel) or named_columns(table, options.value):
        return True
    try:
        layout = _lay_out(table, options)
        known = [*layout.time, *layout.source, *layout.area, *layout.cycle, *layout.channel]
        known += named_columns(table, options.ignore) + matching_columns(table, f"{_NO_SENSOR}|{_REMARK}", [])
        if evident_columns(table, "alarm", known):
            return False
    except InputError:
        return False
    others = [column for column in range(len(table.columns)) if column not in known]
    return bool(layout.values) and all(_holds_numbers(table, column) for column in others)


def _lay_out(table: Table, options: ReadOptions) -> ReadingLayout:
    found = {role: named_columns(table, getattr(options, role)) for role in _NAMED}
    taken = [column for columns in found.values() for column in columns]
    for role in ("cycle", "time", "area", "value", "channel", "source"):
        if found[role] or (role in ("source", "area") and _is_waived(getattr(options, role))):
            continue
        if role in ("time", "source"):
            # Beside a column of values, `unit` holds bar or rpm.
            remarks = matching_columns(table, _REMARK, []) if found["channel"] else []
            found[role] = evident_columns(table, role, taken + remarks)
        elif role != "channel" or found["value"]:
            found[role] = matching_columns(table, _EVIDENT[role], taken)[:1]
        taken += found[role]
    if not found["time"] and not found["cycle"]:
        found["time"] = [c for c in range(len(table.columns)) if c not in taken and _holds_dates(table, c)][:1]
        taken += found["time"]
    if not found["channel"] and not named_columns(table, options.value):
        taken += matching_columns(table, _NO_SENSOR, [])
        found["value"] = sorted({*found["value"], *set(range(len(table.columns))) - set(taken)})
    sources = listed(options.source)
    label = table.stem if SOURCE_IS_FILE in sources else "plant" if SOURCE_IS_PLANT in sources else None
    assumed = not found["source"] and not label
    columns = (found[role] for role in ("area", "cycle", "channel", "value"))
    return ReadingLayout(found["time"], found["source"], "plant" if assumed else label, assumed, *columns)


def _is_waived(names: str | Sequence[str] | None) -> bool:
    return bool({SOURCE_IS_FILE, SOURCE_IS_PLANT, NO_STATE} & set(listed(names)))


def _holds_numbers(table: Table, column: int) -> bool:
    """Sensors also say `Bad` at times."""
    cells = [row[column] for row in table.sample if row[column]]
    return 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= len(cells)


def _holds_dates(table: Table, column: int) -> bool:
    return bool(table.sample) and bool(re.match(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}\b", table.sample[0][column]))
