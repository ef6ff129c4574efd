"""Readings through the whole engine: symptoms in the rules, health and advice."""

import json

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_app.engine.lesson import Lesson
from stream_app.engine.levels import candidate_levels, observe_symptoms
from stream_app.engine.model import Model
from stream_app.engine.plant import Plant
from stream_app.engine.retraining import challenge
from stream_app.engine.rulebook import Rulebook
from stream_app.engine.settings import EngineSettings, LessonSettings, RetrainingSettings, SensorSettings
from stream_app.engine.symptoms import Level
from stream_app.kafka.journal import Entry, Report
from stream_app.kafka.merge import Merge, ranked_times
from stream_app.progress import unwatched
from stream_app.records.batch import AlarmBatch, Signal, is_symptom
from stream_app.records.durations import DAY, SECOND
from stream_app.records.readings import ReadingBatch, Values
from stream_app.rules.settings import MiningSettings
from stream_app.simulator.sensors import simulate_sensors
from tests.support import batch_of, model_of, replayed_plant, rule

HOT = Level("temperature", 82.0, True)


def trained(log):
    return Lesson(log, *LessonSettings.of("10m", {}), {}).train(unwatched)


def hot_model():
    model = model_of([rule([HOT.symptom, "LUBE_LOW"], "TRIP")])
    return msgspec.structs.replace(model, symptoms=[HOT.symptom], levels=[HOT])


def temperatures(*readings):
    times, values = np.transpose(readings)
    values = Values.of_table(values[:, None], ["temperature"])
    return AlarmBatch.of_readings(
        ReadingBatch((times * SECOND).astype(int), np.zeros(len(times), np.int32), ["a"], values)
    )


def by_topic_and_source(lines):
    groups = {}
    for message in map(json.loads, lines):
        groups.setdefault((message["type"], message["source"]), []).append(message)
    return groups


def test_the_miner_finds_the_symptoms_that_lead_to_trips(showcase):
    precise = [rule.because for rule in showcase.model.rules if rule.alarm == "TRIP" and rule.precision > 0.7]
    assert any(len(because) == 1 and because[0].startswith("temperature above") for because in precise)
    assert any("LUBE_LOW" in because and because[0].startswith("vibration") for because in precise)
    assert not any(is_symptom(rule.alarm) for rule in showcase.model.rules)
    assert Model.from_bytes(showcase.model.to_bytes()).id == showcase.model.id


def test_sensors_that_tell_nothing_leave_the_model_as_it_would_be():
    run = simulate_sensors(10, 20, seed=3, telling=False)
    assert trained(run.events()).id == trained(run.alarms).id


def test_sensors_tell_nothing_merely_by_being_read_while_the_machine_runs():
    events = simulate_sensors(10, 20, seed=3, telling=False).events()
    assert trained(events.take(events.time % DAY < DAY // 2)).symptoms == []


def test_a_level_is_a_symptom_once_in_each_window_that_shows_it():
    readings = temperatures((1, 70), (2, 83), (3, 90), (12, 85), (21, 82), (35, 99))
    events = observe_symptoms(readings, hot_model(), SensorSettings(), unwatched)
    assert (events.time // SECOND).tolist() == [2, 12, 35]
    log = AlarmBatch.join([readings, batch_of([(15, "a", "LUBE_LOW"), (25, "a", "LUBE_LOW")])]).in_time_order()
    prediction = json.loads(replayed_plant(log, hot_model())[0])
    assert (prediction["because"], prediction["issued_at"][-3:]) == (["temperature above 82", "LUBE_LOW"], "15Z")


def test_readings_out_of_service_are_passed_over():
    actions = batch_of([(0, "a", Signal.OUT_OF_SERVICE), (20, "a", Signal.IN_SERVICE)])
    log = AlarmBatch.join([actions, temperatures((2, 90), (12, 90), (22, 90))]).in_time_order()
    results = Plant(Rulebook(hot_model(), EngineSettings()), SensorSettings()).process(log)
    assert (results.skipped["out of service"], results.symptoms.time.tolist()) == (2, [22 * SECOND])


@settings(max_examples=6)
@given(st.lists(st.integers(0, 330_000), min_size=1, max_size=8))
def test_no_cut_or_restore_changes_any_message(showcase, cuts):
    log, rulebook = showcase.future.take(slice(330_000)), Rulebook(showcase.model, EngineSettings())
    plant, lines = Plant(rulebook, SensorSettings()), []
    for number, rows in enumerate(np.split(np.arange(len(log)), sorted(cuts))):
        lines += bytes(plant.process(log.take(rows).compact()).json_lines()).splitlines()
        plant = Plant(rulebook, SensorSettings(), plant.to_bytes()) if number % 2 == 0 else plant
    lines += bytes(plant.advance(log.time[-1]).json_lines()).splitlines()
    expected = by_topic_and_source(replayed_plant(log, showcase.model))
    assert {kind for kind, _ in expected} == {"prediction", "outcome", "anomaly", "flood", "health"}
    assert by_topic_and_source(lines) == expected


def test_no_message_depends_on_what_comes_after_it(showcase):
    log = showcase.future.take(slice(200_000))
    whole = set(replayed_plant(log, showcase.model))
    early = [line for line in replayed_plant(log.take(slice(90_000)), showcase.model) if b'"outcome"' not in line]
    assert len(early) > 100
    assert set(early) <= whole


def test_health_carries_advice_and_a_replacement_renews_the_unit(showcase):
    health = by_topic_and_source(replayed_plant(showcase.future, showcase.model))["health", "feed-pump-1"]
    alert = next(number for number, message in enumerate(health) if message["alert"])
    renewed = next(number for number, message in enumerate(health) if number and message["cycle"] == 1)
    assert alert < renewed
    assert not health[renewed]["low_life"]
    assert {message["action"] for message in health[10:renewed]} == {"run on", "replace"}
    assert health[renewed - 1]["reason"]


def test_retraining_mines_symptoms_from_the_history_and_keeps_the_life_model(showcase):
    stale = msgspec.structs.replace(showcase.model, rules=[], symptoms=[])
    history = observe_symptoms(showcase.future, stale, SensorSettings(), unwatched)
    winner = challenge(history, stale, EngineSettings(), RetrainingSettings()).winner
    assert any(item.alarm.startswith("\0:temperature") for rule in winner.rules for item in rule.items)
    assert (winner.life, winner.policy, winner.levels) == (stale.life, stale.policy, stale.levels)
    assert winner.training.settings == MiningSettings()


def test_a_silent_source_is_forgotten_with_its_open_episode():
    plant = Plant(None, SensorSettings.of({"warmup": 50}))
    plant.process(temperatures(*((step, step % 3 + 50 * (step > 80)) for step in range(90))))
    endings = [[notice.ending for notice in plant.forget(DAY, 2 * DAY).notices] for _ in range(4)]
    assert endings == [[], [], ["interrupted"], []]


@pytest.mark.parametrize(("lag", "predicted", "late_symptoms"), [(1, 1, 0), (5, 0, 1)])
def test_a_lagging_topic_is_waited_for_a_stated_time(lag, predicted, late_symptoms):
    """Alarms of a hundred seconds arrive at once, and their readings `lag` seconds later."""
    alarms, readings = batch_of([(5, "a", "LUBE_LOW"), (100, "a", "OTHER")]), temperatures((2, 90))
    merge, plant, counts = Merge(), Plant(Rulebook(hot_model(), EngineSettings()), SensorSettings()), []
    for now in range(10):
        batch = {0: alarms, lag: readings}.get(now, batch_of([]))
        reached = int(ranked_times(batch).min()) if len(batch) else None
        reports = [Report(number, reached if number == (now > 0) else None, True, SECOND, True) for number in (0, 1)]
        origins = np.full(len(batch), int(now > 0)), np.arange(len(batch))
        entry = Entry(0, [("alarms", 0), ("readings", 0)], reports, None, batch, *origins)
        released, elapsed = merge.add(entry, now * SECOND, patience=2 * SECOND)
        assert elapsed == SECOND  # waiting stops no clock
        counts.append(plant.process(released.batch).counts())
    assert sum(count["predictions", "first"] for count in counts) == predicted
    assert sum(count["skipped", "late symptom"] for count in counts) == late_symptoms


def test_sensors_that_report_in_turn_all_get_levels_in_a_long_log():
    table = np.random.default_rng(0).normal(size=(300_000, 2))
    table[::2, 0] = table[1::2, 1] = np.nan
    assert {level.sensor for level in candidate_levels(Values.of_table(table, ["flow", "heat"]))} == {"flow", "heat"}
