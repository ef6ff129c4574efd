import pickle

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import compose, preprocessing
from river.anomaly import QuantileFilter

from stream_app.anomaly.channels import MAX_CHANNELS
from stream_app.anomaly.detector import AnomalyDetector
from stream_app.anomaly.scorer import Scorer
from stream_app.anomaly.scoring import score_readings
from stream_app.anomaly.settings import AnomalySettings, MethodSettings
from stream_app.anomaly.state import MAX_CLUSTERS
from stream_app.anomaly.summaries import FEATURES, restore, summarise
from stream_app.anomaly.timeeval import macro_weights, score_offline
from stream_app.errors import InputError
from stream_app.records.durations import DAY, MINUTE, SECOND
from stream_app.records.readings import ReadingBatch, Values
from stream_app.records.times import from_datetime
from tests.naive import dbstream as naive

SEEDS = st.integers(0, 2**32 - 1)


def readings_of(table, interval=MINUTE, time=None):
    table = np.asarray(table, float).reshape(len(table), -1)
    values = Values.of_table(table, [f"c{n}" for n in range(table.shape[1])])
    time = np.arange(len(table)) * interval if time is None else time
    return ReadingBatch(time, np.zeros(len(table), np.int32), ["pump"], values)


def scored(table, interval=MINUTE, time=None, **options):
    return score_readings(readings_of(table, interval, time), AnomalySettings(**options), MethodSettings())


def machine(count, channels=3, seed=0):
    """A cycle of 25 readings in each channel, and noise."""
    return np.sin(np.arange(count)[:, None] * 2 * np.pi / 25 + np.arange(channels)) + np.random.default_rng(
        seed
    ).normal(0, 0.2, (count, channels))


def opened_at(scores, interval=MINUTE):
    return [from_datetime(episode.started_at) // interval for episode in scores.episodes()]


@settings(max_examples=40)
@given(SEEDS, st.integers(1, 4), st.sampled_from([0.1, 0.2, 0.4]), st.sampled_from([0.001, 0.05, 2.0]),
       st.sampled_from([7, 50]), st.sampled_from([0.05, 0.3]), st.sampled_from([0.0, 1.5]))  # fmt: skip
def test_the_offline_score_is_that_of_a_plain_dbstream(seed, length, radius, fading, gap, alpha, min_weight):
    table = np.random.default_rng(seed).normal(size=(220, 1 + seed % 2)).cumsum(axis=0)
    parameters = {"radius": radius, "fading": fading, "gap": gap, "alpha": alpha, "min_weight": min_weight}
    found = score_offline(table, MethodSettings(method="timeeval", subsequence=length, **parameters))
    assert found == pytest.approx(naive.timeeval_scores(table, length, **parameters), abs=1e-9)


def test_at_the_cap_the_lightest_cluster_makes_room():
    points = np.array([[0.0]] * 5 + [[1.0], [2.0], [3.0]])
    weights = macro_weights(points, 1, MethodSettings(method="timeeval", max_clusters=2, fading=0.001))
    assert weights.round(1).tolist() == [5] * 5 + [0, 0, 1]


@given(SEEDS, st.integers(4, 40))
def test_running_summaries_are_those_of_each_subsequence(seed, length):
    values = np.random.default_rng(seed).standard_cauchy(100) * 10
    ring, summaries = np.zeros(100), np.empty((100, FEATURES))
    summarise(values, 1.0, 2.0, length, ring, np.zeros(FEATURES), summaries)
    assert restore(ring, 1.0, 2.0) == pytest.approx(values)
    for end in (length + 1, 70, 100):
        assert summaries[end - 1] == pytest.approx(naive.summary(ring[:end], length), abs=1e-5)


def rough_readings(seed, count=1500):
    """Three sources, with holes, jumps, wild values, and channels that come late or go."""
    random = np.random.default_rng(seed)
    table = random.normal(size=(count, 4)) + 8 * (random.random((count, 4)) < 0.004).cumsum(axis=0)
    table[random.random(table.shape) < 0.1] = np.nan
    table[random.random(table.shape) < 0.002] = 1e300
    table[: random.integers(count), 0] = table[random.integers(count) :, 3] = np.nan
    time = random.integers(0, 3, count).cumsum() * MINUTE
    return ReadingBatch(
        time, random.integers(3, size=count, dtype=np.int32), list("abc"), Values.of_table(table, list("wxyz"))
    )


@settings(max_examples=25)
@given(SEEDS, st.lists(st.integers(0, 1500), max_size=12))
def test_no_cut_restore_or_other_source_changes_a_score_or_a_message(seed, cuts):
    readings, options = rough_readings(seed), AnomalySettings(warmup=60, accept_after=50)
    whole, scorer, parts = Scorer(options).process(readings), Scorer(options), []
    for number, rows in enumerate(np.split(np.arange(len(readings)), sorted(cuts))):
        parts.append(scorer.process(ReadingBatch.join([readings.take(rows)])))
        scorer = Scorer(options, scorer.to_bytes()) if number % 2 else scorer
    assert whole.messages
    assert [message for part in parts for message in part.messages] == whole.messages
    np.testing.assert_array_equal(np.concatenate([part.results.score for part in parts]), whole.results.score)
    alone = Scorer(options).process(readings.take(readings.source == 1))
    assert alone.messages == [message for message in whole.messages if message.source == "b"]
    assert not np.isinf(whole.results.score).any()
    assert scorer.cluster_counts().max() <= MAX_CLUSTERS


def test_a_score_is_final_within_128_points():
    table = machine(3000)
    table[2400:] += 5
    whole, cut_short = scored(table, warmup=1000), scored(table[:2450], warmup=1000)
    assert whole.score[: 2450 - 127] == pytest.approx(cut_short.score[: 2450 - 127])
    assert (whole.anomaly[: 2450 - 127] == cut_short.anomaly[: 2450 - 127]).all()
    assert not whole.score[:1000].any()


FAULTS = {
    "shift": lambda part: part + 1.5,
    "noise": lambda part: part + np.random.default_rng(1).normal(0, 1, len(part)),
    "stuck": lambda part: np.full_like(part, part[0]),
    "faster": lambda part: np.sin(np.arange(len(part))),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_a_fault_is_one_episode_that_names_its_sensor(fault, unit):
    table = machine(3000)
    table[2000:2300, 1] = FAULTS[fault](table[2000:2300, 1])
    scores = scored((table + 1000) * unit)
    (episode,) = scores.episodes()
    assert 2000 <= opened_at(scores)[0] < 2030
    assert (episode.ending, episode.sensors[0].sensor) == ("recovered", "c1")
    assert [message.revision for message in scores.messages] == list(range(1, len(scores.messages) + 1))
    assert scores.anomaly[2030:2260].all()
    assert not scores.anomaly[2330:].any()
    assert scores.score[2030:2260].min() > scores.score[:1900].max()


def test_a_spike_opens_an_episode_at_once_and_a_second_one_does_too():
    table = machine(4000)
    table[[1500, 3000], 0] = -9999
    assert opened_at(scored(table)) == [1500, 3000]


@pytest.mark.parametrize(
    ("interval", "accept_after", "readings"), [(MINUTE, "auto", 1440), (SECOND, "auto", 10_000), (MINUTE, 3000, 3000)]
)
def test_a_lasting_change_stays_an_anomaly_until_the_stated_time(interval, accept_after, readings):
    table = machine(16_000)
    table[1000:, 2] += 3
    table[15_000:15_200, 0] += 2
    scores = scored(table, interval, accept_after=accept_after)
    change, fault = scores.episodes()
    assert change.ending == "accepted"
    assert (from_datetime(change.time) - from_datetime(change.started_at)) / interval == pytest.approx(readings, 0.02)
    assert scores.anomaly[1010 : 900 + readings].all()
    assert (fault.ending, fault.sensors[0].sensor) == ("recovered", "c0")


def test_a_slow_drift_is_followed_however_far_it_goes():
    table = machine(120_000, 2) + np.arange(120_000)[:, None] * [0.0004, 0]
    table[119_000:119_200, 0] += 3
    openings = opened_at(scored(table, SECOND), SECOND)
    assert len(openings) <= 3
    assert 119_000 <= openings[-1] < 119_030


def test_a_long_drift_does_not_hide_a_jump():
    table = np.random.default_rng(1).normal(size=(30_000, 2)) + np.arange(30_000)[:, None] * [0.001, 0]
    table[28_000:28_200, 0] += 6
    assert scored(table).anomaly[28_010:28_150].all()


@pytest.mark.parametrize("noise", ["normal", "laplace", "standard_cauchy"])
def test_false_episodes_keep_near_their_budget(noise):
    table = getattr(np.random.default_rng(0), noise)(size=(200_000, 2))
    often, seldom = (len(scored(table, false_alarm_every=every).episodes()) for every in (2000, 50_000))
    assert seldom < often <= 1.3 * 100
    assert seldom <= 4 + 20


@pytest.mark.parametrize("sensor", [0, 1])
def test_spikes_that_use_up_the_budget_hide_no_lasting_fault(sensor):
    table = np.random.default_rng(0).normal(size=(30_000, 2))
    table[1000:28_000:300, 0] += 60
    table[29_000:29_600, sensor] += 3
    scores = scored(table)
    *spikes, fault = opened_at(scores)
    assert len(spikes) < 30
    assert 29_000 <= fault < 29_200
    assert scores.anomaly[29_250:29_550].all()


def test_lasting_changes_that_keep_coming_keep_near_the_budget_too():
    table = np.random.default_rng(0).normal(size=100_000) + 4 * (np.arange(100_000) % 1000 >= 750)
    assert 3 < len(scored(table, false_alarm_every=50_000).episodes()) <= 4 + 20


def test_holes_gaps_and_equal_times_are_no_anomalies_and_hide_none():
    table, random = np.random.default_rng(0).normal(size=(4000, 3)), np.random.default_rng(1)
    table[random.random(table.shape) < 0.2] = np.nan
    table[random.random(table.shape) < 0.01] = np.inf
    table[1500:2500, 0] = table[:1000, 1] = np.nan
    table[3500:3700, 1] += 3
    time = random.integers(0, 3, 4000).cumsum() * SECOND + 90 * DAY * (np.arange(4000) > 2000)
    scores = scored(table, time=time)
    assert [episode.sensors[0].sensor for episode in scores.episodes()] == ["c1"]
    assert np.isfinite(scores.score).all()
    assert 3500 <= np.flatnonzero(scores.anomaly)[0] < 3540


def test_the_jump_across_a_hole_or_a_gap_in_a_smooth_cycle_is_no_anomaly():
    steps = np.delete(np.arange(5000), slice(3000, 3140))
    table = np.sin(steps[:, None] / [15, 9]) + np.random.default_rng(0).normal(0, 0.02, (len(steps), 2))
    table[1500:1530, 0] = table[2200:2206] = np.nan
    table[3020, 1] = 9
    assert opened_at(scored(table, time=steps * MINUTE))[0] == steps[3020]


@pytest.mark.parametrize("every", [5, 150])
def test_a_sensor_that_comes_to_report_less_often_still_counts(every):
    table, steps = np.random.default_rng(0).normal(size=(30_000, 2)), np.arange(30_000)
    table[28_000:, 1] += 10
    table[(steps > 2000) & (steps % every > 0), 1] = np.nan
    scores = scored(table)
    assert 28_000 <= opened_at(scores)[-1] < 28_000 + 3 * every
    assert scores.episodes()[-1].sensors[0].sensor == "c1"


def test_the_budget_holds_for_readings_that_come_in_short_bursts():
    table, steps = np.random.default_rng(0).normal(size=60_000), np.arange(60_000)
    table[1038::600] += 12
    time = (steps // 60 * 3600 + steps % 60) * SECOND
    assert 3 < len(scored(table, time=time, false_alarm_every=50_000).episodes()) <= 4 + 20


@pytest.mark.parametrize("period", [12, 24, 30, 120])
@pytest.mark.parametrize("shape", [lambda phase: phase, lambda phase: phase < 0.5])
def test_edges_that_the_warm_up_showed_open_no_episodes(shape, period):
    table = shape(np.arange(6000) % period / period) * 1.0
    table[5000:5200] += 3
    assert opened_at(scored(table)) == [5000]


def test_a_jump_within_the_range_of_a_slow_cycle_is_seen():
    table = 5 * np.sin(np.arange(20_000) * 2 * np.pi / 1440) + np.random.default_rng(0).normal(size=20_000)
    table[18_000:18_200] += 6
    assert 18_000 <= opened_at(scored(table, warmup=2880))[0] < 18_020


def test_a_constant_channel_is_calm_until_it_moves():
    table = np.column_stack([machine(2000, 1), np.zeros(2000), np.full(2000, 7.0)])
    assert not scored(table).episodes()
    table[1500:, 2] = 8
    assert opened_at(scored(table)) == [1500]


def test_sensors_that_report_in_turn_are_scored_together():
    table = np.random.default_rng(0).normal(size=(9000, 3))
    table[6000:6600, 2] += 4
    table[np.arange(9000)[:, None] % 3 != np.arange(3)] = np.nan
    (episode,) = scored(table, SECOND).episodes()
    assert (episode.sensors[0].sensor, episode.ending) == ("c2", "recovered")


def test_a_restart_closes_the_episode_and_warms_up_anew():
    table, scorer = machine(2000), Scorer(AnomalySettings())
    table[900:] += 10
    assert len(scorer.process(readings_of(table[:1000])).messages) >= 1
    assert [message.ending for message in scorer.interrupt("pump", restart=True)] == ["interrupted"]
    later = scorer.process(readings_of(table[1000:]))
    assert (later.messages, int(np.isnan(later.results.score).sum())) == ([], 400)
    assert (scorer.forget({"pump"}), scorer.channels.sources) == ([], {})


def test_too_many_channels_are_refused():
    with pytest.raises(InputError, match="may have 500 sensors"):
        scored(np.zeros((3, MAX_CHANNELS + 1)))


def test_a_snapshot_with_an_index_out_of_range_is_refused():
    scorer = Scorer(AnomalySettings())
    scorer.process(readings_of(machine(500)))
    scorer.channels.state.channels["head"][1] = 400
    with pytest.raises(InputError, match="damaged"):
        Scorer(AnomalySettings(), scorer.to_bytes())


def test_the_detector_scores_one_at_a_time_as_in_a_batch():
    readings = rough_readings(3)
    frame = pd.DataFrame(readings.values.to_table(list("wxyz")), columns=list("wxyz"))
    one, scores = AnomalyDetector(warmup=100, accept_after=200), []
    for number, row in enumerate(frame.to_dict("records")):
        one.score_one({"x": 1e9, "unheard of": 1})  # scoring changes nothing
        scores.append(one.score_one(row | {"quality": "Bad"}))
        one.learn_one(row | {"quality": None} if number % 7 else row)
        one = pickle.loads(pickle.dumps(one)) if number == 700 else one
    many = one.clone()
    assert many.score_many(frame).tolist() == pytest.approx(scores)
    many.learn_many(frame[:800])
    assert many.score_learn_many(frame[800:]).tolist() == pytest.approx(scores[800:])


def test_the_detector_works_in_a_river_pipeline():
    table = machine(1500, 2)
    table[1400:, 0] += 4
    pipeline = compose.Pipeline(preprocessing.StandardScaler(), QuantileFilter(AnomalyDetector(), q=0.99))
    flags = []
    for row in table:
        reading = dict(enumerate(row))
        flags.append(pipeline["QuantileFilter"].classify(pipeline.score_one(reading)))
        pipeline.learn_one(reading)
    assert all(flags[1400:1410])
    assert np.mean(flags[600:1400]) < 0.05


def test_settings_take_times_or_counts():
    assert AnomalySettings(accept_after="2h").acceptance.time == 120 * MINUTE
    assert msgspec.convert({"accept_after": "500"}, AnomalySettings).acceptance.readings == 500
    with pytest.raises(InputError, match="above 0"):
        AnomalySettings(false_alarm_every=0)
