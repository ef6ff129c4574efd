"""The search for one horizon's candidate rules, at the lowest support that the budgets allow."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stream_app.compiled import Array, kernel
from stream_app.rules.evidence import Bar, clears, may_improve
from stream_app.rules.pairs import Pairs, Projection
from stream_app.rules.rows import Rows, renumber, tally, to_bitmaps
from stream_app.rules.settings import Budget, MiningSettings
from stream_app.rules.walk import LIVE, Singles, Stack, View, walk
from stream_app.threads import MAX_THREADS, in_parallel

# What validation holds for a candidate and for each of its shorter forms.
_BYTES_A_FORM = 256


@dataclass(frozen=True)
class Scope:
    """Which rules may be mined. A rule's items and target are all of one group."""

    weaker: Array  # by item: the one that it implies, or -1
    longest: Array  # by item: the longest antecedent that it may be in
    item_groups: Array
    alarm_groups: Array
    targets: Array  # a mask of the alarms to predict


@dataclass(frozen=True)
class Candidates:
    """Every rule that clears the bar, and some that validation will find a better shorter form of."""

    rules: Array  # a target, then ascending items, padded with -1
    bar: Bar
    raised_for: Budget | None
    work: int


class _OverBudget(Exception):
    def __init__(self, budget: Budget) -> None:
        self.budget = budget


def search(
    pairs: Pairs, base_rates: Array, scope: Scope, bar: Bar, settings: MiningSettings, progress: Callable[[float], None]
) -> Candidates:
    """Double the support until the search fits. Whether it fits does not depend on the order of its parts."""
    raised_for = None
    while True:
        attempt = _Attempt(pairs, base_rates, scope, bar, settings)
        try:
            return Candidates(attempt.run(progress), bar, raised_for, attempt.work)
        except _OverBudget as excess:
            raised_for = excess.budget
            bar = bar._replace(support=2 * bar.support)


@dataclass(frozen=True)
class _Root:
    """An item as a whole antecedent."""

    fired: int
    targets: Array  # the frequent ones
    precision: Array
    is_rule: Array
    is_live: Array


@dataclass(frozen=True)
class _Walked:
    rules: Array
    work: int
    out_of_room: bool


class _Attempt:
    """A search at one support. Half of the memory budget is for candidates, half for the threads."""

    def __init__(self, pairs: Pairs, base_rates: Array, scope: Scope, bar: Bar, settings: MiningSettings) -> None:
        self.pairs, self.base_rates, self.scope, self.bar = pairs, base_rates, scope, bar
        self.depth = settings.max_antecedent
        self.max_work = int(settings.work_budget * 1e9)
        self.max_memory = int(settings.memory_budget * 1e6 / 2)
        self.thread_memory = self.max_memory // MAX_THREADS
        self.work = self.memory = 0

    def run(self, progress: Callable[[float], None]) -> Array:
        roots = [
            _Root(0, np.empty(0, np.int32), np.empty(0), np.empty(0, bool), np.empty(0, bool))
        ] * self.pairs.item_count
        occurring = self.pairs.occurring_items()
        for item, root in zip(occurring, map(self._count_root, occurring), strict=True):
            self._spend(0, 12 * len(root.targets) + _BYTES_A_FORM * int(root.is_rule.sum()))
            roots[item] = root
        for item in range(len(roots)):
            self._compare_with_weaker(item, roots)
        found = [self._one_item_rules(item, root) for item, root in enumerate(roots)]
        singles = Singles(
            Rows.of_lengths(
                np.array([len(root.targets) for root in roots]), np.concatenate([root.targets for root in roots])
            ),
            np.concatenate([root.precision for root in roots]),
        )
        live = [item for item, root in enumerate(roots) if self.depth > 1 and root.is_live.any()]
        for done, walks in enumerate(in_parallel(lambda item: self._walk_root(item, roots[item], singles), live)):
            for walked in walks:
                forms = (1 << (walked.rules[:, 1:] >= 0).sum(axis=1)) - 1
                self._spend(
                    walked.work, self.max_memory + 1 if walked.out_of_room else _BYTES_A_FORM * int(forms.sum())
                )
                found.append(walked.rules)
            progress((done + 1) / len(live))
        return np.concatenate(found)

    def _spend(self, work: int, memory: int) -> None:
        self.work += work
        self.memory += memory
        if self.work > self.max_work:
            raise _OverBudget("work")
        if self.memory > self.max_memory:
            raise _OverBudget("memory")

    def _count_root(self, item: int) -> _Root:
        fired, hits = self.pairs.followers(item)
        targets = np.flatnonzero((hits >= self.bar.support) & (self.scope.alarm_groups == self.scope.item_groups[item]))
        verdicts = np.empty((2, len(targets)), bool)
        _judge_root(self.bar, hits[targets], fired, self.base_rates[targets], verdicts)
        return _Root(fired, targets.astype(np.int32), hits[targets] / max(fired, 1), *verdicts)

    def _compare_with_weaker(self, item: int, roots: list[_Root]) -> None:
        """Lift the precision that longer rules must beat to that of the item's weaker forms."""
        root, weaker = roots[item], self.scope.weaker[item]
        while weaker >= 0 and len(root.targets):
            np.maximum(
                root.precision,
                roots[weaker].precision[np.searchsorted(roots[weaker].targets, root.targets)],
                out=root.precision,
            )
            weaker = self.scope.weaker[weaker]

    def _one_item_rules(self, item: int, root: _Root) -> Array:
        rules = np.full((int(root.is_rule.sum()), self.depth + 1), -1, np.int32)
        rules[:, 0], rules[:, 1] = root.targets[root.is_rule], item
        return rules

    def _walk_root(self, item: int, root: _Root, singles: Singles) -> list[_Walked]:
        projection = self.pairs.project(item, extensible=True)
        best = np.maximum(root.precision, self.base_rates[root.targets])
        walks: list[_Walked] = []
        for chosen in projection.slices(np.flatnonzero(root.is_live), self.thread_memory // 3):
            view = self._view(projection, item, root.targets[chosen])
            if len(view.items) < 2:
                continue
            lives = self.thread_memory // 3 // (LIVE.itemsize * self.depth)
            stack = Stack.allocate(view, self.depth, lives, self.max_memory // (3 * _BYTES_A_FORM))
            # Work that is already spent only shortens a walk whose attempt is lost anyway.
            allowed = self.max_work - self.work - sum(walked.work for walked in walks)
            walk(view, singles, self.bar, root.fired, best[chosen], stack, allowed)
            work, found, out_of_room = stack.totals[0].item()
            walks.append(_Walked(stack.found[:found].copy(), work, out_of_room))
        return walks

    def _view(self, projection: Projection, root: int, targets: Array) -> View:
        size = self.pairs.item_count
        target_rows = renumber(projection.after, targets, self.pairs.alarm_count)
        # An item must come often enough before some live target. Rarer items are roots of their own.
        hits = tally(projection.before, _weights(projection) * (np.diff(target_rows.starts) > 0), size)
        hits[self.scope.item_groups != self.scope.item_groups[root]] = 0
        items = (root + np.flatnonzero(hits[root:] >= self.bar.support)).astype(np.int32)
        item_bits = to_bitmaps(renumber(projection.before, items, size), len(items))
        return View(
            items,
            self.scope.longest[items],
            targets,
            item_bits,
            to_bitmaps(target_rows, len(targets)),
            target_rows,
            projection.word_blocks,
        )


def _weights(projection: Projection) -> Array:
    return np.repeat(1 << projection.word_blocks, 64)


@kernel
def _judge_root(bar: Bar, hits: Array, fired: int, base_rates: Array, verdicts: Array) -> None:
    for target in range(len(hits)):
        verdicts[0, target] = clears(bar, hits[target], fired, base_rates[target])
        verdicts[1, target] = may_improve(bar, hits[target], max(base_rates[target], hits[target] / fired))
