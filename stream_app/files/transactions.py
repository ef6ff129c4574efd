"""Transactions from a file or a frame, in whichever layout it has."""

import re
from collections.abc import Callable, Sequence

from stream_app.errors import InputError
from stream_app.files.columns import count_roles
from stream_app.files.delimited import DelimitedFile
from stream_app.files.log import read_tables
from stream_app.files.options import ReadOptions
from stream_app.files.report import ReadReport
from stream_app.files.table import Table
from stream_app.files.transaction_columns import Columns, count_transaction_roles, find_columns, has_own_names
from stream_app.files.transaction_lines import lines_of
from stream_app.files.transaction_tables import is_one_hot, read_cells, read_one_hot
from stream_app.itemsets.loading import load
from stream_app.itemsets.settings import ItemsetSettings, LayoutSettings
from stream_app.itemsets.transactions import Transactions
from stream_app.progress import Progress, unwatched
from stream_app.records.durations import parse_duration

_LOG_ROLES = 2  # a time and an alarm


def header_finder(given: LayoutSettings, options: ReadOptions) -> Callable[[list[str]], int]:
    """For opening a table that `read_transactions` will read."""
    return lambda cells: count_transaction_roles(cells, given) + _log_roles(cells, options)


def read_transactions(
    tables: Sequence[Table],
    given: LayoutSettings,
    options: ReadOptions,
    settings: ItemsetSettings,
    progress: Progress = unwatched,
) -> tuple[Transactions, ReadReport]:
    """Items that `settings` leave out may be missing."""
    table = tables[0]
    columns = find_columns(table, given)
    layout = _evident_layout(table, columns, given, options) if given.layout == "auto" else given.layout
    if layout == "log":
        window = parse_duration(given.window, "window")
        log, report = read_tables(tables, options, progress)
        report.layouts.append(f"a transaction: what a source raised in {given.window}")
        return Transactions.of_log(log, window), report
    if len(tables) > 1:
        raise InputError(f"There are {len(tables):,} tables, such as {table.name}. Name one file, or one --sheet.")
    if layout == "one-hot":
        transactions, report = read_one_hot(table, columns, progress)
    elif isinstance(table, DelimitedFile) and layout in ("fimi", "baskets") and not given.item:
        lines = lines_of(table, given, columns)
        transactions = load(lines.blocks, settings, progress)
        report = ReadReport(transactions.total, transactions.total, "transactions", layouts=[lines.describe()])
    else:
        transactions, report = read_cells(table, columns.completed(table, layout), progress)
    if not transactions.total:
        raise InputError(f"{table.name} holds no transactions.")
    return transactions, report


def _evident_layout(table: Table, columns: Columns, given: LayoutSettings, options: ReadOptions) -> str:
    if not given.item and is_one_hot(table, columns):
        return "one-hot"
    if columns.items and (columns.transaction or given.item or not _log_roles(table.columns, options)):
        return "baskets" if columns.are_slots else "long"
    if not given.transaction and _log_roles(table.columns, options):
        return "log"
    if len(table.columns) == 1 and count_transaction_roles(table.columns[0].split(), given) > 1:
        raise InputError(f"{table.name} has spaces between its columns. Save it as CSV, or give --layout fimi.")
    if columns.transaction or (not given.separator and _could_be_long(table)):
        raise InputError(
            f"{table.name} could have a transaction or an item on each line. If a transaction, give --layout baskets "
            "or one-hot. If an item, it needs a header line, with columns that --transaction and --item name."
        )
    return "baskets"


def _log_roles(cells: list[str], options: ReadOptions) -> int:
    """One name, such as `failure`, may well be an item."""
    roles = count_roles(cells, options)
    return roles if roles >= _LOG_ROLES else 0


def _could_be_long(table: Table) -> bool:
    """Taking each row of a long table for a basket would give wrong sets and no sign of it."""
    pairs = [cells for cells in table.sample if sum(map(bool, cells)) > 1]
    if len(pairs) < max(3, 0.9 * len(table.sample)):
        return False
    has_header = has_own_names(table) and not all(name.isdigit() for name in table.columns)
    firsts = [cells[0] for cells in pairs]
    is_keyed = all(re.search(r"\d", cell) for cell in firsts) and len(set(firsts)) < len(firsts)
    return has_header or (is_keyed and len(table.columns) == 2)
