"""Items, samples, mining and validation against their definitions."""

import logging
import os
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_app.engine.training import train_model
from stream_app.errors import InputError
from stream_app.records.durations import SECOND
from stream_app.rules.cells import find_patterns
from stream_app.rules.course import Course
from stream_app.rules.items import Item, Kind
from stream_app.rules.mining import mine
from stream_app.rules.settings import Horizon, MiningSettings
from stream_app.simulator.plant import WINDOW
from tests.naive.context import NaiveContext, items_by_cell
from tests.naive.miner import Validation
from tests.support import batch_of, events_of


def random_events(seed, most_types=7, windows=60):
    """Dense or sparse, with many equal observations, and some structure to find."""
    random = np.random.default_rng(seed)
    rates = random.uniform(0.05, 0.7, random.integers(2, most_types + 1))
    came = random.random((random.integers(1, 5), windows, len(rates))) < rates
    for _ in range(3):
        because = random.choice(len(rates), random.integers(1, min(3, len(rates)) + 1), replace=False)
        came[:, 1:, random.integers(len(rates))] |= came[:, :-1, because].all(axis=2)
    cells = np.repeat(np.argwhere(came), random.choice([1, 1, 1, 2, 5], came.sum()), axis=0).tolist()
    return sorted(
        (window * 10 + int(random.choice([1, 9])), f"s{source}", f"a{alarm}") for source, window, alarm in cells
    )


def sets_in(rows, chosen, names):
    return [frozenset(names[value] for value in rows.values[rows.starts[row] : rows.starts[row + 1]]) for row in chosen]


def as_pairs(course, samples):
    before = sets_in(samples.itemsets, samples.before, course.learner.items)
    return list(zip(before, sets_in(samples.alarmsets, samples.after, course.learner.alarms), strict=True))


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([10, 100_000]))
def test_observations_hold_the_items_of_the_definitions(seed, window):
    events = [(time * window // 10, source, alarm) for time, source, alarm in random_events(seed, windows=90)]
    areas, mining = {"s0": "north", "s1": "north", "s3": "north"}, MiningSettings(horizons=(1,))
    course, cells = Course(batch_of(events, areas), window * SECOND, mining), items_by_cell(events, window, areas)
    samples, naive = course.sampler.sample(Horizon(1, 1)), Validation(cells, mining)
    assert as_pairs(course, samples) == [
        (items, naive.alarms(source, window + 1)) for (source, window), items in cells.items()
    ]


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([("0-2", 0), ("0-2", 3), ("1", 4), ("2-3", 12)]))
def test_a_sample_ends_in_time_to_warn_of_its_target(seed, case):
    events, (horizon, lead) = random_events(seed), (Horizon.parse(case[0]), case[1])
    mining = MiningSettings(horizons=(case[0],), min_lead=f"{lead}s", target=(target := events[0][2],))
    course, context, timed = Course(batch_of(events), 10 * SECOND, mining), NaiveContext(10), {}
    for time, source, alarm in events:
        timed.setdefault((source, time // 10), []).extend(
            (time, item) for item in context.observe(time, source, alarm, True)
        )

    expected = []
    for (source, window), items in timed.items():
        strikes = [
            time
            for time, own, alarm in events
            if (own, alarm) == (source, target) and time < (window + horizon.last + 1) * 10
        ]
        start = (window + horizon.first) * 10
        if not horizon.first:
            start = next((time for time in strikes if time > items[0][0] + lead), 10**9)
        kept = [(time, item) for time, item in items if time < start - lead]
        came = any(time >= start for time in strikes)
        expected.append(({item for _, item in kept}, {target} if came else set()))
    assert as_pairs(course, course.sampler.sample(horizon)) == expected


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    mining=st.builds(
        MiningSettings,
        horizons=st.sampled_from([(1,), (3,), ("1-2",)]),
        items=st.sampled_from(["plain", "plain", "plain", "rich"]),
        max_antecedent=st.sampled_from([1, 2, 3, 7]),
        min_support=st.integers(1, 6),
        min_precision=st.sampled_from([0.05, 0.5]),
        significance=st.sampled_from([1.0, 0.3, 0.02]),
        folds=st.sampled_from([3, 10]),
    ),
)
def test_rules_and_their_validation_equal_brute_force(seed, mining):
    if is_rich := mining.items == "rich":  # few enough items for brute force
        mining = MiningSettings(
            horizons=mining.horizons, max_antecedent=min(3, mining.max_antecedent), significance=0.3, folds=2
        )
    events = random_events(seed, most_types=2, windows=30) if is_rich else random_events(seed)
    course, (horizon,) = Course(batch_of(events), 10 * SECOND, mining), mining.spans
    learner = course.learner
    mined = mine(course.sampler.sample(horizon), learner.scope, learner.bar, mining, lambda done: None)
    found = {
        (tuple(sorted(learner.items[item] for item in items if item >= 0)), learner.alarms[alarm]): list(record)
        for (alarm, *items), record in zip(
            mined.rules.tolist(), mined.records[["support", "fired", "hits"]].tolist(), strict=True
        )
    }
    cells = {
        cell: {item for item in items if is_rich or item.kind is Kind.NOW}
        for cell, items in items_by_cell(events, 10).items()
    }
    assert found == Validation(cells, mining).rules(horizon)


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_patterns_count_the_cells_in_which_the_same_rules_fire(seed):
    course = Course(
        batch_of(random_events(seed)), 10 * SECOND, MiningSettings(horizons=(1,), significance=0.3, max_antecedent=3)
    )
    learner, samples = course.learner, course.sampler.sample(Horizon(1, 1))
    rules = mine(samples, learner.scope, learner.bar, learner.settings, lambda done: None).rules[::7]
    rules = rules[np.argsort(rules[:, 0], kind="stable")]
    cells, hits = Counter(), Counter()
    for before, after in as_pairs(course, samples):
        fired = [
            n
            for n, (_, *items) in enumerate(rules.tolist())
            if all(learner.items[item] in before for item in items if item >= 0)
        ]
        for target in set(rules[fired, 0]):
            pattern = frozenset(n for n in fired if rules[n, 0] == target)
            cells[pattern] += 1
            hits[pattern] += learner.alarms[target] in after
    patterns = find_patterns(rules, samples)
    found = sets_in(patterns.rules, range(len(patterns.cells)), range(len(rules)))
    assert dict(zip(found, zip(patterns.cells, patterns.hits, strict=True), strict=True)) == {
        key: (cells[key], hits[key]) for key in cells
    }


def test_figures_follow_from_the_counts(plant_log):
    events, mining = events_of(plant_log.take(slice(6000))), MiningSettings(horizons=(1,), items="plain")
    naive = Validation(items_by_cell(events, 600), mining)
    rules = train_model(batch_of(events), WINDOW, mining).rules
    for rule in rules:
        inside = (cell for cell in naive.cells if any(cell[1] in fold and cell[1] - 1 in fold for fold in naive.folds))
        precision, recall = (
            rule.hits / rule.fired,
            rule.hits / sum(rule.alarm in naive.alarms(*cell) for cell in inside),
        )
        lift = precision / naive.base_rates(rule.horizon)[rule.alarm]
        expected = [precision, recall, 1.25 / (0.25 / recall + 1 / precision), lift]
        assert [rule.precision, rule.recall, rule.f_beta, rule.lift] == pytest.approx(expected, abs=1e-4)
    assert len(rules) > 5


def test_seven_alarms_are_asked_for_only_on_request():
    names, events = list("ABCDEFG"), []
    for round_ in range(400):
        missing = round_ % 8
        events += [(round_ * 30, "s", name) for position, name in enumerate(names) if position != missing]
        events += [(round_ * 30 + 10, "s", "Z")] * (missing == 7)

    def longest(**changes):
        rules = train_model(
            batch_of(events), 10 * SECOND, MiningSettings(horizons=(1,), target=("Z",), **changes)
        ).rules
        return max((len(rule.items) for rule in rules), default=0)

    assert longest() <= 5
    assert longest(max_antecedent=7) == 7


def test_a_pattern_of_one_fold_alone_is_not_validated(plant_log):
    start = plant_log.time[len(plant_log) * 52 // 100] // WINDOW * 600
    episode = [(start + 1200 * n + 600 * later, "pump-1", name) for n in range(20) for later, name in enumerate("XY")]
    rules = train_model(batch_of(sorted(events_of(plant_log) + episode)), WINDOW, MiningSettings()).rules
    assert rules
    assert not [rule for rule in rules if rule.alarm == "Y" and Item("X") in rule.items]


@pytest.mark.parametrize("floods", [1, 20])
def test_windows_of_500_alarms_do_not_stall_it(plant_log, floods):
    times = plant_log.time[:: len(plant_log) // floods] // WINDOW * 600
    flood = [(time + later, "pump-1", f"F{n}") for time in times.tolist() for later in (0, 600) for n in range(500)]
    model = train_model(batch_of(sorted(events_of(plant_log) + flood)), WINDOW, MiningSettings(horizons=(1,)))
    assert model.training.efforts[0].work < 1e9
    assert ("TEMP_HIGH", "VIB_HIGH") in {rule.because for rule in model.rules}


def dense_log():
    came = np.random.default_rng(0).random((4, 300, 30)) < 0.5
    return batch_of(
        sorted((window * 10, f"s{source}", f"a{alarm}") for source, window, alarm in np.argwhere(came).tolist())
    )


@pytest.mark.parametrize(("budget", "limit"), [("work", {"work_budget": 0.02}), ("memory", {"memory_budget": 2})])
def test_support_rises_to_fit_a_budget_and_says_so(budget, limit, caplog, monkeypatch):
    mining = MiningSettings(horizons=(1,), significance=0.05, items="plain", **limit)
    with caplog.at_level(logging.WARNING, "forewarn"):
        model = train_model(dense_log(), 10 * SECOND, mining)
    (effort,) = model.training.efforts
    assert (effort.raised_for, effort.min_support > 3) == (budget, True)
    assert effort.work <= mining.work_budget * 1e9
    assert f"from 3 to {effort.min_support} windows to stay inside the {budget} budget" in caplog.text
    assert all(rule.support >= effort.min_support for rule in model.rules if len(rule.items) > 1)

    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    assert train_model(dense_log(), 10 * SECOND, mining).id == model.id


def test_a_log_of_too_few_windows_is_refused_with_the_cure():
    with pytest.raises(InputError, match=r"spans 3 window.*shorter --window"):
        train_model(batch_of([(0, "s", "A"), (25, "s", "B")]), 10 * SECOND, MiningSettings())
