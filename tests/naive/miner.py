"""The miner as docs/methods.md defines it, by brute force: it really mines eleven times."""

import math
from collections import Counter, defaultdict
from itertools import combinations


def subsets(items, longest):
    return (subset for size in range(1, longest + 1) for subset in combinations(sorted(items), size))


def says_more(hits, fired, shorter, significance):
    precision = hits / fired
    if precision <= shorter:
        return False
    misses = (fired - hits) * math.log((1 - precision) / (1 - shorter)) if hits < fired else 0
    return hits * math.log(precision / shorter) + misses >= -math.log(significance)


def mine_pairs(pairs, base_rates, settings):
    """Hits and firings by (antecedent, alarm), from pairs of sets."""
    fired, hits = Counter(), Counter()
    for before, after in pairs:
        for antecedent in subsets(before, settings.max_antecedent):
            fired[antecedent] += 1
            hits.update((antecedent, alarm) for alarm in after)
    rules = {}
    for (antecedent, alarm), count in hits.items():
        shorter = [hits[subset, alarm] / fired[subset] for subset in subsets(antecedent, len(antecedent) - 1)]
        if (
            count >= settings.min_support
            and count / fired[antecedent] >= settings.min_precision
            and says_more(count, fired[antecedent], max([base_rates[alarm], *shorter]), settings.significance)
        ):
            rules[antecedent, alarm] = (count, fired[antecedent])
    return rules


class Validation:
    def __init__(self, events, window, settings):
        self.settings = settings
        self.cells = defaultdict(set)
        for time, source, alarm in events:
            self.cells[source, int(time // window)].add(alarm)
        windows = sorted(window for _, window in self.cells)
        inner = [windows[-(-(len(windows) - 1) * fold // settings.folds)] for fold in range(1, settings.folds)]
        self.edges = [windows[0], *inner, windows[-1] + 1]
        self.folds = [range(start, end) for start, end in zip(self.edges, self.edges[1:], strict=False)]

    def base_rates(self, left_out=range(0)):
        came = Counter(
            alarm for (_, window), alarms in self.cells.items() if window not in left_out for alarm in alarms
        )
        cells = len({source for source, _ in self.cells}) * (self.edges[-1] - self.edges[0] - len(left_out))
        return {alarm: count / cells for alarm, count in came.items()}

    def pairs(self, horizon, chosen):
        return [
            (alarms, self.cells.get((source, window + horizon), set()))
            for (source, window), alarms in self.cells.items()
            if window + horizon < self.edges[-1] and chosen(window, window + horizon)
        ]

    def rules(self, horizon):
        """By (antecedent, alarm): support, and held-out firings and hits; then each fold's training precision."""
        whole = mine_pairs(self.pairs(horizon, lambda *_: True), self.base_rates(), self.settings)
        records = {key: [support, 0, 0] for key, (support, _) in whole.items()}
        trained = []
        for fold in self.folds:
            outside = [pair for other in self.folds if other is not fold for pair in self.held_out(horizon, other)]
            mined = mine_pairs(outside, self.base_rates(fold), self.settings)
            trained.append({key: hits / fired for key, (hits, fired) in mined.items() if key in whole})
            for before, after in self.held_out(horizon, fold):
                for antecedent, alarm in trained[-1]:
                    if before.issuperset(antecedent):
                        records[antecedent, alarm][1] += 1
                        records[antecedent, alarm][2] += alarm in after
        return records, trained

    def held_out(self, horizon, fold):
        return self.pairs(horizon, lambda *windows: all(window in fold for window in windows))

    def probabilities(self, horizon):
        """Of the rules that a model keeps."""
        records, trained = self.rules(horizon)
        floor = self.settings.min_precision
        precision = {key: hits / fired for key, (_, fired, hits) in records.items() if fired and hits / fired >= floor}
        came = Counter(alarm for alarms in self.cells.values() for alarm in alarms)
        spoke, right = Counter(), Counter()
        for fold, mined in zip(self.folds, trained, strict=True):
            ranked = sorted(
                mined.keys() & precision.keys(),
                key=lambda key: (
                    -mined[key],
                    len(key[0]),
                    sorted(((came[name], name) for name in key[0]), reverse=True),
                ),
            )
            for before, after in self.held_out(horizon, fold):
                best = {key[1]: key for key in reversed(ranked) if before.issuperset(key[0])}
                spoke.update(best.values())
                right.update(key for alarm, key in best.items() if alarm in after)
        stated = {key: round(min(p, (right[key] + p) / (spoke[key] + 2)) * 1e4) / 1e4 for key, p in precision.items()}
        return {
            (antecedent, alarm): p
            for (antecedent, alarm), p in stated.items()
            if p >= floor and all(p > stated.get((part, alarm), 0) for part in subsets(antecedent, len(antecedent) - 1))
        }
