"""From samples to validated rules, as arrays. docs/methods.md gives the definitions."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from stream_app.compiled import Array
from stream_app.rules.evidence import Bar
from stream_app.rules.folds import Folds
from stream_app.rules.pairs import Pairs
from stream_app.rules.rows import distinct, renumber
from stream_app.rules.samples import Samples
from stream_app.rules.search import Candidates, Scope, search
from stream_app.rules.settings import MiningSettings
from stream_app.rules.validation import shorter_forms, validate
from stream_app.threads import MAX_THREADS


@dataclass(frozen=True)
class Mined:
    rules: Array  # a target, then ascending items, padded with -1. All that the whole of the samples yields
    records: Array
    folds: Folds
    candidates: Candidates


def mine(
    samples: Samples, scope: Scope, bar: Bar, settings: MiningSettings, progress: Callable[[float], None]
) -> Mined:
    folds = Folds.cut(samples, settings.folds)
    samples = _with_usable_items(samples.settled(), scope)
    candidates = search(Pairs.merged(samples), folds.base_rates[:, -1], scope, bar, settings, progress)
    fold = folds.of(samples.window)
    blocks = np.where(fold == folds.of(samples.window + samples.horizon.last), fold, folds.count)
    forms, memory = (
        shorter_forms(candidates.rules, scope.weaker),
        int(settings.memory_budget * 1e6) // (4 * MAX_THREADS),
    )
    records = validate(
        forms, Pairs(samples, samples.before, samples.after, blocks), folds.base_rates, candidates.bar, memory
    )
    return Mined(forms.rules[records["mined"]], records[records["mined"]], folds, candidates)


def _with_usable_items(samples: Samples, scope: Scope) -> Samples:
    usable = np.flatnonzero(scope.longest).astype(np.int32)
    if len(usable) == samples.item_count:
        return samples
    rows = renumber(samples.itemsets, usable, samples.item_count)
    twins, itemsets = distinct(rows._replace(values=usable[rows.values]))
    return replace(samples, before=twins[samples.before], itemsets=itemsets)
