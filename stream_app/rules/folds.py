"""Contiguous folds of a log's windows."""

from dataclasses import dataclass

import numpy as np

from stream_app.compiled import Array
from stream_app.rules.observations import Observations
from stream_app.rules.rows import tally


@dataclass(frozen=True)
class Folds:
    """Runs of whole windows that hold about equally many observations."""

    edges: Array  # fold `f` is the windows from edges[f] up to, but not, edges[f + 1]
    base_rates: Array  # by item and view: the share of all sources' windows, empty ones too, that hold it

    # A view is the data that rules are mined from: view `f` leaves out fold `f`, the last view nothing.

    @property
    def count(self) -> int:
        return len(self.edges) - 1

    def of(self, windows: Array) -> Array:
        """The fold of each window: -1 before the log, `count` after it."""
        return np.searchsorted(self.edges, windows, side="right") - 1

    @classmethod
    def cut(cls, observations: Observations, count: int) -> "Folds":
        windows = observations.window
        inner = np.quantile(windows, np.arange(1, count) / count, method="higher")
        edges = np.concatenate([[windows.min()], inner, [windows.max() + 1]]).astype(np.int64)
        fold = np.searchsorted(inner, windows, side="right")
        held_out = np.column_stack([count_items(observations, fold == index) for index in range(count + 1)])
        spans = edges[-1] - edges[0] - np.append(np.diff(edges), 0)
        cells = np.maximum(spans * float(observations.source_count), 1)
        return cls(edges, (observations.counts[:, None] - held_out) / cells)


def count_items(observations: Observations, chosen: Array) -> Array:
    """For each item, how many of the chosen observations hold it."""
    weights = np.bincount(observations.itemset[chosen], minlength=observations.nothing + 1)
    return tally(observations.itemsets, weights, len(observations.names))
