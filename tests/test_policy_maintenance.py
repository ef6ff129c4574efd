import json
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest

from stream_app import InputError, fit_maintenance_policy, fit_policy
from stream_app.files.model_file import load_model
from stream_app.policy import estimates
from stream_app.policy.advice import advise
from stream_app.records.health import Health
from tests import worlds
from tests.support import forewarn

COSTS = {"replace": 1, "failure": 10}
START = pd.Timestamp("2026-01-01", tz="UTC")


def plant(sources=12, lives=5, replace_at=-np.inf, inspection_adds=None, noise=2.0):
    """Health once a cycle and hour, and the log. Every other unit may be inspected, once, when 30 cycles are left."""
    random, health, log = np.random.default_rng(0), [], []
    for source in (f"pump-{number}" for number in range(sources)):
        hour = 0
        for number in range(lives):
            left, cycle, estimate = int(random.uniform(60, 160)), 0, np.inf
            is_due = inspection_adds is not None and number % 2
            while left > 0 and estimate > replace_at:
                hour, cycle, left = hour + 1, cycle + 1, left - 1
                estimate = round(max(0, min(left + random.normal() * (noise + left / 10), 80)), 1)
                health.append((hour, source, cycle, estimate))
                if is_due and left == 30:
                    log.append((hour + 0.5, source, "inspected"))
                    left, is_due = left + inspection_adds, False
            log += [(hour, source, "failed")] * (not left) + [(hour + 0.5, source, "replaced")]
    frames = (
        pd.DataFrame(health, columns=["time", "source", "cycle", "life"]),
        pd.DataFrame(log, columns=["time", "source", "action"]),
    )
    return [frame.assign(time=START + pd.to_timedelta(frame.time, "h")) for frame in frames]


def fitted(costs=COSTS, **options):
    health, log = plant(**options)
    return fit_maintenance_policy(health, costs, maintenance=log)


def actions(policy, lives):
    return policy.recommend(pd.DataFrame({"life": lives})).action.tolist()


def replaces_up_to(policy):
    return actions(policy, np.arange(0, 80, 0.5)).count("replace") / 2


def message(life, unit="cycles", source="pump-1", time=datetime(2026, 1, 1, tzinfo=UTC), cycle=9.0):
    return Health("id", source, time, cycle, 0.5, life, life, life, unit, False, False, False, [])


def test_the_policy_comes_near_foresight_and_well_under_the_best_fixed_age():
    report = fitted().report
    cost = {name: report[name]["cost"] for name in ("perfect_foresight", "policy", "fixed_age", "as_logged")}
    assert list(cost.values()) == sorted(cost.values())
    assert cost["policy"] < 1.15 * cost["perfect_foresight"] and report["saving_over_fixed_age"] > 0.3
    assert cost["perfect_foresight"] == pytest.approx(60 / len(plant()[0])) == pytest.approx(cost["as_logged"] / 10)
    assert (report["lives"], report["failures"]) == (60, 60)


def test_dearer_failures_and_vaguer_estimates_bring_the_replacement_forward():
    usual = replaces_up_to(fitted())
    assert replaces_up_to(fitted(COSTS | {"failure": 1.05})) < usual < replaces_up_to(fitted(COSTS | {"failure": 1000}))
    assert usual < replaces_up_to(fitted(noise=8))


def test_the_cost_of_running_adds_to_every_way_alike():
    plain, dearer = fitted().report, fitted(COSTS | {"run on": 2}).report
    assert dearer["rules"] == plain["rules"] and dearer["policy"]["cost"] == pytest.approx(plain["policy"]["cost"] + 2)


def test_no_unit_is_let_run_lower_than_the_log_has_seen_units_survive():
    health, log = plant(replace_at=25)
    log.loc[log.index[:3], "action"] = "failed"
    policy = fit_maintenance_policy(health, COSTS, maintenance=log)
    assert set(actions(policy, [0, 10, 24])) == {"replace"} and actions(policy, [70]) == ["run on"]


@pytest.mark.parametrize(("adds", "price", "advised"), [(60, 0.05, True), (60, 2, False), (0, 0.001, False)])
def test_inspection_is_advised_only_where_the_log_shows_that_it_pays(adds, price, advised):
    policy = fitted(COSTS | {"inspect": price}, inspection_adds=adds, sources=30)
    assert ("inspect" in actions(policy, np.arange(80.0))) == advised


def test_a_failed_unit_that_reports_until_it_is_replaced_is_no_new_life():
    health, log = plant()
    last = health[health.cycle.diff(-1).fillna(1) > 0]
    wrecks = pd.concat([last.assign(time=last.time + pd.Timedelta(minutes=late)) for late in (10, 20)])
    report = fit_maintenance_policy(pd.concat([health, wrecks]), COSTS, maintenance=log).report
    assert report == fitted().report


def test_health_messages_become_a_policy_that_advises_on_health_messages():
    health, log = plant()
    messages = [
        message(row.life, source=row.source, time=row.time.to_pydatetime(), cycle=row.cycle)
        for row in health.itertuples()
    ]
    Path("health.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(messages))
    log.to_csv("log.csv", index=False)
    Path("costs.csv").write_text("Prices\n\nAction;Cost (EUR)\nRun on;0\nInspect;0,25\nReplace;1\nFailure;10\n")
    done = forewarn(
        "policy", "maintain", "health.jsonl", "--maintenance", "log.csv", "--costs", "costs.csv", "-o", "m.fw"
    )
    assert json.loads(done.stdout) == fitted(COSTS | {"inspect": 0.25}).report
    assert "no life model yet" in done.stderr

    advised = [message(1.0), message(70.0), message(None), message(1.0, "hours")]
    advise(load_model(Path("m.fw")).policy, advised)
    assert [one.action for one in advised] == ["replace", "run on", None, None]
    assert advised[0].reason.startswith("life up to") and advised[2].reason is None


def test_a_policy_on_other_features_leaves_health_messages_alone():
    fit_policy(worlds.WEAR.play(30, 0), features="wear").save("m.fw")
    advise(load_model(Path("m.fw")).policy, advised := [message(1.0)])
    assert advised == [message(1.0)]


def test_readings_get_their_estimates_from_life_models_that_never_saw_them(monkeypatch):
    random, taught, asked = np.random.default_rng(0), {}, []
    units = []
    for unit in range(24):
        cycle = np.arange(1, random.integers(60, 160))
        wear = np.exp((cycle - cycle[-1]) / 20)
        sensors = {f"s{n}": (n + 1) * wear + random.normal(0, 0.05, len(cycle)) for n in range(3)}
        units.append(pd.DataFrame({"unit": unit, "cycle": cycle} | sensors))
    train, report = estimates.train_on_runs, estimates.reported_life

    def training(runs, *others):
        taught[model := train(runs, *others)] = {run.name for run in runs}
        return model

    monkeypatch.setattr(estimates, "train_on_runs", training)
    monkeypatch.setattr(estimates, "reported_life", lambda *pair: asked.append(pair) or report(*pair))
    assert fit_maintenance_policy(pd.concat(units), COSTS).report["saving_over_fixed_age"] > 0.2
    assert len(asked) == 24 and not any(run.name in taught[model] for model, run in asked)


def test_costs_may_be_a_row_or_spelt_out():
    report = fitted().report
    assert fitted(pd.DataFrame({"Replacement": [1], "Failure": [10]})).report == report
    assert fitted("replace=1, failure=10").report == report


@pytest.mark.parametrize(
    ("costs", "options", "cause"),
    [
        ({"replace": 1}, {}, "incomplete"),
        ("replace=1,failure=lots", {}, "not all numbers"),
        (COSTS | {"inspect": -1}, {}, "0 or more"),
        (COSTS | {"paint": 1}, {}, "'paint', which is no action"),
        (COSTS | {"failed": 3}, {}, "twice"),
        ({"replace": 10, "failure": 1}, {}, "less than a failure"),
        (COSTS, {"inspection_adds": 0}, "has inspections"),
        (COSTS, {"sources": 3, "lives": 3}, "Too few lives: 9"),
    ],
)
def test_bad_input_is_refused_with_its_cause(costs, options, cause):
    with pytest.raises(InputError, match=cause):
        fitted(costs, **options)


def test_a_log_with_hardly_a_failure_is_refused():
    health, log = plant(replace_at=25)
    log.loc[0, "action"] = "failed"
    with pytest.raises(InputError, match="Too few failures: 1"):
        fit_maintenance_policy(health, COSTS, maintenance=log)


def test_estimates_that_never_change_are_refused():
    health, log = plant()
    with pytest.raises(InputError, match="Every estimate of life is the same"):
        fit_maintenance_policy(health.assign(life=50), COSTS, maintenance=log)
