"""Transactions from the cells of a table: an item a row, a basket a row, or a column of yes and no for each item."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from stream_app.compiled import Array
from stream_app.errors import InputError, shorten
from stream_app.files.coded import JOINER, Coded, joined
from stream_app.files.columns import column_key
from stream_app.files.report import ReadReport
from stream_app.files.table import Table
from stream_app.files.transaction_columns import NO, YES, Columns
from stream_app.files.verdicts import EMPTY, HEADER, Verdicts, account
from stream_app.itemsets.transactions import Transactions
from stream_app.progress import Progress
from stream_app.records.names import encode, tidy
from stream_app.rules.rows import Rows, gather

_LETTERS = set("tfynx")  # alone, these may well be items
_LIST_SEPARATORS = ",;|"


def read_cells(table: Table, columns: Columns, progress: Progress) -> tuple[Transactions, ReadReport]:
    """Rows that name the same transaction are one, wherever they stand."""
    groups = [[column] for column in columns.items] if columns.are_slots else [columns.items]
    cells = _read(table, [*groups, columns.transaction] if columns.transaction else groups, progress)
    rows = len(cells[0].codes)
    verdicts, numbers = Verdicts(rows), np.arange(rows)
    is_blank = np.logical_and.reduce([~column.rows_where(bool) for column in cells])
    verdicts.mark(is_blank, EMPTY)
    verdicts.mark(_are_headers(table, [*groups, columns.transaction], cells), HEADER)
    if columns.transaction:
        key = cells.pop()
        verdicts.mark(~key.rows_where(bool), "no transaction")
        numbers = encode(key.values)[0][key.codes]
    report = account(table, verdicts, "usable")
    used = verdicts.codes == 0
    distinct, numbers = np.unique(numbers[used], return_inverse=True)
    holders, items, texts = [], [], list[str]()
    for column in cells:
        lists = _split(table, columns, column.values)
        sizes = np.array([len(names) for names in lists], np.int64)
        by_value = Rows.of_lengths(sizes, np.arange(sizes.sum()) + len(texts))
        items.append(gather(by_value, column.codes[used]).values)
        holders.append(np.repeat(numbers, sizes[column.codes[used]]))
        texts += [name for names in lists for name in names]
    codes, names = encode(texts)
    report.layouts.append(
        f"transaction: {_headings(table, columns.transaction) or 'each row'}, item: {_headings(table, columns.items)}"
    )
    return Transactions.of_pairs(np.concatenate(holders), codes[np.concatenate(items)], names, len(distinct)), report


def is_one_hot(table: Table, columns: Columns) -> bool:
    """A first line of small numbers over lines of only 0 and 1 may be baskets too, but then the lines are ragged."""
    flags = _flag_columns(table, columns)
    rows = [cells for cells in table.sample if cells != table.columns]
    values = {cells[column].casefold() for cells in rows for column in flags}
    names = {table.columns[column].casefold() for column in flags}
    is_ragged = "" in values and all(name.isdigit() for name in names)
    are_flags = values <= YES | NO and not values <= _LETTERS | {""}
    return len(flags) > 1 and are_flags and not is_ragged and not names <= YES | NO


def read_one_hot(table: Table, columns: Columns, progress: Progress) -> tuple[Transactions, ReadReport]:
    flags = _flag_columns(table, columns)
    cells = _read(table, [[column] for column in flags], progress)
    verdicts = Verdicts(len(cells[0].codes) if cells else 0)
    verdicts.mark(_are_headers(table, [[column] for column in flags], cells), HEADER)
    verdicts.mark(np.logical_and.reduce([~column.rows_where(bool) for column in cells]), EMPTY)
    for column in cells:
        verdicts.mark_values(column, lambda value: None if value.casefold() in YES | NO else "neither 0 nor 1")
    report, used = account(table, verdicts, "transactions"), verdicts.codes == 0
    report.layouts.append("one-hot: a column for each item")
    holders = [np.flatnonzero(column.rows_where(lambda value: value.casefold() in YES)[used]) for column in cells]
    codes, names = encode([tidy(table.columns[column]) for column in flags])
    items = np.repeat(codes, [len(rows) for rows in holders])
    return Transactions.of_pairs(np.concatenate([np.zeros(0, int), *holders]), items, names, report.used), report


def _flag_columns(table: Table, columns: Columns) -> list[int]:
    """Not the index that pandas saves, which has no name."""
    is_key = [column_key(name) in ("", "id") for name in table.columns]
    return [column for column in range(len(table.columns)) if column not in columns.transaction and not is_key[column]]


def _read(table: Table, groups: Sequence[list[int]], progress: Progress) -> list[Coded]:
    wanted = sorted({column for group in groups for column in group})
    coded: list[list[pa.DictionaryArray]] = [[] for _ in groups]
    for arrays, done in table.blocks(wanted):
        block = dict(zip(wanted, arrays, strict=True))
        for blocks, group in zip(coded, groups, strict=True):
            blocks.append(joined([block[column] for column in group], JOINER).dictionary_encode())
        progress("Reading", done)
    if not all(coded):
        raise InputError(f"{table.name} holds no transactions.")
    return [Coded.of(blocks) for blocks in coded]


def _are_headers(table: Table, groups: Sequence[list[int]], cells: list[Coded]) -> Array:
    """Where files were joined end to end. A frame's columns may be numbers, as its values are."""
    headings = [" ".join(table.columns[column] for column in group) for group in groups]
    matches = [
        column.rows_where(heading.__eq__) & (not heading.isdigit())
        for heading, column in zip(headings, cells, strict=False)
    ]
    return np.asarray(np.logical_and.reduce(matches))


def _split(table: Table, columns: Columns, values: list[str]) -> list[list[str]]:
    separator = columns.separator
    if columns.are_lists and not separator:
        separator = next((mark for mark in _LIST_SEPARATORS if any(mark in value for value in values)), None)
        if not separator and (spaced := next((value for value in values if " " in value), None)):
            raise InputError(
                f"{table.name}: is {shorten(spaced)} one item or several? Give --separator ',' or --separator ' '."
            )
    if not separator:
        return [[value] if value else [] for value in values]
    return [list(filter(None, map(tidy, value.split(separator)))) for value in values]


def _headings(table: Table, columns: list[int]) -> str:
    return " + ".join(table.columns[column] for column in columns[:3]) + " ..." * (len(columns) > 3)
