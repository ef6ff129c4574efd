"""Forward selection of discrete features, each continuous one with its best bins."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, TypeAlias

import msgspec
import numpy as np

from stream_app.features.columns import Column
from stream_app.features.discretisers import METHODS, Method, cut_points_for_each
from stream_app.features.partition import Partition
from stream_app.features.transforms import Compression, Feature

MAX_BINS = 20
_SCREENING_BINS = (2, 3, 8)
_SHORTLIST = 3
_MAX_PAIRS = 1000


Gain: TypeAlias = Callable[[Partition], float]
Objective: TypeAlias = Callable[[Partition, int], Gain]
"""Given the states so far and the number of rivals for the next place: what finer states would gain."""


@dataclass(frozen=True, eq=False)
class Candidate:
    column: Column
    compression: Compression | None = None  # that made the column
    twins: list["Candidate"] = field(default_factory=list)  # highly correlated: tried only if this one does well

    @cached_property
    def rough_forms(self) -> list[Feature]:
        return self._forms(["frequency"], _SCREENING_BINS) or self._forms(["width"], [2])

    @cached_property
    def all_forms(self) -> list[Feature]:
        return self._forms(METHODS, range(2, MAX_BINS + 1))

    def _forms(self, methods: Iterable[Method], bin_counts: Sequence[int]) -> list[Feature]:
        if self.column.is_categorical and not self.compression:
            return [Feature.as_it_is(self.column)]
        forms: dict[bytes, Feature] = {}
        for method in methods:
            for edges in filter(len, cut_points_for_each(self.column.values, bin_counts, method)):
                forms.setdefault(edges.tobytes(), Feature(self.column.name, [], edges, method, self.compression))
        return sorted(forms.values(), key=lambda form: form.code_count)


class _Trial(NamedTuple):
    gain: float
    candidate: Candidate
    feature: Feature


class Selection(NamedTuple):
    features: list[Feature]
    states: Partition


def select_forward(
    candidates: Sequence[Candidate], objective: Objective, rows: int, most: int, progress: Callable[[float], None]
) -> Selection:
    """Add the feature that gains most, until there are `most` or none gains anything. Drop those made needless."""
    chosen: list[_Trial] = []
    left = [candidate for candidate in candidates if candidate.rough_forms]
    while left and len(chosen) < most:
        progress(len(chosen) / most)
        states = _states_of(chosen, rows)
        added = _best_single(left, states, objective)
        if not added and len(chosen) + 2 <= most:
            added = _best_pair(left, states, objective)
        if not added:
            break
        chosen += added
        left = [other for other in left if not any(trial.candidate in (other, *other.twins) for trial in added)]
    for trial in chosen[:-1]:
        others = [other for other in chosen if other is not trial]
        if objective(_states_of(others, rows), len(candidates))(_states_of(chosen, rows)) <= 0:
            chosen = others
    progress(1.0)
    return Selection([trial.feature for trial in chosen], _states_of(chosen, rows))


def _states_of(trials: list[_Trial], rows: int) -> Partition:
    return Partition.of(rows, [(form.codes_of(candidate.column), form.code_count) for _, candidate, form in trials])


def _best_single(candidates: list[Candidate], states: Partition, objective: Objective) -> list[_Trial]:
    """Every candidate is tried with a few rough cuts, and the best of them with every method and number of bins."""
    gain = objective(states, len(candidates))
    screened = [_best_form(candidate, candidate.rough_forms, states, gain) for candidate in candidates]
    leaders = [trial.candidate for trial in sorted(screened, key=lambda trial: -trial.gain)[:_SHORTLIST]]
    finalists = [candidate for leader in leaders for candidate in (leader, *leader.twins[:_SHORTLIST])]
    trials = (_best_form(finalist, finalist.all_forms, states, gain) for finalist in finalists if finalist.all_forms)
    best = _without_idle_edges(max(trials, key=lambda trial: trial.gain), states, gain)
    return [best] if best.gain > 0 else []


def _without_idle_edges(trial: _Trial, states: Partition, gain: Gain) -> _Trial:
    """Many bins may have won for the sake of one well-placed edge."""
    while (edges := trial.feature.edges) is not None and len(edges) > 1:
        forms = [msgspec.structs.replace(trial.feature, edges=np.delete(edges, edge)) for edge in range(len(edges))]
        if (simpler := _best_form(trial.candidate, forms, states, gain)).gain < trial.gain:
            break
        trial = simpler
    return trial


def _best_pair(candidates: list[Candidate], states: Partition, objective: Objective) -> list[_Trial]:
    """Two columns may tell together what neither tells alone."""
    pairs = list(combinations([candidate for candidate in candidates if not candidate.compression], 2))
    if not 0 < len(pairs) <= _MAX_PAIRS:
        return []
    gain = objective(states, len(pairs))

    def trials(first: Candidate, second: Candidate) -> list[_Trial]:
        last = _best_form(second, second.rough_forms[:1], _split(states, first, first.rough_forms[0]), gain)
        return [_Trial(last.gain, first, first.rough_forms[0]), last]

    best = max((trials(*pair) for pair in pairs), key=lambda pair: pair[0].gain)
    return best if best[0].gain > 0 else []


def _best_form(candidate: Candidate, forms: list[Feature], states: Partition, gain: Gain) -> _Trial:
    """Of equals, the one with fewest bins."""
    trials = (_Trial(gain(_split(states, candidate, form)), candidate, form) for form in forms)
    return max(trials, key=lambda trial: trial.gain)


def _split(states: Partition, candidate: Candidate, feature: Feature) -> Partition:
    return states.split(feature.codes_of(candidate.column), feature.code_count)
