import math
from collections import Counter
from datetime import datetime
from itertools import pairwise

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_app.engine.engine import Engine
from stream_app.engine.matching import SIGNALS
from stream_app.engine.rulebook import Rulebook
from stream_app.engine.settings import EngineSettings
from stream_app.engine.snapshot import Snapshot
from stream_app.errors import InputError
from stream_app.records.batch import Signal
from stream_app.records.durations import DAY, SECOND
from stream_app.records.messages import Outcome, Prediction
from stream_app.rules.items import Item, Kind
from tests.naive.context import items_by_cell
from tests.naive.engine import NaiveEngine
from tests.support import BIAS, batch_of, lines_of, messages_of, model_of, replayed, rule

ALARMS = "ABCDE"
TIMES = ("issued_at", "window_start", "window_end")

AREAS = {"pump": "north", "fan": "north", "7": "north"}
kinds = st.sampled_from([Kind.NOW] * 12 + [Kind.IN_AREA] * 3 + list(Kind))
rule_lists = st.lists(
    st.builds(
        rule,
        st.sets(st.builds(Item, st.sampled_from(ALARMS), kinds), min_size=1, max_size=3),
        st.sampled_from(ALARMS),
        st.sampled_from([1, 1, 2, 5, "1-3", "0", "0-2"]),
        st.sampled_from([0.25, 1.0, 2.5, 7.0]),
        st.integers(1, 10),
    ),
    min_size=1,
    max_size=30,
    unique_by=lambda rule: rule.id,
)


def random_events(seed, disorder):
    random = np.random.default_rng(seed)
    count = int(random.integers(1, 200))
    times = np.cumsum(random.choice([0, 0.5, 1, 3, 40, 700_000], count, p=[0.2, 0.3, 0.3, 0.175, 0.02, 0.005])) - 60
    times -= disorder * random.choice([0, 2, 11, 35], count, p=[0.7, 0.1, 0.1, 0.1])
    alarms = random.choice([*ALARMS, "other"], count).tolist()
    for row in np.flatnonzero(random.random(count) < 0.06 * disorder):
        alarms[row] = list(SIGNALS)[random.integers(len(SIGNALS))].value
    return list(zip(times.tolist(), random.choice(["pump", "fan", "7", "alone"], count).tolist(), alarms, strict=True))


def engine_of(rules, snapshot=None, window=10, min_lead="0", **options):
    return Engine(Rulebook(model_of(rules, window, min_lead), EngineSettings(**{"grace": "0"} | options)), snapshot)


def in_seconds(message):
    own = {name: value for name, value in message.items() if name not in ("id", "rule", "model")}
    return own | {name: datetime.fromisoformat(message[name]).timestamp() for name in TIMES}


@settings(max_examples=150)
@given(rule_lists, st.integers(0, 10**6), st.sampled_from([0, 3, 10, 25]), st.sampled_from([0, 0.5, 0.7]), st.data())
def test_equals_the_naive_engine_whatever_the_batches_and_restores(rules, seed, grace, min_probability, data):
    events = random_events(seed, disorder=1)
    min_lead = data.draw(st.sampled_from([0, 0, 4]))
    naive = NaiveEngine(rules, 10, grace, min_probability, min_lead, AREAS)
    for event in events:
        naive.take(*event)

    options = {"grace": f"{grace}s", "min_probability": min_probability, "min_lead": f"{min_lead}s"}
    engine, outputs, late = engine_of(rules, **options), [], []
    cuts = sorted(data.draw(st.lists(st.integers(0, len(events)), max_size=8)))
    for start, end in pairwise([0, *cuts, len(events)]):
        outputs.append(engine.process(batch_of(events[start:end], AREAS)))
        late += [events[start + row] for row in outputs[-1].late]
        if data.draw(st.booleans()):
            engine = engine_of(rules, Snapshot.from_bytes(engine.snapshot().to_bytes()), **options)

    assert [in_seconds(message) for message in messages_of(*outputs)] == naive.outputs
    assert late == naive.late
    assert lines_of(*outputs) == lines_of(engine_of(rules, **options).process(batch_of(events, AREAS)))


@settings(max_examples=60)
@given(rule_lists, st.integers(0, 10**6), st.floats(0, 1))
def test_no_output_depends_on_what_came_after_it(rules, seed, share):
    events = random_events(seed, disorder=0)
    cut = events[int(share * (len(events) - 1))][0]

    def issued_by_the_cut(events):
        messages = map(msgspec.json.decode, replayed(batch_of(events, AREAS), model_of(rules)))
        return sorted(msgspec.json.encode(message) for message in messages if in_seconds(message)["issued_at"] <= cut)

    assert issued_by_the_cut(events) == issued_by_the_cut([event for event in events if event[0] <= cut])


@settings(max_examples=60)
@given(rule_lists, st.integers(0, 10**6))
def test_every_prediction_ends_once_and_its_last_revision_is_the_offline_one(rules, seed):
    events = random_events(seed, disorder=0)
    rules = [each for each in rules if each.horizon.length == 1 and each.horizon.first]
    engine = engine_of(rules, min_probability=0)
    messages = messages_of(engine.process(batch_of(events)), engine.advance(1000 * DAY))

    cells, scores = items_by_cell(events, 10), Counter()
    for (source, window), items in cells.items():
        for fired in (each for each in rules if items.issuperset(each.items)):
            scores[source, fired.alarm, (window + fired.horizon.last) * 10, fired.horizon.last] += fired.weight
    offline = {
        key: (
            round(1 / (1 + math.exp(-min(8, BIAS + score))), 4),
            "hit" if Item(key[1]) in cells.get((key[0], key[2] // 10), ()) else "miss",
        )
        for key, score in scores.items()
    }

    outcomes = [in_seconds(message) for message in messages if message["type"] == "outcome"]
    keys = [(o["source"], o["alarm"], o["window_start"], o["horizon"]) for o in outcomes]
    assert dict(zip(keys, ((o["probability"], o["result"]) for o in outcomes), strict=True)) == offline
    last_message = {message["id"]: message["type"] for message in messages}
    assert Counter(last_message.values()) == Counter({"outcome": len(outcomes)})


def test_a_rule_fires_on_the_alarm_that_completes_it():
    engine = engine_of([rule("AB", "C", weight=3.9)], window=3600)
    assert not len(engine.process(batch_of([(1772370000, "pump-3", "A")])))
    (prediction,) = messages_of(engine.process(batch_of([(1772370725.5, "pump-3", "B")])))
    assert prediction == {
        "type": "prediction",
        "id": "db4465209091b9c595b43e94d8a8884a",  # subscribers store ids, so they never change
        "revision": 1,
        "source": "pump-3",
        "alarm": "C",
        "probability": 0.8699,
        "issued_at": "2026-03-01T13:12:05.500000Z",
        "window_start": "2026-03-01T14:00:00Z",
        "window_end": "2026-03-01T15:00:00Z",
        "horizon": 1,
        "repeat": False,
        "because": ["A", "B"],
        "rule": rule("AB", "C").id,
        "model": engine.rulebook.model.id,
        "also": [],
    }


@given(
    st.text(min_size=1).filter(lambda name: name[0] != "\0"),
    st.integers(-2_000_000_000, 7_000_000_000),
    st.integers(0, 999_999),
)
def test_json_lines_are_what_the_message_types_would_write(name, seconds, micros):
    time = seconds + micros / 1e6
    lines = replayed(
        batch_of([(time, name, name), (time + 10, name, name), (time + 99, name, "?!")]), model_of([rule([name], name)])
    )
    decoded = [msgspec.json.decode(line, type=Prediction | Outcome) for line in lines]
    assert [getattr(message, "result", None) for message in decoded] == [None, "hit", None, "miss"]
    assert [msgspec.json.decode(msgspec.json.encode(message)) for message in decoded] == list(
        map(msgspec.json.decode, lines)
    )
    assert (decoded[0].source, decoded[0].alarm, decoded[0].because) == (name, name, [name])
    assert decoded[0].issued_at.timestamp() == pytest.approx(time, abs=2e-6)


def test_a_flood_of_predictions_outgrows_the_buffers():
    rules = [rule(["A"], f"T{n}", horizon) for n in range(300) for horizon in (1, 2)]
    engine = engine_of(rules)
    assert len(engine.process(batch_of([(1, f"s{n}", "A") for n in range(50)]))) == 30_000
    assert len(engine.advance(DAY)) == 30_000


def test_ticks_move_only_silent_sources_and_never_change_a_prediction():
    engine = engine_of([rule("A", "B")])
    engine.process(batch_of([(1, "silent", "A"), (1, "busy", "A")]))
    engine.tick(SECOND)
    engine.process(batch_of([(2, "busy", "other")]))
    assert [(m["source"], m["result"]) for m in messages_of(engine.tick(19 * SECOND))] == [("silent", "miss")]
    assert len(engine.process(batch_of([(15, "silent", "A")])).late) == 1
    assert messages_of(engine.process(batch_of([(21, "silent", "A")])))[0]["issued_at"] == "1970-01-01T00:00:21Z"


def test_predictions_of_the_old_model_get_outcomes_under_the_new():
    old = engine_of([rule("A", "B", horizon=5)])
    (prediction,) = messages_of(old.process(batch_of([(1, "s", "A")])))
    (outcome,) = messages_of(engine_of([rule("X", "Y")], old.snapshot()).process(batch_of([(55, "s", "B")])))
    assert (outcome["id"], outcome["result"], outcome["lead_seconds"]) == (prediction["id"], "hit", 54)


def test_a_dead_feed_makes_open_predictions_unknown():
    engine = engine_of([rule("A", "B")])
    engine.process(batch_of([(1, "s", "A")]))
    engine.lose_feed()
    engine.process(batch_of([(1, "later", "A")]))
    assert [(m["source"], m["result"]) for m in messages_of(engine.advance(DAY))] == [
        ("later", "miss"),
        ("s", "unknown"),
    ]


def test_a_blocked_rule_does_not_fire():
    rules = [rule("A", "B"), rule("A", "C")]
    outputs = engine_of(rules, block=(rules[0].id,)).process(batch_of([(1, "s", "A")]))
    assert [message["alarm"] for message in messages_of(outputs)] == ["C"]


def test_only_long_silent_sources_in_service_are_forgotten():
    engine = engine_of([rule("A", "B")])
    engine.process(batch_of([(0, "gone", "A"), (0, "shut down", Signal.OUT_OF_SERVICE), (9990, "recent", "A")]))
    engine.advance(10_000 * SECOND)
    engine = engine.forgetting(1000 * SECOND)
    assert engine.sources.names == ["recent", "shut down"]
    assert messages_of(engine.process(batch_of([(10_001, "recent", "B")])))[0]["result"] == "hit"


@pytest.mark.parametrize(
    ("table", "column"), [("pending", "source"), ("pending", "otherwise"), ("seen", "item"), ("seen", "window")]
)
def test_a_snapshot_that_points_outside_its_tables_is_refused(table, column):
    engine = engine_of([rule("A", "B")])
    engine.process(batch_of([(1, "s", "A")]))
    snapshot = engine.snapshot()
    snapshot.tables[table][column][0] = 10**15 if column == "window" else 10**6
    with pytest.raises(InputError, match="snapshot is damaged"):
        Snapshot.from_bytes(snapshot.to_bytes())
