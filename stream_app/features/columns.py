"""Columns of a table, their kinds, and those that say the same as another."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np

from stream_app.compiled import Array

Level: TypeAlias = float | str

MISSING = ""
MAX_CATEGORIES = 10
MAX_CORRELATION = 0.95


def level_key(level: Level) -> Level:
    """`Dry`, `dry` and `dry.` are one level."""
    return unicodedata.normalize("NFKC", level).casefold().removesuffix(".") if isinstance(level, str) else level


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: Array  # float64: numbers with NaN where missing, or positions in `labels`
    labels: list[str] = field(default_factory=list)  # empty for numbers

    @cached_property
    def _distinct(self) -> tuple[Array, Array]:
        return np.unique(self.values, return_inverse=True)

    @cached_property
    def levels(self) -> list[Level]:
        """The distinct values."""
        values = self._distinct[0].tolist()
        if self.labels:
            return [self.labels[int(value)] for value in values]
        return [value if value == value else MISSING for value in values]

    @property
    def level_count(self) -> int:
        return len(self._distinct[0])

    @property
    def is_categorical(self) -> bool:
        return bool(self.labels or np.count_nonzero(~np.isnan(self._distinct[0])) <= MAX_CATEGORIES)

    @property
    def numbers(self) -> Array:
        return np.full(len(self.values), np.nan) if self.labels else self.values

    def positions_in(self, levels: Sequence[Level]) -> Array:
        """Each row's place among `levels`; one past the last where it has none."""
        if levels is self.levels:
            return self._distinct[1]
        places = {level_key(level): place for place, level in enumerate(levels)}
        own = np.array([places.get(level_key(level), len(levels)) for level in self.levels], np.int64)
        return np.asarray(own[self._distinct[1]])

    def take(self, rows: Array) -> "Column":
        return Column(self.name, self.values[rows], self.labels)


def centre_and_spread(values: Array) -> tuple[float, float]:
    """The mean and standard deviation of what is not missing; never a spread of 0."""
    present = values[~np.isnan(values)]
    return (float(present.mean()), float(present.std()) or 1.0) if len(present) else (0.0, 1.0)


def standardised(values: Array, centre: float, spread: float) -> Array:
    """What is missing counts as the mean."""
    return np.asarray(np.nan_to_num((values - centre) / spread))


def group_correlated(columns: Sequence[Column]) -> list[list[Column]]:
    """Each group's first column stands for the rest, which are highly correlated with it. Constant columns go."""
    varying = [column for column in columns if column.level_count > 1]
    numeric = [column for column in varying if not column.labels]
    groups = {column: [column] for column in varying}
    if numeric:
        table = np.array([standardised(column.values, *centre_and_spread(column.values)) for column in numeric])
        alike = np.abs(table @ table.T) > MAX_CORRELATION * table.shape[1]
        for later, column in enumerate(numeric):
            leaders = (numeric[earlier] for earlier in np.flatnonzero(alike[later, :later]))
            if leader := next((leader for leader in leaders if leader in groups), None):
                groups[leader] += groups.pop(column)
    return list(groups.values())
