"""What a column holds, judged by a table's first rows. A row of units or a few `Bad` cells do not change that."""

import re

from stream_app.files.numbers import SWITCHES
from stream_app.files.table import Table
from stream_app.files.units import without_unit

NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")
_FRACTION = re.compile(r"[+-]?[\d.,]*[.,]\d*[1-9]\d*([eE][+-]?\d+)?")
_DATE = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}\b.*")
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d([.,:]\d+)?)?( ?[ap]m)?", re.IGNORECASE)
_SWITCH = re.compile("|".join(SWITCHES), re.IGNORECASE)
_NO_VALUE = re.compile(r"|-+|#.*|n/?a|nan|null|none|bad.*|no data|i/o timeout", re.IGNORECASE)


def cells_of(table: Table, column: int) -> list[str]:
    return [without_unit(row[column]) for row in table.sample if not _NO_VALUE.fullmatch(row[column])]


def holds_numbers(table: Table, column: int) -> bool:
    """An empty column counts: its sensor may start later."""
    return _mostly(NUMBER, table, column) or not cells_of(table, column)


def holds_whole_numbers(table: Table, column: int) -> bool:
    return all(cell.removesuffix(".0").isdecimal() for cell in cells_of(table, column))


def holds_fractions(table: Table, column: int) -> bool:
    return _mostly(_FRACTION, table, column)


def holds_switches(table: Table, column: int) -> bool:
    return _mostly(_SWITCH, table, column) and not any(map(NUMBER.fullmatch, cells_of(table, column)))


def holds_dates(table: Table, column: int) -> bool:
    return _mostly(_DATE, table, column)


def holds_clock_times(table: Table, column: int) -> bool:
    return _mostly(_CLOCK, table, column)


def holds_labels(table: Table, column: int) -> bool:
    return not any(holds(table, column) for holds in (holds_numbers, holds_switches, holds_dates, holds_clock_times))


def _mostly(pattern: re.Pattern[str], table: Table, column: int) -> bool:
    cells = cells_of(table, column)
    return 2 * sum(bool(pattern.fullmatch(cell)) for cell in cells) >= max(len(cells), 1)
