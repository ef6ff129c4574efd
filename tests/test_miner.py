import logging
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_app.engine.training import train_model
from stream_app.errors import InputError
from stream_app.records.batch import AlarmBatch
from stream_app.records.durations import SECOND
from stream_app.rules.mining import mine
from stream_app.rules.settings import MiningSettings
from stream_app.simulator.log import simulate
from stream_app.simulator.plant import WINDOW, build_plant
from tests.naive.miner import Validation
from tests.support import batch_of, events_of


def random_events(seed, windows=60):
    """Dense or sparse, with many equal observations, and some structure to find."""
    random = np.random.default_rng(seed)
    rates = random.uniform(0.05, 0.7, random.integers(3, 8))
    came = random.random((random.integers(1, 6), windows, len(rates))) < rates
    for _ in range(3):
        because = random.choice(len(rates), random.integers(1, 4), replace=False)
        came[:, 1:, random.integers(len(rates))] |= came[:, :-1, because].all(axis=2)
    return sorted((window * 10 + 1, f"s{source}", f"a{alarm}") for source, window, alarm in np.argwhere(came).tolist())


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    mining=st.builds(
        MiningSettings,
        horizons=st.sampled_from([(1,), (1, 3)]),
        max_antecedent=st.sampled_from([1, 2, 3, 7]),
        min_support=st.integers(1, 6),
        min_precision=st.sampled_from([0.05, 0.5]),
        significance=st.sampled_from([1.0, 0.3, 0.02]),
        folds=st.sampled_from([3, 10]),
    ),
)
def test_rules_and_their_figures_equal_brute_force(seed, mining):
    events = random_events(seed)
    rules = mine(batch_of(events), 10 * SECOND, mining).rules
    naive = Validation(events, 10, mining)
    for horizon in mining.horizons:
        found = {(rule.because, rule.alarm): rule for rule in rules if rule.horizon == horizon}
        assert {key: rule.probability for key, rule in found.items()} == naive.probabilities(horizon)
        records, _ = naive.rules(horizon)
        for key, rule in found.items():
            came = sum(
                rule.alarm in alarms and any(window in fold and window - horizon in fold for fold in naive.folds)
                for (_, window), alarms in naive.cells.items()
            )
            precision, recall = rule.hits / rule.fired, rule.hits / came
            assert [rule.support, rule.fired, rule.hits] == records[key]
            assert [rule.precision, rule.recall, rule.f_beta, rule.lift] == pytest.approx(
                [precision, recall, 1.25 / (0.25 / recall + 1 / precision), precision / naive.base_rates()[rule.alarm]],
                abs=1e-4,
            )


@pytest.mark.parametrize(("sources", "alarm_types", "alarms"), [(20, 30, 60_000), (100, 150, 400_000)])
def test_finds_the_planted_causes_with_their_probabilities(sources, alarm_types, alarms):
    plant = build_plant(sources, alarm_types)
    rules = mine(simulate(plant, alarms, seed=3), WINDOW, MiningSettings()).rules
    found = {(rule.because, rule.alarm, rule.horizon): rule for rule in rules}
    for cause in plant.causes:
        rule = found[cause.because, cause.alarm, cause.horizon]
        four_standard_errors = 2 / rule.fired**0.5
        assert rule.precision == pytest.approx(cause.probability, abs=four_standard_errors)


def test_finds_nothing_when_the_order_is_shuffled(plant_log):
    shuffled = np.random.default_rng(0).permutation(len(plant_log))
    log = AlarmBatch(
        plant_log.time, plant_log.source, plant_log.alarm[shuffled], plant_log.source_names, plant_log.alarm_names
    )
    assert not [rule for rule in mine(log, WINDOW, MiningSettings()).rules if rule.probability > 0.3]


def test_seven_alarms_are_asked_for_only_on_request():
    names, events = list("ABCDEFG"), []
    for round_ in range(400):
        missing = round_ % 8
        events += [(round_ * 30, "s", name) for position, name in enumerate(names) if position != missing]
        events += [(round_ * 30 + 10, "s", "Z")] * (missing == 7)

    def longest(**changes):
        rules = mine(batch_of(events), 10 * SECOND, MiningSettings(horizons=(1,), **changes)).rules
        return max((len(rule.because) for rule in rules if rule.alarm == "Z"), default=0)

    assert longest() <= 5
    assert longest(max_antecedent=7) == 7


def test_a_pattern_of_one_fold_alone_is_not_validated(plant_log):
    start = plant_log.time[len(plant_log) * 52 // 100] // WINDOW * 600
    episode = [(start + 1200 * n + 600 * later, "pump-1", name) for n in range(20) for later, name in enumerate("XY")]
    rules = mine(batch_of(sorted(events_of(plant_log) + episode)), WINDOW, MiningSettings()).rules
    assert rules
    assert not [rule for rule in rules if rule.alarm == "Y"]


@pytest.mark.parametrize("floods", [1, 20])
def test_windows_of_500_alarms_cost_little_work(plant_log, floods):
    times = plant_log.time[:: len(plant_log) // floods] // WINDOW * 600
    flood = [(time + later, "pump-1", f"F{n}") for time in times.tolist() for later in (0, 600) for n in range(500)]
    mined = mine(batch_of(sorted(events_of(plant_log) + flood)), WINDOW, MiningSettings(horizons=(1,), min_support=1))
    assert mined.efforts[0].work < 1e9
    assert ("TEMP_HIGH", "VIB_HIGH") in {rule.because for rule in mined.rules}


def dense_log():
    came = np.random.default_rng(0).random((4, 300, 30)) < 0.5
    return batch_of(
        sorted((window * 10, f"s{source}", f"a{alarm}") for source, window, alarm in np.argwhere(came).tolist())
    )


@pytest.mark.parametrize(("budget", "limit"), [("work", {"work_budget": 0.02}), ("memory", {"memory_budget": 2})])
def test_support_rises_to_fit_a_budget_and_says_so(budget, limit, caplog, monkeypatch):
    mining = MiningSettings(horizons=(1,), significance=0.05, **limit)
    with caplog.at_level(logging.WARNING, "forewarn"):
        model = train_model(dense_log(), 10 * SECOND, mining)
    (effort,) = model.training.efforts
    assert (effort.raised_for, effort.min_support > 5) == (budget, True)
    assert effort.work <= mining.work_budget * 1e9
    assert f"from 5 to {effort.min_support} windows to stay inside the {budget} budget" in caplog.text
    assert min(rule.support for rule in model.rules) >= effort.min_support

    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    assert train_model(dense_log(), 10 * SECOND, mining).id == model.id


def test_a_log_of_too_few_windows_is_refused_with_the_cure():
    with pytest.raises(InputError, match=r"spans 3 window.*shorter --window"):
        mine(batch_of([(0, "s", "A"), (25, "s", "B")]), 10 * SECOND, MiningSettings())
