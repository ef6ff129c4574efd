import random

import msgspec
import numpy as np
import pytest

from stream_app.audit.calibration import learn_floods
from stream_app.audit.episodes import floods_by_area, grouped
from stream_app.audit.patterns import MAX_PATTERNS
from stream_app.audit.watcher import FloodWatcher
from stream_app.engine.model import Model
from stream_app.errors import InputError
from stream_app.records.batch import AlarmBatch, Signal
from stream_app.records.durations import HOUR, MINUTE, SECOND
from stream_app.records.times import from_datetime
from stream_app.simulator.log import Activity, simulate, simulate_with_floods
from stream_app.simulator.plant import WINDOW, build_plant
from tests.naive import floods as naive
from tests.support import batch_of

TRIP = [f"T{n}" for n in range(16)]
SURGE = [*TRIP[:3], *(f"S{n}" for n in range(21))]
AREAS = {"a": "north", "b": "north", "c": "south"}


def burst(start, alarms, source="a", gap=10):
    return [(start + gap * n, source, alarm) for n, alarm in enumerate(alarms)]


def history(*kinds, times=6):
    return [event for n, alarms in enumerate(kinds * times) for event in burst(n * 7200, alarms)]


def learn_patterns(log):
    return learn_floods(log)[0]


def watched(events, patterns=(), areas=None):
    watcher = FloodWatcher(patterns)
    return watcher.process(batch_of(events, areas)) + watcher.advance(10**6 * SECOND)


def timeline(messages):
    return [(message.event, message.time.timestamp(), message.alarms) for message in messages]


@pytest.fixture(scope="module")
def known():
    return learn_patterns(batch_of(history(TRIP, SURGE, TRIP)))


def test_a_flood_starts_above_ten_alarms_in_ten_minutes_and_ends_below_five():
    assert watched(burst(0, TRIP[:10])) == []
    assert watched(burst(0, TRIP[:11], gap=60)) == []
    assert timeline(watched(burst(0, TRIP[:11], gap=59))) == [("start", 590, 11), ("end", 6 * 59 + 600, 11)]
    # Five in every ten minutes keep it going.
    assert timeline(watched(burst(0, TRIP) + burst(200, TRIP, gap=119)))[-1] == ("end", 200 + 11 * 119 + 600, 32)


def test_sources_count_together_only_in_an_area():
    events = sorted(burst(0, TRIP[:6], "a") + burst(1, TRIP[:6], "b"))
    assert watched(events) == []
    assert [message.source for message in watched(events, areas=AREAS)] == ["north", "north"]


def test_a_known_flood_is_named_with_what_is_to_come(known):
    start, *_, end = watched(burst(0, SURGE), known)
    assert start.pattern == end.pattern == known[1].name
    assert (start.led_by, start.id) == ("T0", end.id)
    assert [expected.alarm for expected in start.expected] == SURGE[11:]
    assert (end.similarity, end.expected) == (1, [])


def test_a_flood_unlike_any_is_given_no_pattern(known):
    assert [(m.pattern, m.expected) for m in watched(burst(0, "abcdefghijklmnop"), known)] == [(None, [])] * 2


def test_the_chatter_of_a_patterns_first_alarms_is_not_taken_for_it(known):
    assert [message.pattern for message in watched(burst(0, TRIP[:2] * 8), known)] == [None, None]


def test_a_flood_of_thousands_makes_few_messages(known):
    messages = watched(burst(0, TRIP + SURGE + [f"X{n}" for n in range(5000)], gap=1), known)
    assert len(messages) <= 6
    assert messages[-1].alarms == 5040


def test_ticks_end_a_flood_but_make_no_alarm_late():
    watcher = FloodWatcher([])
    watcher.process(batch_of(burst(0, TRIP)))
    assert watcher.tick(HOUR) == []  # it was heard since the last tick
    assert watcher.tick(9 * MINUTE) == []
    assert timeline(watcher.tick(HOUR)) == [("end", 710, 16)]
    assert timeline(watcher.process(batch_of(burst(1000, TRIP)))) == [("start", 1100, 11)]


def test_silent_areas_are_forgotten_but_not_floods_or_sources_out_of_service():
    watcher = FloodWatcher([])
    watcher.process(batch_of([(0, f"gone-{n}", f"X{n}") for n in range(100)] + [(0, "b", Signal.OUT_OF_SERVICE)]))
    watcher.tick(1)
    watcher.tick(2 * HOUR)
    (start,) = watcher.process(batch_of(burst(0, TRIP)))
    watcher.forget(HOUR)
    assert b"gone" not in watcher.to_bytes()
    assert watcher.process(batch_of(burst(0, TRIP, "b"))) == []
    assert [end.id for end in watcher.advance(HOUR)] == [start.id]


@pytest.mark.parametrize("retrained_knows", [True, False])
def test_an_open_flood_goes_on_under_retrained_patterns(known, retrained_knows):
    before, after = ([], known) if retrained_knows else (known, [])
    watcher, events = FloodWatcher(before), burst(0, SURGE)
    (start,) = watcher.process(batch_of(events[:12]))
    watcher = FloodWatcher(after, watcher.to_bytes())
    match, end = watcher.process(batch_of(events[12:])) + watcher.advance(HOUR)
    assert [(m.id, m.revision) for m in (match, end)] == [(start.id, 2), (start.id, 3)]
    assert match.pattern == end.pattern == (known[1].name if retrained_knows else None)


def test_a_damaged_store_is_refused():
    with pytest.raises(InputError, match="damaged"):
        FloodWatcher([], FloodWatcher([]).to_bytes()[:-1])


def random_events(rng, disorder, signals):
    events = [(rng.randrange(20_000), rng.choice("abcd"), rng.choice(SURGE + TRIP)) for _ in range(250)]
    for _ in range(25):
        alarms = [alarm for alarm in rng.choice([TRIP, SURGE, TRIP[:2] * 8]) if rng.random() < 0.85]
        events += burst(rng.randrange(20_000), alarms, rng.choice("abcd"), rng.choice([0, 10, 60]))
    events += [(rng.randrange(20_000), rng.choice("abcd"), rng.choice([*Signal, "\0new"])) for _ in range(signals)]
    return sorted(events, key=lambda event: event[0] + disorder * rng.random() ** 4)


def patterns_by_source():
    events = [(t + n, source, alarm) for t, _, alarm in history(TRIP, SURGE, TRIP) for n, source in enumerate("ab")]
    return learn_patterns(batch_of(events, AREAS))


@pytest.mark.parametrize("seed", range(30))
def test_messages_equal_the_naive_watchers_through_cuts_ticks_and_restores(seed, known):
    rng = random.Random(seed)
    patterns = [[], known, patterns_by_source()][seed % 3]
    events = random_events(rng, rng.choice([0, 100, 900]), 30)
    watcher, twin, messages = FloodWatcher(patterns), naive.Watcher(patterns, AREAS), []
    while events:
        cut = rng.choice([1, 7, 100])
        batch, events = events[:cut], events[cut:]
        messages += watcher.process(batch_of(batch, AREAS))
        for event in batch:
            twin.take(*event)
        for elapsed in rng.choices([5, 400], k=rng.choice([0, 0, 3])):
            messages += watcher.tick(elapsed * SECOND)
            twin.tick(elapsed)
        if rng.random() < 0.3:
            watcher = FloodWatcher(patterns, watcher.to_bytes())
    messages += watcher.advance(21_000 * SECOND)
    twin.advance(21_000)
    assert len(messages) == len(twin.messages) > 4
    assert len({(message.id, message.revision) for message in messages}) == len(messages)
    pairs = zip(sorted(messages, key=lambda m: m.source), sorted(twin.messages, key=lambda m: m[0]), strict=True)
    for m, (*facts, similarity, expected) in pairs:
        assert [
            m.source,
            m.event,
            m.time.timestamp(),
            m.started_at.timestamp(),
            m.revision,
            m.alarms,
            m.pattern,
        ] == facts
        assert m.similarity == pytest.approx(similarity, abs=1e-3)
        chances = {(e.source or "", e.alarm): e.probability for e in m.expected}
        assert chances == pytest.approx(dict(list(expected.items())[:20]), abs=3e-3)


def test_an_areas_messages_do_not_depend_on_its_neighbours(known):
    events = random_events(random.Random(1), 100, 30)
    alone = watched([event for event in events if event[1] in "ab"], known, AREAS)
    assert [message for message in watched(events, known, AREAS) if message.source == "north"] == alone != []


def test_many_floods_at_once_outgrow_the_buffers():
    messages = watched(sorted(event for n in range(700) for event in burst(0, TRIP, f"unit-{n}")))
    assert [message.event for message in messages] == ["start"] * 700 + ["end"] * 700


@pytest.mark.parametrize("seed", range(5))
def test_a_whole_logs_floods_are_those_that_the_watcher_reports(seed):
    events = random_events(random.Random(seed), 0, 0)
    floods = floods_by_area(batch_of(events, AREAS))
    ends = [
        (m.started_at.timestamp(), m.time.timestamp(), m.alarms) for m in watched(events, (), AREAS) if m.event == "end"
    ]
    found = zip(floods.started / SECOND, floods.ended / SECOND, floods.stop - floods.first, strict=True)
    assert sorted(found) == sorted(ends) != []


def test_groups_beyond_sixteen_bits_keep_their_order():
    group = np.random.default_rng(0).integers(100, size=2000) * 9973
    assert (grouped(group) == np.argsort(group, kind="stable")).all()


def test_patterns_have_their_alarms_in_order_and_survive_the_model_file(known):
    assert [(p.floods, [m.alarm for m in p.members]) for p in known] == [(12, TRIP), (6, SURGE)]
    model = msgspec.structs.replace(Model.without_rules(MINUTE), floods=known)
    assert Model.from_bytes(model.to_bytes()).floods == known


def test_a_pattern_keeps_its_name_through_retraining(known):
    assert [p.name for p in learn_patterns(batch_of(history(SURGE, times=3)))] == [known[1].name]


def test_floods_that_differ_in_a_few_alarms_are_told_apart():
    assert len(learn_patterns(batch_of(history([*TRIP, "A", "B"], [*TRIP, "C", "D"])))) == 2
    assert len(learn_patterns(batch_of(history([*TRIP, "A"], TRIP)))) == 1


def test_sources_are_told_apart_where_alarms_have_common_names():
    assert {member.source for member in patterns_by_source()[0].members} == {"a", "b"}


def test_floods_that_never_recur_or_come_out_of_service_make_no_pattern():
    rng = random.Random(0)
    assert learn_patterns(batch_of(history(*[rng.sample(range(200), 15) for _ in range(100)], times=1))) == []
    assert learn_patterns(batch_of([(0, "a", Signal.OUT_OF_SERVICE), *history(TRIP)])) == []
    assert learn_patterns(AlarmBatch.from_names([], [], [])) == []


def test_an_everyday_alarm_does_not_lead_a_pattern():
    nuisance = [(time, "a", "DRIP") for time in range(-100, 50_000, 400)]
    (pattern,) = learn_patterns(batch_of(sorted(history(TRIP) + nuisance)))
    assert (pattern.members[0].alarm, pattern.led_by()) == ("DRIP", "T0")


def test_the_simulators_cascades_are_found_and_named_early_in_another_log():
    plant, activity = build_plant(), Activity(floods=0, cascades=0.002)
    patterns = learn_patterns(simulate(plant, 60_000, 0, activity))
    log, planted = simulate_with_floods(plant, 60_000, 1, activity)
    named = {
        (message.source, from_datetime(message.started_at) // WINDOW * WINDOW): message
        for message in FloodWatcher(patterns).process(log)
        if message.event == "start"
    }
    assert len(planted) == 4
    for flood in planted:
        (pattern,) = [p for p in patterns if {member.alarm for member in p.usual()} == set(flood.alarms)]
        assert pattern.led_by() == flood.alarms[0]
        places = [
            (plant.sources[source], start) for source, start in zip(flood.source, flood.window_start, strict=True)
        ]
        assert np.mean([named[place].pattern == pattern.name for place in places if place in named]) > 0.75


@pytest.mark.parametrize(("lately", "least", "most"), [(TRIP, 0.95, 1), (TRIP[:12], 0, 0.4)])
def test_what_a_flood_expects_is_calibrated_on_later_floods(lately, least, most):
    patterns, curve = learn_floods(batch_of(history(*[TRIP] * 300, *[lately] * 100, times=1)))
    plain, calibrated = (
        FloodWatcher(patterns, curve=given).process(batch_of(burst(0, TRIP)))[0].expected for given in (None, curve)
    )
    assert [each.alarm for each in calibrated] == [each.alarm for each in plain] == TRIP[11:]
    assert plain[-1].probability > 0.7
    assert least <= calibrated[-1].probability <= most


def test_the_number_of_patterns_is_bounded():
    kinds = [[f"{kind}-{n}" for n in range(12)] for kind in range(MAX_PATTERNS + 10)]
    assert len(learn_patterns(batch_of(history(*kinds, times=3)))) == MAX_PATTERNS
