"""Contiguous folds of a log's windows."""

from dataclasses import dataclass

import numpy as np

from stream_app.compiled import Array
from stream_app.rules.samples import Samples


@dataclass(frozen=True)
class Folds:
    """Runs of whole windows that hold about equally many observations.

    A view is the data that rules are mined from: view `f` leaves out fold `f`, the last view nothing.
    """

    edges: Array  # fold `f` is the windows from edges[f] up to, but not, edges[f + 1]
    base_rates: Array  # by alarm and view: its chance within the horizon, if any window were like any other

    @property
    def count(self) -> int:
        return len(self.edges) - 1

    def of(self, windows: Array) -> Array:
        """The fold of each window: -1 before the log, `count` after it."""
        return np.searchsorted(self.edges, windows, side="right") - 1

    @classmethod
    def cut(cls, samples: Samples, count: int) -> "Folds":
        """Windows without alarms count in the base rates."""
        edges = fold_edges(samples.window, count, samples.end)
        bounds = np.searchsorted(samples.window, edges)
        held_out = np.column_stack([samples.raised(slice(*bounds[fold : fold + 2])) for fold in range(count)])
        outside = held_out.sum(axis=1, keepdims=True) - np.pad(held_out, ((0, 0), (0, 1)))
        spans = edges[-1] - edges[0] - np.append(np.diff(edges), 0)
        a_window = outside / np.maximum(spans * float(samples.source_count), 1)
        return cls(edges, 1 - (1 - a_window) ** samples.horizon.length if samples.horizon.length > 1 else a_window)


def fold_edges(windows: Array, count: int, end: int) -> Array:
    """`windows` ascend."""
    return np.append(windows[-(-(len(windows) - 1) * np.arange(count) // count)], end)
