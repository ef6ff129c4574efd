import msgspec
import numpy as np
import pytest

from stream_app.engine.model import Model
from stream_app.errors import InputError
from stream_app.files.model_parts import with_parts
from stream_app.files.nasa import read_true_lives
from stream_app.files.runs import read_nasa
from stream_app.life.evaluation import challenge_score, cross_validate, evaluate_model
from stream_app.life.factors import fit_gauge
from stream_app.life.fleet import Fleet
from stream_app.life.prediction import predict
from stream_app.life.runs import Histories
from stream_app.life.settings import LifeSettings
from stream_app.life.tracker import LifeTracker
from stream_app.life.training import train_life_model
from stream_app.simulator.wear import SENSORS
from tests.wearing import CAP, changed, coverage, fleet, histories_of, life_model, rmse

UNSEEN = fleet(100, seed=2)


def gauge_of(readings, settings=()):
    return fit_gauge(Fleet(histories_of(readings).runs(True)), settings)[0]


def test_settings_regimes_and_useless_sensors_are_found():
    model = life_model()
    assert model.gauge.regimes.settings == ["load", "speed"]
    assert sorted(model.gauge.regimes.centres[:, 1]) == pytest.approx([900, 1450, 1780], rel=0.01)
    assert model.training.unused == ["supply_voltage"]


def test_a_setting_that_varies_smoothly_is_allowed_for():
    readings = fleet().readings
    readings = readings.take(readings.values.to_table(["speed"])[:, 0] > 1000)
    ambient, warmth = np.random.default_rng(0).normal(15, 8, len(readings)), readings.values.to_table(SENSORS)[:, 1]
    gauge = gauge_of(changed(readings, supply_voltage=ambient, bearing_temperature=warmth + ambient / 2))
    assert "supply_voltage" in gauge.regimes.settings
    assert gauge.noise[:, gauge.sensors.index("bearing_temperature")] == pytest.approx(1.3, rel=0.2)


def test_spikes_in_training_change_little():
    readings = fleet().readings
    flow = np.where(np.arange(len(readings)) % 400 == 0, -9999, readings.values.to_table(["flow"])[:, 0])
    assert gauge_of(changed(readings, flow=flow)).noise == pytest.approx(life_model().gauge.noise, rel=0.05)


def test_the_health_index_falls_from_one_to_zero_in_either_way_of_failing():
    index = LifeTracker(life_model()).process(UNSEEN.readings).index
    assert np.quantile(index[UNSEEN.readings.values.cycle == 10], 0.05) > 0.85
    assert np.quantile(index[UNSEEN.left == 0], 0.95) < 0.25


def test_estimates_beat_the_trend_method_and_both_intervals_hold():
    default, trend = (LifeTracker(life_model(method=name)).process(UNSEEN.readings) for name in ("network", "trend"))
    by_age = default._replace(life=np.clip(100 - UNSEEN.readings.values.cycle, 0, CAP))
    assert rmse(default, UNSEEN.left) < 0.8 * rmse(trend, UNSEEN.left) < 0.8 * rmse(by_age, UNSEEN.left)
    for estimates in (default, trend):
        assert 0.72 < coverage(estimates.take(~estimates.at_least), UNSEEN.left[~estimates.at_least]) < 0.9
        assert (estimates.at_least == (estimates.life == CAP)).all()
        assert not ((estimates.low > estimates.life) | (estimates.life > estimates.high)).any()


def test_the_trend_method_keeps_its_best_candidate():
    trend = life_model(method="trend").estimator
    assert {"linear", "tree", "support vectors", "forest", "boosted trees"} <= trend.errors.keys()
    assert trend.errors[trend.winner] == min(trend.errors.values())


def test_running_units_are_not_taken_for_failed_ones():
    units = fleet(30, seed=3)
    stop = np.where(np.arange(30) % 2, np.random.default_rng(0).integers(30, 90, 30), 999)
    rows = units.readings.values.cycle <= stop[units.readings.source]
    readings, settings = units.readings.take(rows), LifeSettings(cap=CAP)
    censored = train_life_model(Histories(readings, np.zeros(len(readings), bool), units.left[rows] == 0), settings)
    assert censored.training.running == len(set(range(30)) - set(readings.source[units.left[rows] == 0])) > 10
    mistaken = train_life_model(histories_of(readings), settings)
    right, wrong = (evaluate_model(m, histories_of(UNSEEN.readings), None).scores for m in (censored, mistaken))
    assert abs(right.bias) < 1.5
    assert wrong.bias < -3


def test_counters_that_were_never_set_back_can_be_learnt_from():
    readings = fleet(6).readings
    readings.values.cycle[:] += 5000
    model = train_life_model(histories_of(readings), LifeSettings())
    assert (predict(model, histories_of(readings)).last.life < 10).all()


def test_training_is_repeatable_and_learns_a_cap_from_few_units():
    first, second = (train_life_model(histories_of(fleet(5).readings), LifeSettings()) for _ in range(2))
    assert first.id == second.id
    assert 30 < first.cap < 80


@pytest.mark.parametrize(
    ("readings", "settings", "message"),
    [
        (fleet(4).readings, {}, "needs 5 units that ran to failure"),
        (changed(fleet(9).readings, **dict.fromkeys(SENSORS[:-1], 1.0)), {}, "No sensor changes"),
        (fleet(9).readings, {"settings": ("torque",)}, "'torque', which is no column"),
    ],
)
def test_what_cannot_be_learnt_from_is_refused(readings, settings, message):
    with pytest.raises(InputError, match=message):
        train_life_model(histories_of(readings), LifeSettings(**settings))


@pytest.mark.parametrize("method", ["network", "trend"])
def test_a_stored_model_gives_the_same_estimates(method):
    model = life_model(method=method)
    loaded = Model.from_bytes(with_parts(None, life=model)[0].to_bytes()).life
    assert loaded == model
    np.testing.assert_array_equal(*(LifeTracker(each).process(UNSEEN.readings).life for each in (model, loaded)))


def test_a_model_without_settings_can_be_stored():
    readings = fleet(12).readings
    steady = changed(readings.take(readings.values.to_table(["speed"])[:, 0] > 1600), speed=np.nan, load=np.nan)
    model = train_life_model(histories_of(steady), LifeSettings())
    loaded = Model.from_bytes(with_parts(None, life=model)[0].to_bytes()).life
    assert (loaded.gauge.regimes.settings, loaded.id) == ([], model.id)
    assert np.isfinite(predict(loaded, histories_of(steady)).last.life).all()


def test_a_model_whose_arrays_do_not_fit_is_refused():
    life = Model.from_bytes(with_parts(None, life=life_model())[0].to_bytes()).life
    life.gauge.sensors.append("one more")
    stored = with_parts(None, life=life)[0].to_bytes()
    with pytest.raises(InputError, match="wrong shape"):
        Model.from_bytes(stored)


@pytest.mark.parametrize("cycles", [True, False])
def test_alike_units_had_a_like_life_left(cycles):
    units = fleet(30, seed=2, cycles=cycles)
    readings = units.readings.take((units.left >= 15) & (units.left < 60))
    outlook = predict(life_model(cycles=cycles), Histories(readings, *np.zeros((2, len(readings)), bool)))
    lives = [outlook.alike(row)[0].life for row in range(30)]
    assert np.median(np.abs(np.subtract(lives, 15))) < 5


def test_late_costs_more_than_early():
    assert challenge_score(np.array([-13.0, 0, 10])) == pytest.approx(2 * (np.e - 1))


def test_cross_validation_tests_every_failed_unit_once():
    result = cross_validate(histories_of(fleet(7).readings), msgspec.structs.replace(LifeSettings(), cap=CAP))
    assert sorted(trial.name for trial in result.trials) == sorted(fleet(7).readings.source_names)
    assert result.model.training.failed < 7
    assert result.scores.rmse < result.scores.age_alone_rmse


def test_turbofans_are_told_within_ten_cycles(public_data):
    train, test = (histories_of(read_nasa(public_data / f"turbofans/{part}_FD001.txt")) for part in ("train", "test"))
    model = train_life_model(train, LifeSettings(cap=125))
    scores = evaluate_model(model, test, read_true_lives(public_data / "turbofans/RUL_FD001.txt")).scores
    assert (scores.cases, len(model.gauge.regimes.centres)) == (100, 1)
    assert scores.rmse < 10
