"""Which column of a table of readings holds what."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from stream_app.errors import InputError, shorten
from stream_app.files.columns import (
    IN_SECONDS,
    column_key,
    count_roles,
    evident_columns,
    matching_columns,
    missing_column,
    named_columns,
)
from stream_app.files.options import NO_STATE, SOURCE_IS_FILE, SOURCE_IS_PLANT, ReadOptions, listed
from stream_app.files.samples import (
    NUMBER,
    cells_of,
    holds_clock_times,
    holds_dates,
    holds_fractions,
    holds_labels,
    holds_numbers,
)
from stream_app.files.table import Table
from stream_app.files.unnamed_sources import telling_column

_CHANNEL = "channel|sensor|tag|signal|parameter|var(iable)?|metric|measurement|point|item"
_EVIDENT = {
    "area": "(plant)?area(id|name)?",
    "cycle": "(time(in)?)?cycles?(no|nr|number)?",
    "channel": f"({_CHANNEL})(id|name|path)?|name|field",
    "value": "(sensor|process|tag|var|float|double|numeric)?value|val|reading|pv",
}
_NAMED = ("time", "source", *_EVIDENT, "ignore")
# Row numbers and a data set's answers would be scored as if sensors had measured them.
_NO_SENSOR = r"|unnamed\d+|id|index|(row|record)(id|no|nr|number)?|timems|(is)?anomal(y|ous)|labels?|changepoint"
_QUALITY = "(opc|data)?quality"
_REMARK = f"{_QUALITY}|validity|units?|uom|(eng|engineering)units?"
_COUNTED_TIME = f"tstamp|(epoch|unix)(time|timestamp)?(s|ms)?|{IN_SECONDS}"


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
    quality: list[int]  # of a long table's values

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
    evident = {role for role, pattern in _EVIDENT.items() if any(re.fullmatch(pattern, key) for key in keys)}
    return count_roles(cells, options) + len(evident) + 2 * len(keys & given)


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
        if all(map(NUMBER.fullmatch, filter(None, table.columns))) and table.name != "frame":
            raise InputError(f"{table.name} has no header. Add a first line that names its columns.")
        if layout.channel and not layout.values:
            raise missing_column(table, "has no evident column of values. Name it with --value")
        _refuse_own_clocks(table)
    return [_with_source(table, layout, options) for table, layout in zip(tables, layouts, strict=True)]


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
    others = [column for column in range(len(table.columns)) if column not in known + layout.quality]
    if layout.channel:  # an alarm log may have a tag and its value too
        return bool(layout.values) and all(holds_numbers(table, column) for column in others)
    labels = sum(holds_labels(table, column) for column in others)
    times = [tuple(row[column] for column in layout.time) for row in table.sample]
    labels -= not layout.source and 2 * len(set(times)) <= len(times) + 2  # one may be the source
    measured = sum(holds_fractions(table, column) for column in layout.values)
    return measured > labels if measured else bool(layout.values) and all(holds_numbers(table, c) for c in others)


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
            if role == "channel":  # InfluxDB's measurement is a group of fields
                found[role] = matching_columns(table, "field", taken)[:1] or found[role]
        taken += found[role]
    if not named_columns(table, options.time) and (found["time"] or not found["cycle"]):
        found["time"] = _time_by_content(table, found["time"], taken)
        taken += found["time"]
    if not found["channel"] and not named_columns(table, options.value):
        taken += matching_columns(table, _NO_SENSOR, []) + _remarks_on_sensors(table)
        found["value"] = sorted({*found["value"], *set(range(len(table.columns))) - set(taken)})
    sources = listed(options.source)
    label = table.stem if SOURCE_IS_FILE in sources else "plant" if SOURCE_IS_PLANT in sources else None
    assumed = not found["source"] and not label
    found["quality"] = _quality(table, taken) if found["channel"] else []
    columns = (found[role] for role in ("area", "cycle", "channel", "value", "quality"))
    return ReadingLayout(found["time"], found["source"], "plant" if assumed else label, assumed, *columns)


def _time_by_content(table: Table, named: list[int], taken: list[int]) -> list[int]:
    """Whatever the language of the header: a column of dates, and beside bare dates their times of day."""
    free = [column for column in range(len(table.columns)) if column not in taken]
    time = named or list(islice((column for column in free if holds_dates(table, column)), 1))
    if len(time) != 1:
        return time or matching_columns(table, _COUNTED_TIME, taken)[:1]
    beside = [column for column in (time[0] + 1, time[0] - 1) if column in free]
    if holds_clock_times(table, time[0]):
        return [column for column in beside if holds_dates(table, column)][:1] + time
    if holds_dates(table, time[0]) and not any(":" in cell for cell in cells_of(table, time[0])):
        return time + [column for column in beside if holds_clock_times(table, column)][:1]
    return time


def _quality(table: Table, taken: list[int]) -> list[int]:
    """In words: the codes differ from one historian to the next."""
    return [
        column
        for column in matching_columns(table, f"{_QUALITY}|status", taken)
        if any(row[column].lower().startswith(("good", "bad")) for row in table.sample)
    ][:1]


def _remarks_on_sensors(table: Table) -> list[int]:
    """`flow quality` beside `flow`. Alone, `air quality` is a sensor."""
    keys = [column_key(name) for name in table.columns]
    sensors = {key.removesuffix("value") for key in keys}
    return [c for c, key in enumerate(keys) if key.endswith("quality") and key.removesuffix("quality") in sensors]


def _with_source(table: Table, layout: ReadingLayout, options: ReadOptions) -> ReadingLayout:
    if not layout.source_is_assumed or _is_waived(options.source):
        return layout
    taken = [*layout.time, *layout.cycle, *layout.channel, *named_columns(table, options.ignore)]
    taken += matching_columns(table, _REMARK, []) + layout.quality + (layout.values if layout.channel else [])
    free = [column for column in range(len(table.columns)) if column not in taken]
    if not (source := telling_column(table, layout.time or layout.cycle, layout.channel, free)):
        return layout
    values = [column for column in layout.values if column not in source]
    return replace(layout, source=source, source_label=None, source_is_assumed=False, values=values)


def _refuse_own_clocks(table: Table) -> None:
    """Some trend exports give each sensor a column of times."""
    clocks = range(0, len(table.columns) - 1, 2)
    if (
        len(clocks) > 1
        and all(holds_dates(table, column) and holds_numbers(table, column + 1) for column in clocks)
        and any(holds_fractions(table, column + 1) for column in clocks)
        and any(row[column] != row[0] for row in table.sample for column in clocks if row[column][:1].isdigit())
    ):
        raise InputError(
            f"{table.name} gives each sensor times of its own. Export it with one column of times, or with a row "
            "for each value."
        )


def _is_waived(names: str | Sequence[str] | None) -> bool:
    return bool({SOURCE_IS_FILE, SOURCE_IS_PLANT, NO_STATE} & set(listed(names)))
