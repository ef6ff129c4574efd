"""Mining plain rules at default settings, beside pyfim's best algorithm."""

import math
from collections import defaultdict
from functools import cache, partial, reduce
from itertools import combinations
from operator import and_

import fim
import numpy as np

from benchmarks.common import best_of, show
from stream_app.rules.course import Course
from stream_app.rules.mining import mine
from stream_app.rules.settings import MiningSettings
from stream_app.simulator.log import Activity, simulate
from stream_app.simulator.plant import WINDOW, build_plant
from tests.naive.miner import says_more

SETTINGS = MiningSettings(horizons=(1,), items="plain")
LOGS = {
    "sparse, 2,000 types": (build_plant(1000, 2000), 2_000_000, Activity(floods=0)),
    "busy, 100 types": (build_plant(100, 100), 1_000_000, Activity(noise=2, incidents=0.3, floods=0)),
    "with floods, 30 types": (build_plant(200), 3_000_000, Activity(floods=0.01)),
}


def prepare(log):
    course = Course(log, WINDOW, SETTINGS)
    return course, course.sampler.sample(SETTINGS.spans[0])


def forewarn(learner, samples):
    """Like pyfim, from ready observations. Unlike it, with ten-fold validation."""
    return mine(samples, learner.scope, learner.bar, SETTINGS, lambda done: None)


def transactions_of(samples):
    """Items, and the next window's alarms as negative numbers."""
    before, after = (
        [part.tolist() for part in np.split(rows.values, rows.starts[1:-1])]
        for rows in (samples.itemsets, samples.alarmsets)
    )
    return [
        before[items] + [~alarm for alarm in after[alarms]]
        for items, alarms in zip(samples.before, samples.after, strict=True)
    ]


def without_redundant(rules, transactions, base_rates, significance):
    """pyfim has no such filter, so its time is left out."""
    rows = defaultdict(lambda: np.zeros(len(transactions), bool))
    for number, transaction in enumerate(transactions):
        for item in transaction:
            rows[item][number] = True
    bits = {item: int.from_bytes(np.packbits(flags).tobytes()) for item, flags in rows.items()}
    known = {(head, frozenset(body)): hits / fired for head, body, hits, fired in rules}

    @cache
    def precision(head, body):
        cover = reduce(and_, map(bits.get, body))
        return (cover & bits[head]).bit_count() / cover.bit_count()

    def is_kept(head, body, hits, fired):
        parts = [frozenset(part) for size in range(1, len(body)) for part in combinations(body, size)]
        if hits / fired < SETTINGS.min_precision or not says_more(
            hits, fired, max([base_rates[~head], *(known.get((head, part), 0) for part in parts)]), significance
        ):
            return False
        return says_more(
            hits,
            fired,
            max([base_rates[~head], *(known.get((head, part)) or precision(head, part) for part in parts)]),
            significance,
        )

    return {(~head, frozenset(body), hits) for head, body, hits, fired in rules if is_kept(head, body, hits, fired)}


def main():
    ratios = []
    for name, (plant, alarms, activity) in LOGS.items():
        course, samples = prepare(simulate(plant, alarms, 2, activity))
        ours, mined = best_of(3, partial(forewarn, course.learner, samples))
        transactions = transactions_of(samples.settled())
        options = {
            "target": "r", "supp": -mined.candidates.bar.support, "conf": 100 * SETTINGS.min_precision - 1e-6,
            "zmin": 2, "zmax": SETTINGS.max_antecedent + 1, "report": "ab",
            "appear": {None: "in"} | {~alarm: "out" for alarm in range(samples.alarm_count)},
            "mode": "o",
        }  # fmt: skip
        runs = {
            peer.__name__: best_of(1, partial(peer, transactions, **options))
            for peer in (fim.apriori, fim.eclat, fim.fpgrowth)
        }
        best, (theirs, rules) = min(runs.items(), key=lambda run: run[1][0])
        found = zip(mined.rules.tolist(), mined.records["support"].tolist(), strict=True)
        expected = without_redundant(rules, transactions, mined.folds.base_rates[:, -1], course.significance)
        assert {(alarm, frozenset(items) - {-1}, support) for (alarm, *items), support in found} == expected
        ratios.append(theirs / ours)
        show(
            f"{name}: {len(expected):,} equal rules of pyfim's {len(rules):,}",
            f"{ours:.2f} s; {best} {theirs:.2f} s; {theirs / ours:.1f} times",
        )
    show("geometric mean (target 2)", f"{math.prod(ratios) ** (1 / len(ratios)):.1f}")
