"""Which columns of a table name transactions, and which hold items."""

import re
from dataclasses import dataclass, replace

from stream_app.errors import shorten
from stream_app.files.columns import column_key, matching_columns, missing_column, named_columns
from stream_app.files.table import Table
from stream_app.itemsets.settings import LayoutSettings

YES = {"1", "1.0", "true", "t", "yes", "y", "x"}
NO = {"0", "0.0", "false", "f", "no", "n", ""}
_NUMBERED = "(id|name|num|number|no|nr|code|key)?"
# An earlier pattern wins.
_TRANSACTION = (
    f"(transaction|trans|txn|basket){_NUMBERED}|tid",
    f"(order|invoice|receipt|bill|session|flood|incident){_NUMBERED}",
)
_ITEM = ("items?|(item|product)(name|description)", f"(item|product|article){_NUMBERED}|products|sku", "alarms?")
_LIST = "(item|product|alarm)s"
_SLOT = r"(item|product|alarm)\d+"


@dataclass(frozen=True)
class Columns:
    """Positions. Without `transaction`, each row is one."""

    transaction: list[int]
    items: list[int]
    are_slots: bool = False  # each of `items` holds an item of its own, as in item1, item2; else they name one
    are_lists: bool = False  # a cell may hold several items
    separator: str | None = None  # between those, if it is given

    def completed(self, table: Table, layout: str) -> "Columns":
        """With all that the layout needs."""
        if layout == "long":
            for role, is_there in (("item", self.items), ("transaction", self.transaction or self.are_lists)):
                if not is_there:
                    raise missing_column(table, f"has no evident {role} column. Name it with --{role}")
            return self
        others = [column for column in range(len(table.columns)) if column not in self.transaction]
        return replace(self, items=self.items or others, are_slots=True)


def count_transaction_roles(cells: list[str], given: LayoutSettings) -> int:
    """How much a line looks like the header."""
    if len(cells) > 1 and {cell.casefold() for cell in cells[1:]} <= (YES | NO) - {""}:
        return -1  # such a row has more cells than its header, if the index has no name
    keys = {column_key(cell) for cell in cells}
    patterns = "|".join(_TRANSACTION), "|".join((*_ITEM, _SLOT))
    evident = sum(any(re.fullmatch(pattern, key) for key in keys) for pattern in patterns)
    return evident + 2 * len(keys & {column_key(name) for name in given.transaction + given.item})


def find_columns(table: Table, given: LayoutSettings) -> Columns:
    for role in ("transaction", "item"):
        for name in getattr(given, role):
            if not named_columns(table, name):
                raise missing_column(table, f"has no column {shorten(name)}, which --{role} names")
    transaction, items = named_columns(table, given.transaction), named_columns(table, given.item)
    if not (transaction or items or given.layout == "long" or _starts_with_header(table, given)):
        return Columns([], [], are_lists=bool(given.separator), separator=given.separator)
    transaction = transaction or _evident(table, _TRANSACTION, items)
    items = items or _evident(table, _ITEM, transaction) or matching_columns(table, _SLOT, transaction)
    keys = [column_key(name) for name in table.columns]
    others = [column for column in range(len(keys)) if column not in transaction + items]
    if len(others) == 1 and given.transaction and not items:
        items = others
    elif len(others) == 1 and items and not transaction and keys[others[0]] in ("id", "no"):
        transaction = others
    are_slots = len(items) > 1 and (not transaction or all(re.fullmatch(_SLOT, keys[column]) for column in items))
    are_lists = bool(given.separator) or any(re.fullmatch(_LIST, keys[column]) for column in items)
    return Columns(transaction, items, are_slots, are_lists, given.separator)


def has_own_names(table: Table) -> bool:
    """Whether the first line is unlike the rest, as a header is. The whole line may come again."""
    names = set(filter(None, table.columns))
    return all(cells == table.columns or names.isdisjoint(cells) for cells in table.sample)


def _starts_with_header(table: Table, given: LayoutSettings) -> bool:
    """Items may be called `item1` or `order` too."""
    if count_transaction_roles(table.columns, given) > 1:
        return True
    if matching_columns(table, _SLOT, []):
        return not any(re.fullmatch(_SLOT, column_key(cell)) for cells in table.sample for cell in cells)
    return has_own_names(table)


def _evident(table: Table, patterns: tuple[str, ...], taken: list[int]) -> list[int]:
    return next((found[:1] for pattern in patterns if (found := matching_columns(table, pattern, taken))), [])
