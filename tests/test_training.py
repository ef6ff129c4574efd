"""What a trained model has found, and whether its probabilities hold."""

import logging

import msgspec
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import stream_app
from stream_app.engine.training import choose_window, train_model, verdict
from stream_app.records.durations import HOUR, MINUTE
from stream_app.rules.calibration import calibrate, probabilities, sigmoid
from stream_app.rules.cells import Patterns
from stream_app.rules.course import target_mask
from stream_app.rules.rows import Rows
from stream_app.rules.settings import MiningSettings
from stream_app.rules.weights import fit
from stream_app.simulator.log import simulate
from stream_app.simulator.plant import WINDOW, build_plant


@pytest.mark.parametrize(("sources", "alarm_types", "alarms"), [(20, 30, 60_000), (100, 150, 400_000)])
def test_finds_the_planted_causes_with_their_probabilities(sources, alarm_types, alarms):
    plant = build_plant(sources, alarm_types)
    rules = train_model(simulate(plant, alarms, seed=3), WINDOW, MiningSettings()).rules
    found = {(rule.because, rule.alarm, rule.horizon.last): rule for rule in rules}
    for cause in plant.causes:
        rule = found[cause.because, cause.alarm, cause.horizon]
        four_standard_errors = 2 / rule.fired**0.5
        assert rule.precision == pytest.approx(cause.probability, abs=four_standard_errors)


def test_stated_probabilities_hold_on_another_log_first_revisions_too(model_file):
    outputs = stream_app.replay(stream_app.simulate(60_000, seed=9), model_file, min_probability=0)
    came = outputs[outputs.type == "outcome"].set_index("id").result == "hit"
    for stated in (outputs[outputs.type == "outcome"], outputs[outputs.revision == 1]):
        for low, high in ((0.5, 0.65), (0.65, 1)):
            band = stated[stated.probability.between(low, high)]
            assert len(band) > 200
            assert came.reindex(band.id).mean() > band.probability.mean() - 0.05


def test_a_shuffled_log_gives_nothing_confident_and_says_why(plant_log):
    log = msgspec.structs.replace(plant_log, alarm=np.random.default_rng(0).permutation(plant_log.alarm))
    model = train_model(log, WINDOW, MiningSettings())
    assert "little to learn" in verdict(model)
    messages = stream_app.replay(stream_app.simulate(20_000), stream_app.TrainedModel(model), min_probability=0.3)
    assert set(messages.type) == {"flood"}


def test_the_accelerator_log_gives_nothing_confident_and_says_why(public_data, caplog):
    log = public_data / "alarms" / "accelerator" / "alarms.csv"
    result = stream_app.evaluate(log, window="1h", horizons=1, forward_only=True)
    assert "little to learn" in result["verdict"]
    assert result["forward"][0]["confident"]["predictions"] == 0


def staged(scene, rounds=400, seed=0):
    """Random alarms N0 to N2, and what `scene` adds in each round of 20 ten-minute windows."""
    random = np.random.default_rng(seed)
    rows = [(time, "pump", f"N{random.integers(3)}") for time in random.uniform(0, rounds * 12_000, rounds * 4)]
    for start in range(0, rounds * 12_000, 12_000):
        rows += [(start + minute * 60, *rest) for minute, *rest in scene(random.random() < 0.5, random)]
    return pd.DataFrame(rows, columns=["time", "source", "alarm"]).assign(area="north")


@pytest.mark.parametrize(
    ("scene", "because"),
    [
        (lambda bad, r: [(m, "pump", "A") for m in r.uniform(0, 9, 2 + bad)] + [(15, "pump", "TRIP")] * bad, ("A x3",)),
        (
            lambda bad, r: [(0 if bad else 100, "pump", "A"), (11, "pump", "B"), (12, "pump", "C"),
                            (51, "pump", "A"), (62, "pump", "B"), (131, "pump", "A"), (142, "pump", "C")]
            + [(25, "pump", "TRIP")] * bad,
            ("A in the window before", "B", "C"),
        ),
        (lambda bad, r: [(5, "boiler", "A"), (15, "pump", "TRIP")] * bad, ("A elsewhere in the area",)),
    ],
    ids=["count", "order", "area"],
)  # fmt: skip
def test_richer_causes_are_found_and_fire(scene, because):
    model = stream_app.train(staged(scene), window="10m", horizons=1, target="trip")
    assert set(model.rules().alarm) == {"TRIP"}
    outputs = stream_app.replay(staged(scene, seed=1), model, min_probability=0.8)
    assert outputs.because.dropna().mode()[0] == because
    assert (outputs.result == "hit").sum() > 150
    assert (outputs.result == "miss").sum() < 10


def test_an_alarm_is_foreseen_from_its_own_past():
    def scene(bad, random):
        return [(minute, "pump", "A") for minute in range(0, 200, 10) if random.random() < 0.6 * bad]

    rules = stream_app.train(staged(scene), window="10m", horizons=1).rules()
    assert any("of the last" in because[0] for because in rules[rules.alarm == "A"].because)


def leak_then_trip(bad, random):
    start = random.uniform(0, 60)
    return [(start, "pump", "LEAK"), (start + random.uniform(1, 70), "pump", "TRIP")] * bad


def test_a_range_has_one_probability_and_one_outcome():
    model = stream_app.train(staged(leak_then_trip), window="10m", horizons="0-8", target="TRIP")
    outputs = stream_app.replay(log := staged(leak_then_trip, seed=1), model, min_probability=0.9)
    outcomes = outputs[outputs.type == "outcome"]
    assert outcomes.id.is_unique
    assert (outcomes.result == "hit").sum() >= (log.alarm == "TRIP").sum()
    assert outcomes.lead_seconds.min() < 300
    assert (outcomes.window_end - outcomes.window_start).dt.total_seconds().between(4800, 5400).all()


def test_no_hit_comes_sooner_than_the_minimum_lead():
    model = stream_app.train(staged(leak_then_trip), window="10m", horizons="0-8", target="TRIP", min_lead="20m")
    outputs = stream_app.replay(staged(leak_then_trip, seed=1), model)
    outcomes = outputs[outputs.type == "outcome"]
    assert outcomes.lead_seconds.min() > 1200
    assert (outcomes.result == "hit").mean() == pytest.approx(outcomes.probability.mean(), abs=0.1)


@pytest.mark.parametrize(("stretch", "window"), [(1, 10 * MINUTE), (6, HOUR), (0.1, MINUTE)])
def test_the_window_is_chosen_by_the_pace_of_the_causes(plant_log, stretch, window):
    log = msgspec.structs.replace(plant_log, time=(plant_log.time * stretch).astype(np.int64))
    assert choose_window(log, MiningSettings()) == window


@pytest.mark.parametrize(
    "grouping",
    [{"groups": "category"}, {"group_patterns": "*_HIGH,*_LOW"}, {"groups": "category", "group_patterns": "H*"}],
)
def test_rules_stay_within_their_groups(grouping, caplog):
    log = stream_app.simulate(30_000).assign(category=lambda log: log.alarm.str.split("_").str[-1])
    log.loc[log.alarm == "SEAL_LEAK", ["alarm", "category"]] = "SEAL_HIGH", "HIGH"
    with caplog.at_level(logging.INFO, "forewarn"):
        rules = stream_app.train(log, window="10m", items="plain", **grouping).rules()
    assert (("TEMP_HIGH", "VIB_HIGH"), "SEAL_HIGH") in set(zip(rules.because, rules.alarm, strict=True))
    assert all(
        item.endswith("HIGH") == rule.alarm.endswith("HIGH") for rule in rules.itertuples() for item in rule.because
    )
    assert "Without groups" in caplog.text


def test_groups_are_found_along_the_causal_chains():
    groups = stream_app.train(stream_app.simulate(30_000), window="10m", groups="auto")._model.training.groups
    assert ["PRESSURE_LOW", "SEAL_LEAK", "TEMP_HIGH", "VIB_HIGH"] in groups


def test_weights_are_the_optimum_of_their_stated_objective():
    random = np.random.default_rng(0)
    fires = np.array([[mask >> rule & 1 for rule in range(4)] for mask in range(1, 16)], bool)
    cells = random.integers(50, 400, len(fires)).astype(float)
    hits = random.binomial(cells.astype(int), sigmoid(100 * (fires @ [2, 0.7, -1, 0] - 2))).astype(float)
    patterns = Patterns(Rows.of_lengths(fires.sum(axis=1), np.nonzero(fires)[1]), cells, hits)
    weights, biases = fit(
        patterns, np.zeros(4, int), np.full(4, -1), int(cells.sum()) + 5000, np.array([hits.sum() + 600])
    )

    def objective(values):
        scores = np.append(fires @ values[1:], 0) + values[0]
        ridge = np.where(values[1:] < 1, values[1:] ** 2 / 2, values[1:] - 0.5).sum()
        return (
            np.append(cells, 5000) @ np.logaddexp(0, scores) - np.append(hits, 600) @ scores + ridge + values[1:].sum()
        )

    best = minimize(objective, np.zeros(5), bounds=[(None, None)] + [(0, None)] * 4).x
    assert [*biases, *weights] == pytest.approx(best, abs=0.03)


def test_calibration_lowers_what_was_overstated_and_keeps_the_order():
    scores, cells = np.arange(-400, 500, 50), np.full(18, 2000.0)
    stated = probabilities(calibrate(scores, cells, cells * sigmoid(scores) * 0.7), np.arange(-1200, 800))
    assert (np.diff(stated) > 0).all()
    assert stated[1200 + 300] == pytest.approx(0.7 * sigmoid(np.array(300)), abs=0.01)


def test_brackets_in_a_target_are_text():
    assert target_mask(["TI[1] HIGH", "TI1 HIGH"], ["ti[1]*"]).tolist() == [True, False]
