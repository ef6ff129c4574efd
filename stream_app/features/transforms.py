"""Fitted transforms as they are stored: plain arrays, applied with numpy alone."""

from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.features.columns import MISSING, Column, Level, standardised
from stream_app.features.discretisers import bins_of

_FARTHEST = 6.0  # standard deviations: one wild value must not make a component of its own


class Input(msgspec.Struct, frozen=True):
    """A column's number, or whether it has one level; centred and scaled."""

    column: str
    level: Level | None
    centre: float
    spread: float

    def __str__(self) -> str:
        return self.column if self.level is None else f"({self.column} is {spell(self.level)})"


def encode(inputs: Sequence[Input], columns: Mapping[str, Column]) -> Array:
    """A row for each row of the columns, with a number for each input."""

    def one(part: Input) -> Array:
        column = columns[part.column]
        values = column.numbers if part.level is None else column.positions_in([part.level]) == 0
        return standardised(values, part.centre, part.spread).clip(-_FARTHEST, _FARTHEST)

    return np.array([one(part) for part in inputs]).T


class Layer(msgspec.Struct, frozen=True, eq=False):
    weights: np.ndarray  # inputs by outputs
    biases: np.ndarray
    squashes: bool = False  # by tanh


class Compression(msgspec.Struct, frozen=True, eq=False):
    """Many columns into few."""

    inputs: list[Input]
    layers: list[Layer]

    def __post_init__(self) -> None:
        width = len(self.inputs)
        for layer in self.layers:
            if layer.biases.ndim != 1 or layer.weights.shape != (width, len(layer.biases)) or not layer.weights.size:
                raise ValueError("a compression's layers do not fit together")
            width = len(layer.biases)

    @classmethod
    def linear(cls, inputs: list[Input], weights: Array) -> "Compression":
        return cls(inputs, [Layer(weights, np.zeros(weights.shape[1]))])

    def apply(self, columns: Mapping[str, Column]) -> Array:
        table = encode(self.inputs, columns)
        for layer in self.layers:
            table = table @ layer.weights + layer.biases
            table = np.tanh(table) if layer.squashes else table
        return table

    def component(self, number: int) -> "Compression":
        """With just one of its outputs."""
        *first, last = self.layers
        return Compression(
            self.inputs, [*first, Layer(last.weights[:, [number]], last.biases[[number]], last.squashes)]
        )

    def main_terms(self, count: int = 4) -> str:
        """The inputs that weigh most in the first output, by its slope where tanh is straight."""
        slopes = np.ones(1)
        for layer in reversed(self.component(0).layers):
            slopes = layer.weights @ slopes
        terms = [f"{slopes[part]:+.2f} {self.inputs[part]}" for part in np.argsort(-np.abs(slopes))[:count]]
        return " ".join(terms) + " ..." * (len(slopes) > count)


class Feature(msgspec.Struct, frozen=True, eq=False):
    """A column or a compressed component, made discrete: cut at `edges`, or taken as it is with its `levels`."""

    name: str
    levels: list[Level] = []
    edges: np.ndarray | None = None
    method: str | None = None  # that found the edges
    compression: Compression | None = None

    def __post_init__(self) -> None:
        if self.edges is not None and (self.edges.ndim != 1 or not len(self.edges)):
            raise ValueError("a feature has no edges")

    @classmethod
    def as_it_is(cls, column: Column) -> "Feature":
        return cls(column.name, column.levels)

    @property
    def code_count(self) -> int:
        """With one for a missing number or an unknown level."""
        return len(self.levels) + 1 if self.edges is None else len(self.edges) + 2

    @property
    def column_names(self) -> set[str]:
        return {part.column for part in self.compression.inputs} if self.compression else {self.name}

    @property
    def text_column_names(self) -> set[str]:
        inputs = self.compression.inputs if self.compression else []
        levels = [(part.column, part.level) for part in inputs] + [(self.name, level) for level in self.levels]
        return {name for name, level in levels if isinstance(level, str) and level != MISSING}

    def codes(self, columns: Mapping[str, Column]) -> Array:
        if self.compression:
            return self.codes_of(Column(self.name, self.compression.apply(columns)[:, 0]))
        return self.codes_of(columns[self.name])

    def codes_of(self, column: Column) -> Array:
        return column.positions_in(self.levels) if self.edges is None else bins_of(column.numbers, self.edges)

    def describe(self, first: int, last: int) -> str:
        """A level, or a run of bins, in words; nothing for all bins."""
        if self.edges is None:
            return f"{self.name} is {spell(self.levels[first])}"
        if first > len(self.edges):
            return f"{self.name} is missing"
        above = [f"above {spell(self.edges[first - 1])}"] if first else []
        up_to = [f"up to {spell(self.edges[last])}"] if last < len(self.edges) else []
        return " ".join([self.name, *above, *up_to]) if above or up_to else ""


def spell(level: Level) -> str:
    if isinstance(level, str):
        return "missing" if level == MISSING else level
    return f"{level:.15g}"
