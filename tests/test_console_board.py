"""The console's state, from messages in any order that topics allow and at any moment of a replay."""

import random
import tracemalloc
from collections import Counter, deque

import msgspec
import numpy as np
import pytest

from stream_app.console.board import Board, Limits, Record
from stream_app.console.feed import PlantClock
from stream_app.console.recording import Recording
from stream_app.console.views.plant import Precision
from stream_app.records.durations import DAY, HOUR, SECOND
from stream_app.records.messages import Outcome, Output, Prediction
from stream_app.records.times import to_datetime
from tests.consoles import anomaly, flood, health, outcome, prediction, reject
from tests.support import replayed


@pytest.fixture(scope="module")
def lines(plant_log, plant_model):
    return b"".join(line + b"\n" for line in replayed(plant_log.take(slice(8000)), plant_model, min_probability=0.2))


@pytest.fixture(scope="module")
def messages(lines):
    return msgspec.json.Decoder(Output).decode_lines(lines)


@pytest.mark.parametrize("outcomes_share", [0.01, 0.5, 0.99])
def test_outcomes_may_overtake_their_predictions(messages, outcomes_share, monkeypatch):
    monkeypatch.setattr(Board, "RULE_RECORD", 10**6)
    predictions, outcomes = (deque(m for m in messages if type(m) is kind) for kind in (Prediction, Outcome))
    last, results = {p.id: p for p in predictions}, {o.id: o.result for o in outcomes}
    assert any(p.revision > 1 for p in predictions)
    board, chance = Board(), random.Random(0)
    while predictions or outcomes:
        first = outcomes if chance.random() < outcomes_share else predictions
        board.take([(first or outcomes or predictions).popleft()])

    assert dict(board.open) == {id_: p for id_, p in last.items() if id_ not in results} != {}
    assert {rule: len(record) for rule, record in board.rule_records.items()} == Counter(last[i].rule for i in results)
    hits = Counter(last[id_].rule for id_, result in results.items() if result == "hit")
    assert {rule: record.hits for rule, record in board.rule_records.items() if record.hits} == hits


def test_any_moment_of_a_recording_has_what_was_open_then(lines, messages, plant_log):
    recording = Recording(stride=50)
    recording.add(lines)
    recording.add(b"")
    ended = {m.id: min(m.issued_at, m.window_end) for m in messages if type(m) is Outcome}
    jumps = np.random.default_rng(0).choice(plant_log.time[:8000], 15).tolist()
    for time in [jump + step * HOUR for jump in jumps for step in (0, 1, -1)]:
        now = to_datetime(time)
        issued = {m.id: m for m in messages if type(m) is Prediction and m.issued_at <= now}
        expected = {id_: m for id_, m in issued.items() if id_ not in ended or ended[id_] > now}
        assert dict(recording.board_at(time)[0].open) == expected


def test_old_health_and_episodes_outlast_many_later_messages():
    noise = [m for n in range(100) for p in [prediction(str(n), issued=n + 10)] for m in (p, outcome(p, at=n + 10))]
    old = [health("a", 0, 90), health("a", 1, 80), anomaly("a", 1), flood("a", 2), flood("a", 3, "end", started=2)]
    recording = Recording(stride=10)
    recording.add(msgspec.json.Encoder().encode_lines(old + noise))
    board, since = recording.board_at(200 * SECOND)
    assert (board.health["a"].life, len(board.open_anomalies), len(board.open_floods)) == (80, 1, 0)
    assert since > 90 * SECOND


def test_memory_stops_growing_even_if_nothing_ever_ends():
    def take(numbers):
        for n in numbers:
            name, settled = f"s{n}", prediction(f"b{n}", rule=f"r{n}")
            board.take([prediction(f"a{n}"), settled, outcome(settled), outcome(prediction(f"c{n}"))])
            board.take([anomaly(name, n), anomaly("s", n, "closed"), flood(name, n), flood("s", n, "end")])
            board.take([health(name, n, 50), reject(name, b"x" * 100_000)])
        return tracemalloc.get_traced_memory()[0]

    board = Board(Limits(*[50] * len(Limits._fields)))
    tracemalloc.start()
    try:
        early, late = take(range(1000, 2500)), take(range(2500, 5000))
    finally:
        tracemalloc.stop()
    assert late < 1.1 * early < 1e6


def test_precision_is_of_the_latest_outcomes_and_short_only_beyond_chance():
    record = Record(100)
    for hit in [True] * 500 + [True, True, True, False] * 25:
        record.add(0.8, hit)
    assert Precision.of(record) == Precision(100, 75, 0.75, 0.8, short=False)
    for hit in [True, False] * 50:
        record.add(0.9, hit)
    assert Precision.of(record) == Precision(100, 50, 0.5, 0.9, short=True)


@pytest.mark.parametrize(
    ("leads", "expected"),
    [
        ([], 0),
        ([-2 * SECOND], 0),
        ([-SECOND, -3 * HOUR], 0),  # a backlog
        ([-SECOND, HOUR, -SECOND], 0),  # one fast clock
        ([HOUR, HOUR], HOUR),  # local time sent as UTC
        ([-900 * DAY, -899 * DAY], -899 * DAY),  # an old log, published quickly
    ],
)
def test_the_live_clock_is_the_wall_clock_unless_the_plant_keeps_another(leads, expected):
    clock, wall = PlantClock(), 20_000 * DAY
    for lead in leads:
        clock.note(wall + lead, wall)
    assert clock.at(wall + SECOND) == wall + SECOND + expected
