"""Frequent, closed and maximal itemsets.

>>> import stream_app
>>> floods = [["TRIP", "LOW_FLOW"], ["TRIP", "LOW_FLOW", "HOT"], ["HOT"], ["HOT"]]
>>> stream_app.find_itemsets(floods, kind="closed", min_count=2)
              items  size  count  support
0            (HOT,)     1      3     0.75
1  (LOW_FLOW, TRIP)     2      2     0.50
"""

import os
from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace
from typing import Any, Literal, TypeAlias, overload

import numpy as np
import pandas as pd

from stream_app.api.inputs import FilePath, as_duration, read_options, tables_of, warn_of_bad_rows
from stream_app.errors import InputError
from stream_app.files.options import ReadOptions
from stream_app.files.transactions import header_finder, read_transactions
from stream_app.itemsets.finding import NamedItemsets, find
from stream_app.itemsets.settings import ItemsetSettings, LayoutSettings
from stream_app.itemsets.transactions import Transactions
from stream_app.options import updated
from stream_app.rules.rows import renumber

Baskets: TypeAlias = pd.DataFrame | FilePath | Iterable[Collection[Hashable]]


@overload
def find_itemsets(data: Baskets, *, output: Literal["frame", "mlxtend"] = ..., **options: Any) -> pd.DataFrame: ...
@overload
def find_itemsets(data: Baskets, *, output: Literal["arrays"], **options: Any) -> NamedItemsets: ...
def find_itemsets(data: Baskets, *, output: str = "frame", **options: Any) -> pd.DataFrame | NamedItemsets:
    """The itemsets of `forewarn itemsets`, the most frequent first. `options` are that command's too.

    `data` is a file, a frame in any of a file's layouts, or a collection of items for each transaction.
    `output` is "frame" (items as a tuple, size, count, support), "mlxtend" (support, itemsets as a frozenset), or
    "arrays", which makes no Python object for a set.
    """
    if output not in ("frame", "mlxtend", "arrays"):
        raise InputError(f"output is frame, mlxtend or arrays, not {output!r}.")
    if options.get("window") is not None:
        options["window"] = as_duration(options["window"])
    settings, layout = updated(ItemsetSettings(), options), updated(LayoutSettings(), options)
    reading = read_options(options, ItemsetSettings, LayoutSettings)
    found = find(_transactions(data, layout, reading, settings), settings)
    if output == "arrays":
        return found
    support, sets = found.counts / max(found.transactions, 1), found.tuples()
    if output == "mlxtend":
        return pd.DataFrame({"support": support, "itemsets": np.fromiter(map(frozenset, sets), object, len(sets))})
    columns = {"items": sets, "size": np.diff(found.starts), "count": found.counts, "support": support}
    return pd.DataFrame(columns, copy=False)


def _transactions(
    data: Baskets, layout: LayoutSettings, reading: ReadOptions, settings: ItemsetSettings
) -> Transactions:
    if isinstance(data, np.ndarray) and data.ndim == 2 and (flagged := _of_flags(pd.DataFrame(data))):
        return flagged
    if not isinstance(data, pd.DataFrame | str | os.PathLike):
        return _of_collections(data)
    if isinstance(data, pd.DataFrame):
        if _holds_collections(data):
            raise InputError("A column of this frame holds collections. Give that column alone.")
        may_be_flags = layout.layout in ("auto", "one-hot") and not layout.transaction + layout.item
        if may_be_flags and (flagged := _of_flags(data)):
            return flagged
    with tables_of(data, reading, header_finder(layout, reading)) as tables:
        transactions, report = read_transactions(tables, layout, reading, settings)
    warn_of_bad_rows(report)
    return transactions


def _of_collections(data: Iterable[Collection[Hashable]]) -> Transactions:
    """None and NaN, with which tables pad short rows, are no items."""
    try:
        transactions = Transactions.of_lists(data if isinstance(data, list) else list(data))
    except TypeError as error:
        raise InputError(f"Give a file, a frame, or a list of items for each transaction ({error}).") from None
    if isinstance(transactions.names, range):
        return transactions
    names = np.fromiter(transactions.names, object, len(transactions.names))
    kept = np.flatnonzero(pd.notna(names))
    if len(kept) == len(names):
        return transactions
    return replace(transactions, rows=renumber(transactions.rows, kept, len(names)), names=names[kept].tolist())


def _holds_collections(frame: pd.DataFrame) -> bool:
    return any(map(pd.api.types.is_list_like, frame.head(1).select_dtypes(exclude=["bool", "number"]).to_numpy().flat))


def _of_flags(frame: pd.DataFrame) -> Transactions | None:
    """A frame of booleans, or of 0 and 1, dense or sparse, with its columns' labels as they are. None for others."""
    holders = []
    for _, column in frame.items():
        if not pd.api.types.is_numeric_dtype(column):
            return None
        values = column.to_numpy(float, na_value=0) if column.dtype != bool else column.to_numpy()
        holders.append(np.flatnonzero(values))
        if not (values[holders[-1]] == 1).all():
            return None
    codes, labels = frame.columns.factorize(use_na_sentinel=False)
    items = np.repeat(codes, [len(rows) for rows in holders])
    return Transactions.of_pairs(np.concatenate([np.zeros(0, int), *holders]), items, labels.tolist(), len(frame))
