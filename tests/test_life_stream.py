import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_app.life.ageing import BLANK_CLOCK, age_units
from stream_app.life.deviations import deviations
from stream_app.life.estimators import run_networks
from stream_app.life.explaining import notes
from stream_app.life.features import follow_one
from stream_app.life.layout import Column, Fault, Grade
from stream_app.life.settings import HealthSettings
from stream_app.life.tracker import LifeTracker
from stream_app.life.watcher import HealthWatcher
from stream_app.records.durations import HOUR, MINUTE
from stream_app.records.readings import ReadingBatch, Values
from stream_app.simulator.wear import SENSORS, simulate_wear
from tests.naive import life as naive
from tests.wearing import CAP, CHANNELS, LIFE, changed, coverage, fleet, histories_of, life_model, rmse

UNSEEN = fleet(60, seed=1)


def tracked(readings, **kind):
    return LifeTracker(life_model(**kind)).process(readings)


def watcher(stored=None, threshold=None, **kind):
    return HealthWatcher(life_model(**kind), HealthSettings(life_threshold=threshold), stored)


def untidy(seed, cycles=True):
    """Several lives a source, with gaps, strange regimes, spikes, and readings that say nothing."""
    readings, random = fleet(4, seed, readings=130, cycles=cycles).readings, np.random.default_rng(seed)
    table, cycle = readings.values.to_table(CHANNELS), readings.values.cycle.copy()
    table[random.random(table.shape) < 0.1] = np.nan
    table[random.random(table.shape) < 0.01] = -1e300
    table[random.random(len(table)) < 0.05] = cycle[random.random(len(table)) < 0.05] = np.nan
    table[(readings.source == 3) & (np.arange(len(table)) < 100), 2:] = np.nan
    return msgspec.structs.replace(readings, values=Values.of_table(table, CHANNELS, cycle))


@given(st.lists(st.tuples(st.integers(0, 40) | st.just(np.nan), st.booleans()), min_size=1), st.booleans())
def test_ages_equal_the_naive_ones(rows, in_cycles):
    clock, replaced = np.array(rows, float).T
    clock, count = clock if in_cycles else np.nan_to_num(clock), len(rows)
    values = Values.of_table(np.empty((count, 0)), [], clock)
    batch = ReadingBatch(np.nan_to_num(clock).astype(np.int64) * HOUR, np.zeros(count, np.int32), ["a"], values)
    ages = age_units(batch, in_cycles, np.zeros(count, np.int64), replaced > 0, BLANK_CLOCK[None].copy())
    np.testing.assert_array_equal(ages.age, naive.ages(clock, replaced, in_cycles))


@pytest.mark.parametrize("seed", range(3))
def test_features_and_networks_equal_the_naive_ones(seed):
    model, random = life_model(), np.random.default_rng(seed)
    gauge, [run] = model.gauge, histories_of(fleet(1, seed).readings).runs(True)
    rows = np.flatnonzero(random.random(len(run.readings)) < 0.7)
    table, ages = run.readings.values.to_table(gauge.channels)[rows], run.ages.take(rows)
    table[1:][random.random(table[1:].shape) < 0.2] = np.nan
    seen = deviations(gauge, table, np.zeros(len(rows), np.int64), np.full((1, 2), np.nan))
    values = follow_one(gauge, ages, seen).values
    for end in (3, 20, len(rows)):
        *levels, start = naive.averages(gauge, ages.age[:end], seen.regime[:end], seen.sensors[:end])
        expected = np.concatenate([*(level - start for level in levels), start])
        np.testing.assert_allclose(values[end - 1, : len(expected)], expected, atol=1e-9)
    line = naive.log_wear_line(gauge, ages.age, values[:, Column.INDEX], seen.sensors)
    np.testing.assert_allclose(values[-1, [Column.INTERCEPT, Column.SLOPE]], line)
    for networks in (model.estimator.whole, model.estimator.partial):
        many = np.tile(values, (6, 1))
        np.testing.assert_allclose(run_networks(networks, many), naive.networks(networks, many), atol=1e-2)


@settings(max_examples=12)
@given(st.integers(0, 99), st.booleans(), st.lists(st.tuples(st.integers(0, 520), st.integers(0, 9)), max_size=8))
def test_messages_depend_on_no_cut_restore_or_other_source(seed, cycles, cuts):
    readings = untidy(seed, cycles)
    resets = {row: readings.source_names[source] for row, source in cuts if source < 4}

    def run(edges, restoring=False, only=None):
        current, found, lows = watcher(cycles=cycles), {}, np.zeros(len(readings), bool)
        for start, end in zip(edges, [*edges[1:], len(readings)], strict=True):
            current = watcher(current.to_bytes(), cycles=cycles) if restoring else current
            if start in resets:
                current.reset(resets[start])
            rows = np.arange(start, end)[slice(None) if only is None else readings.source[start:end] == only]
            messages, their_rows, lows[rows] = current.process(readings.take(rows))
            found |= zip(rows[their_rows].tolist(), map(msgspec.json.encode, messages), strict=True)
        return found, lows.tolist(), current.to_bytes()

    few = sorted({0, *resets})
    whole = run(few)
    assert len(whole[0]) > 20
    assert run(sorted({*few, *(row for row, _ in cuts), 1, 2, 3}), restoring=True) == whole
    assert run(few, only=2)[0] == {row: text for row, text in whole[0].items() if readings.source[row] == 2}


@pytest.mark.parametrize("method", ["network", "trend"])
def test_streamed_estimates_equal_those_of_one_batch(method):
    readings, tracker = untidy(0), LifeTracker(life_model(method=method))
    whole, singly = tracked(readings, method=method), [tracker.process(batch) for batch in readings.slices(1)]
    for column, parts in zip(whole, zip(*singly, strict=True), strict=True):
        np.testing.assert_array_equal(column, np.concatenate(parts))


@pytest.mark.parametrize("threshold", [None, 30, 1000])
def test_messages_and_alerts_are_the_naive_ones(threshold):
    for source in range(5):
        readings = UNSEEN.readings.take(UNSEEN.readings.source == source)
        estimates, (messages, rows, low) = tracked(readings), watcher(threshold=threshold).process(readings)
        cases = np.where(estimates.refusal, -estimates.refusal, estimates.grade)
        told, alerts = naive.messages(estimates.life, estimates.index, cases, threshold or CAP / 4, CAP)
        assert rows.tolist() == told
        assert [row for row, message in zip(rows, messages, strict=True) if message.alert] == alerts
        assert low[rows].tolist() == [message.low_life for message in messages]
        assert not any(message.low_life and message.at_least for message in messages)


def test_each_life_gets_one_alert_before_its_failure():
    messages, rows, _ = watcher().process(UNSEEN.readings)
    alerts = [(message.source, UNSEEN.left[row]) for message, row in zip(messages, rows, strict=True) if message.alert]
    assert sorted(source for source, _ in alerts) == sorted(UNSEEN.readings.source_names)
    assert all(3 <= left <= 30 for _, left in alerts)
    assert len({message.id for message in messages}) == len(messages)


def test_a_fast_sensor_gives_few_more_messages():
    fast = simulate_wear(1, 3, typical_life=60 * LIFE, interval=MINUTE, cycles=False)
    watching = watcher(cycles=False)
    watching.reset("pump-1")
    messages, rows, _ = watching.process(fast.readings)
    assert len(messages) < 60
    assert (
        np.abs([m.life - min(fast.left[row] / 60, CAP) for m, row in zip(messages, rows, strict=True) if m.life]).mean()
        < 6
    )


def test_sensors_may_come_one_to_a_reading():
    readings = UNSEEN.readings.take(UNSEEN.readings.source == 0)
    values, rows = readings.values, np.repeat(np.arange(len(readings)), len(CHANNELS))
    single = Values(np.arange(len(rows) + 1), values.channel, values.value, values.cycle[rows], values.channel_names)
    apart = tracked(ReadingBatch(readings.time[rows], readings.source[rows], readings.source_names, single))
    np.testing.assert_allclose(apart.life[len(CHANNELS) - 1 :: len(CHANNELS)], tracked(readings).life, atol=0.01)


def test_sources_without_the_models_sensors_get_no_messages():
    readings = changed(UNSEEN.readings, **dict.fromkeys(SENSORS[:-1], np.nan))
    messages, rows, low = watcher().process(readings)
    assert (messages, len(rows), low.any(), len(low)) == ([], 0, False, len(readings))


@pytest.mark.parametrize("counter_runs_on", [False, True])
def test_a_replacement_gives_a_new_unit(counter_runs_on):
    old, new = (fleet(1, seed).readings for seed in (5, 6))
    watching = watcher()
    assert watching.process(old)[2][-1]
    watching.reset("pump-1")
    values = msgspec.structs.replace(new.values, cycle=new.values.cycle + counter_runs_on * len(old))
    messages, _, low = watching.process(msgspec.structs.replace(new, values=values))
    assert not low[0]
    assert [message.life for message in messages] == [message.life for message in watcher().process(new)[0]]


def test_a_forgotten_source_leaves_no_state():
    watching = watcher()
    watching.process(UNSEEN.readings)
    watching.forget([*UNSEEN.readings.source_names, "never seen"])
    assert watching.to_bytes() == watcher().to_bytes()
    assert watching.process(UNSEEN.readings)[0] == watcher().process(UNSEEN.readings)[0]


def test_a_unit_first_seen_in_mid_life_is_not_taken_for_new():
    rows = UNSEEN.left < 30
    late, whole = tracked(UNSEEN.readings.take(rows)), tracked(UNSEEN.readings).take(rows)
    assert np.nanmax(late.life) < CAP
    assert rmse(late, UNSEEN.left[rows]) < 6
    assert coverage(late, UNSEEN.left[rows]) > 0.72
    assert np.nanmean(late.high - late.low) > np.mean((whole.high - whole.low)[~np.isnan(late.life)])


def test_without_cycles_a_unit_is_new_only_after_a_replacement():
    readings, tracker = fleet(2, 1, cycles=False).readings, LifeTracker(life_model(cycles=False))
    tracker.reset("pump-1")
    estimates = tracker.process(readings)
    assert ((estimates.grade == Grade.WHOLE) == (readings.source == 0)).all()


def test_another_model_starts_features_again_and_keeps_the_alert():
    readings = UNSEEN.readings.take(UNSEEN.readings.source == 0)
    before = watcher(threshold=25, method="trend")
    assert before.process(readings.take(slice(-8)))[2][-1]
    messages, _, low = watcher(before.to_bytes(), threshold=25).process(readings.take(slice(-8, None)))
    assert messages[0].note == "No estimate: the history is too short."
    assert messages[-1].note == "Less certain: the unit was not followed from new."
    assert low.all()
    assert not any(message.alert for message in messages)


def test_a_missing_sensor_widens_the_interval_and_is_named():
    lacking, whole = tracked(changed(UNSEEN.readings, vibration=np.nan)), tracked(UNSEEN.readings)
    assert np.nanmean(lacking.high - lacking.low) > 1.1 * np.nanmean(whole.high - whole.low)
    assert coverage(lacking, UNSEEN.left) > 0.75
    assert notes(life_model(), lacking)[-1] == "Less certain: no recent values of vibration."


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        ({"speed": 1200}, Fault.UNSEEN_REGIME),
        ({"load": np.nan}, Fault.NO_SETTINGS),
        (dict.fromkeys(SENSORS, 9999), Fault.OUT_OF_RANGE),
        (dict.fromkeys(set(SENSORS) - {"motor_current"}, np.nan), Fault.FEW_SENSORS),
    ],
)
def test_readings_unlike_those_of_training_are_refused(change, refusal):
    estimates = tracked(changed(UNSEEN.readings, **change))
    assert np.isnan([estimates.life, estimates.low, estimates.high, estimates.index]).all()
    assert set(estimates.refusal) == {refusal}


def test_three_cycles_or_none_give_no_estimate():
    short = tracked(UNSEEN.readings.take(UNSEEN.readings.values.cycle <= 3))
    assert set(short.refusal) == {Fault.SHORT_HISTORY}
    [message] = watcher().process(fleet(1, cycles=False).readings)[0]
    assert (message.life, message.note) == (
        None,
        "No estimate: the model counts cycles, and the readings have no cycle.",
    )


def test_the_driving_sensors_are_those_of_the_way_a_unit_fails():
    last = {message.source: message for message in watcher().process(UNSEEN.readings)[0]}
    leaders = [message.sensors[0] for message in last.values()]
    bearings = sum(name in ("vibration", "bearing_temperature") for name in leaders)
    seals = sum(name in ("seal_leakage", "discharge_pressure") for name in leaders)
    assert min(bearings, seals) > 18
    assert bearings + seals == len(leaders)
