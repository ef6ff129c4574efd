"""Cost tables: a row for each action, a column for each, or `replace=1,failure=10`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
import numpy as np

from stream_app.errors import InputError, shorten
from stream_app.files.columns import column_key, matching_columns
from stream_app.files.table import Table
from stream_app.files.whole_table import WholeTable
from stream_app.policy.settings import Costs

_SPELLINGS = {
    "run_on": ("runon", "run", "running"),
    "inspect": ("inspect", "inspected", "inspection"),
    "replace": ("replace", "replaced", "replacement"),
    "failure": ("failure", "failed", "fail"),
}
_FIELDS = {spelling: field for field, spellings in _SPELLINGS.items() for spelling in spellings}
_COST = "(cost|price|amount|value).*"
_EXPECTED = "Give a cost for replace and for failure, and if need be for inspect and run on."


def count_cost_roles(cells: list[str]) -> int:
    keys = list(map(column_key, cells))
    return 2 * any(key.startswith(("cost", "price")) for key in keys) + sum(key in _FIELDS for key in keys)


def is_spelt_out(costs: str) -> bool:
    return "=" in costs and not Path(costs).exists()


def parse_costs(text: str) -> Costs:
    return costs_of([(name, cost.strip()) for name, _, cost in (part.partition("=") for part in text.split(","))])


def read_costs(tables: Sequence[Table]) -> Costs:
    table = tables[0]
    whole = WholeTable(table, range(len(table.columns)))
    if len(across := [c for c, name in enumerate(table.columns) if column_key(name) in _FIELDS]) > 1:
        numbers = np.array([whole.numbers(column) for column in across])
        rows = numbers[:, ~np.isnan(numbers).all(axis=0)].T.tolist()
        return costs_of([(table.columns[c], cost) for row in rows for c, cost in zip(across, row, strict=True)])
    prices = matching_columns(table, _COST, [])
    texts = [whole.text(column) for column in range(len(table.columns))]
    names = next((text for text in texts if any(column_key(value) in _FIELDS for value in text.values)), None)
    if len(prices) != 1 or names is None:
        raise InputError(f"{table.name} needs a header, a column of actions and one named cost. {_EXPECTED}")
    rows = zip(names.codes, whole.numbers(prices[0]).tolist(), strict=True)
    return costs_of([(names.values[code], cost) for code, cost in rows if names.values[code]])


def costs_of(given: Mapping[str, object] | Sequence[tuple[str, object]]) -> Costs:
    values: dict[str, object] = {}
    for name, cost in given.items() if isinstance(given, Mapping) else given:
        if not (field := _FIELDS.get(column_key(name))):
            raise InputError(f"The costs name {shorten(name)}, which is no action. {_EXPECTED}")
        if field in values:
            raise InputError(f"The costs name {shorten(name)} twice. Give one cost for each action.")
        values[field] = cost.item() if isinstance(cost, np.generic) else cost
    try:
        costs = msgspec.convert(values, Costs, strict=False)
    except msgspec.ValidationError:
        raise InputError(f"The costs are incomplete, or not all numbers of 0 or more. {_EXPECTED}") from None
    if not 0 < costs.replace < costs.failure:
        raise InputError(
            "A replacement must cost more than nothing and less than a failure, or there is nothing to weigh. The "
            "cost of a failure includes the replacement that follows it."
        )
    return costs
