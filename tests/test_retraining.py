import json

import numpy as np
import pytest

from stream_app.engine.drift import DriftWatch
from stream_app.engine.retraining import challenge
from stream_app.engine.settings import EngineSettings, RetrainingSettings
from stream_app.records.batch import Signal
from stream_app.records.maintenance import alarms_in_service
from stream_app.records.times import from_datetime
from tests.support import batch_of, events_of, later_log, replayed_plant


def verdict(history, incumbent, **settings):
    return challenge(history, incumbent, EngineSettings(), RetrainingSettings(**settings))


def test_a_model_of_an_unchanged_plant_stays(plant_model):
    result = verdict(later_log(plant_model, changed=False), plant_model)
    assert (result.winner, result.reason[:9]) == (None, "no better")


def test_a_changed_plant_gets_a_model_that_was_tested_on_data_it_never_saw(plant_model):
    history = later_log(plant_model, changed=True)
    winner = verdict(history, plant_model).winner
    assert (winner.window, winner.training.settings) == (plant_model.window, plant_model.training.settings)
    assert np.count_nonzero(history.time > from_datetime(winner.training.last)) >= len(history) // 5
    assert (("TEMP_HIGH", "VIB_HIGH"), "CAVITATION") in {(rule.because, rule.alarm) for rule in winner.rules}


def test_a_candidate_that_is_worse_on_a_target_is_turned_down(plant_model):
    history = later_log(plant_model, changed=True)
    no_early_trips = history.take(~history.rows_of("TRIP") | (np.arange(len(history)) > 0.8 * len(history)))
    assert verdict(no_early_trips, plant_model).winner
    result = verdict(no_early_trips, plant_model, target=("TRIP",))
    assert (result.winner, result.reason[:13]) == (None, "worse on TRIP")


def test_history_that_the_model_was_trained_on_proves_nothing(plant_model, plant_log):
    assert "too few new alarms" in verdict(plant_log, plant_model).reason


def test_the_first_model_needs_only_to_beat_silence(plant_log):
    assert verdict(plant_log, None, window="10m").winner.rules
    assert "cannot train yet" in verdict(plant_log, None, window="2d").reason


def test_training_leaves_out_periods_out_of_service():
    log = [
        (1, "a", "A"),
        (2, "a", Signal.OUT_OF_SERVICE),
        (3, "a", "A"),
        (3, "b", "B"),
        (4, "a", Signal.IN_SERVICE),
        (5, "a", "C"),
    ]
    assert events_of(alarms_in_service(batch_of(log))) == [(1, "a", "A"), (3, "b", "B"), (5, "a", "C")]


@pytest.mark.parametrize(("later_rate", "trigger"), [(0.8, None), (0.4, "drift"), (0.99, None)])
def test_only_a_falling_hit_rate_is_drift(later_rate, trigger):
    watch, random = DriftWatch(), np.random.default_rng(0)
    watch.add(random.random(3000) < np.repeat([0.8, later_rate], 1500))
    assert (watch.trigger(1, 100), watch.trigger(50, 100)) == (None, trigger)


def test_a_retraining_replay_recovers_from_a_change_and_settles_every_prediction(plant_model):
    history = later_log(plant_model, changed=True)

    def run(retrain_every):
        messages = [json.loads(line) for line in replayed_plant(history, plant_model, retrain_every)]
        messages = [message for message in messages if message["type"] != "flood"]
        return messages, sum(message.get("result") == "hit" for message in messages)

    (messages, hits), (_, hits_without) = run("5d"), run("off")
    assert hits > 1.1 * hits_without
    assert len({message.get("model") for message in messages} - {None}) > 1
    last = messages[-1]["issued_at"]
    open_ones = [
        message for message in {message["id"]: message for message in messages}.values() if "revision" in message
    ]
    assert all(message["window_end"][:10] >= last[:10] for message in open_ones)
