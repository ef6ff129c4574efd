"""The miner as docs/methods.md defines it, by brute force: it really mines eleven times."""

import math
from collections import Counter
from itertools import combinations, product

from stream_app.rules.items import PAST, WEAKER, Kind


def subsets(items, longest):
    return (subset for size in range(1, longest + 1) for subset in combinations(sorted(items), size))


def weaker_forms(antecedent):
    """Each item kept, weakened by any number of steps, or left out."""

    def options(item):
        return [item, *(options(item._replace(kind=WEAKER[item.kind])) if item.kind in WEAKER else [None])]

    forms = {tuple(sorted(set(filter(None, chosen)))) for chosen in product(*map(options, antecedent))}
    return forms - {(), antecedent}


def may_be_mined(antecedent):
    kinds = {item.kind for item in antecedent}
    return (kinds == {Kind.NOW} or len(antecedent) <= 3) and not kinds & (PAST.keys() - {Kind.PREVIOUS})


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
        for antecedent in filter(may_be_mined, subsets(before, settings.max_antecedent)):
            fired[antecedent] += 1
            hits.update((antecedent, alarm) for alarm in after)
    rules = {}
    for (antecedent, alarm), count in hits.items():
        shorter = [hits[subset, alarm] / fired[subset] for subset in weaker_forms(antecedent)]
        if (
            count >= settings.min_support
            and count / fired[antecedent] >= settings.min_precision
            and says_more(count, fired[antecedent], max([base_rates[alarm], *shorter]), settings.significance)
        ):
            rules[antecedent, alarm] = (count, fired[antecedent])
    return rules


class Validation:
    def __init__(self, cells, settings):
        """`cells` has the items of each source and window."""
        self.settings, self.cells = settings, cells
        windows = sorted(window for _, window in self.cells)
        inner = [windows[-(-(len(windows) - 1) * fold // settings.folds)] for fold in range(1, settings.folds)]
        self.edges = [windows[0], *inner, windows[-1] + 1]
        self.folds = [range(start, end) for start, end in zip(self.edges, self.edges[1:], strict=False)]

    def alarms(self, source, window):
        return {item.alarm for item in self.cells.get((source, window), ()) if item.kind is Kind.NOW}

    def base_rates(self, horizon, left_out=range(0)):
        came = Counter(alarm for cell in self.cells if cell[1] not in left_out for alarm in self.alarms(*cell))
        cells = len({source for source, _ in self.cells}) * (self.edges[-1] - self.edges[0] - len(left_out))
        return {
            alarm: 1 - (1 - n / cells) ** horizon.length if horizon.length > 1 else n / cells
            for alarm, n in came.items()
        }

    def pairs(self, horizon, chosen):
        return [
            (
                items,
                set().union(*(self.alarms(source, window + ahead) for ahead in range(horizon.first, horizon.last + 1))),
            )
            for (source, window), items in self.cells.items()
            if window + horizon.last < self.edges[-1] and chosen(window, window + horizon.last)
        ]

    def rules(self, horizon):
        """By (antecedent, alarm): support, and held-out firings and hits."""
        whole = mine_pairs(self.pairs(horizon, lambda *_: True), self.base_rates(horizon), self.settings)
        records = {key: [support, 0, 0] for key, (support, _) in whole.items()}
        for fold in self.folds:
            outside = [pair for other in self.folds if other is not fold for pair in self.held_out(horizon, other)]
            mined = mine_pairs(outside, self.base_rates(horizon, fold), self.settings)
            for before, after in self.held_out(horizon, fold):
                for antecedent, alarm in mined.keys() & whole.keys():
                    if before.issuperset(antecedent):
                        records[antecedent, alarm][1] += 1
                        records[antecedent, alarm][2] += alarm in after
        return records

    def held_out(self, horizon, fold):
        return self.pairs(horizon, lambda *windows: all(window in fold for window in windows))
