import random
from collections import Counter

import numpy as np
import pytest

from stream_app.audit.audit import audit_journal
from stream_app.audit.settings import AuditSettings
from stream_app.errors import InputError
from stream_app.records.durations import SECOND
from stream_app.records.journal import AlarmJournal
from stream_app.records.names import encode
from stream_app.records.times import NO_TIME
from tests.naive import audit as naive
from tests.support import batch_of

HOUR, DAY = 3600, 86_400
CASCADE = [f"C{n:02}" for n in range(14)]


def audited(events, areas=None, priorities=None, files=False, **settings):
    """From (seconds, source, alarm), each with or without the second of its clear."""
    events = sorted(((*event, None)[:4] for event in events), key=lambda event: event[0])
    cleared = np.array([NO_TIME if event[3] is None else event[3] * SECOND for event in events])
    log = batch_of([event[:3] for event in events], areas)
    journal = AlarmJournal(
        log,
        cleared if (cleared != NO_TIME).any() else None,
        *(encode(priorities) if priorities else (None, [])),
        int(max(log.time[-1], cleared.max())),
    )
    return audit_journal(journal, AuditSettings(**settings), files)


def steady(gap, until, source="a", start=0):
    return [(time, source, f"N{time}") for time in range(start, until + 1, gap)]


def met(audit):
    return [check.met for check in audit.checks]


def counts(offenders):
    return {(offender.source, offender.alarm): offender.count for offender in offenders}


@pytest.mark.parametrize("seed", range(8))
def test_measures_equal_their_definitions(seed):
    rng, times = random.Random(seed), [0]
    for _ in range(60):
        times += [times[-1] + 900 + rng.randrange(400) for _ in range(rng.randrange(25))]
    events = [
        (time, rng.choice("ab"), rng.choice("WXYZ"), time + rng.choice([0, 10, 11, 99])) for time in sorted(times)
    ]
    audit, (console,) = (audit := audited(events)), audit.consoles
    end = max(event[3] for event in events)

    def by_tag(positions):
        return Counter(events[position][1:3] for position in positions)

    assert counts(audit.most_frequent) == by_tag(range(len(events)))
    assert counts(audit.chattering.worst) == by_tag(naive.chattering(events)) != {}
    assert counts(audit.fleeting.worst) == by_tag(naive.fleeting(events, 10)) != {}
    assert console.rate == pytest.approx(len(events) / end * 600)
    assert console.peak == max(Counter(time // 600 for time in times).values())
    assert console.time_in_flood == pytest.approx(naive.flood_seconds(times, end) / end)
    removed = [fix.removes for fix in audit.fixes]
    assert removed == sorted(removed, reverse=True)
    assert sum(removed) + audit.after_fixes.alarms == len(events)


@pytest.mark.parametrize("seed", range(4))
def test_stale_alarms_are_counted_day_by_day(seed):
    rng = random.Random(seed)
    starts = [rng.randrange(20 * DAY) for _ in range(40)]
    events = [
        (start, "a", f"A{n}", start + rng.choice([HOUR, DAY, DAY + 1, 4 * DAY])) for n, start in enumerate(starts)
    ]
    assert audited(events).stale.most_on_a_day == naive.most_stale_on_a_day(events) > 0


def test_an_alarm_with_no_clear_is_stale_only_if_it_could_have_had_one():
    events = [
        (0, "a", "STUCK"),
        (0, "a", "NOTICE"),
        (9, "a", "NOTICE"),
        (0, "a", "LONG", 3 * DAY),
        (5, "a", "LONG", 3 * DAY),
    ]
    stale = audited([*events, (4 * DAY, "a", "LAST", 5 * DAY)]).stale
    assert [(s.alarm, s.hours, s.still_active) for s in stale.longest] == [("STUCK", 120, True), ("LONG", 72, False)]


def test_a_healthy_plant_meets_every_target_and_needs_no_fix():
    events = [(*event, event[0] + 300) for event in steady(901, 901 * 999)]
    audit = audited(events, priorities=(["Low"] * 16 + ["Medium"] * 3 + ["HIGH"]) * 50)
    assert (met(audit), audit.fixes, audit.notes) == ([True] * 7, [], [])
    assert audit.consoles[0].rating == "acceptable"


def test_what_the_log_lacks_is_said_and_not_judged():
    audit = audited(steady(901, 10 * DAY))
    assert met(audit) == [True, True, True, None, None, True, None]
    assert ["no clear times" in audit.notes[0], "no priorities" in audit.notes[1]] == [True, True]


def test_times_rounded_to_the_hour_do_not_pass_for_chatter():
    audit = audited([(hour * HOUR, "a", "X") for hour in range(50) for _ in range(3)])
    assert met(audit)[1:3] == [None, None]
    assert "chattering" not in [fix.kind for fix in audit.fixes]


def test_a_single_alarm_can_be_audited():
    audit = audited([(5, "a", "X")])
    assert (audit.consoles[0].rate, audit.timeline.rate) == (1, [1])


def test_a_console_is_an_area_or_else_the_plant():
    events = steady(400, DAY, "a") + steady(400, DAY, "b") + steady(1200, DAY, "c")
    areas = {"a": "north", "b": "north"}

    def rates(**how):
        return {console.name: round(console.rate, 1) for console in audited(events, **how).consoles}

    assert rates() == rates(areas=areas, console="plant") == {"plant": 3.5}
    assert rates(areas=areas) == {"north": 3, "(no area)": 0.5}
    assert rates(console="source") == {"a": 1.5, "b": 1.5, "c": 0.5}
    with pytest.raises(InputError, match="--area"):
        rates(console="area")


def test_files_as_sources_are_audited_apart_each_over_its_own_time():
    events = steady(300, DAY, "short") + steady(600, 9 * DAY, "long") + [(9, "short", "X", 20), (30, "short", "OPEN")]
    audit = audited(events, files=True)
    assert {console.name: round(console.rate, 1) for console in audit.consoles} == {"short": 2, "long": 1}
    assert "short" not in [spell.source for spell in audit.stale.longest]
    assert audit.most_frequent[0].source is None


def test_a_gap_between_exports_or_a_stray_date_does_not_flatter_the_rate():
    start = 20_000 * DAY
    events = [
        (0, "a", "STRAY"),
        *steady(200, start + DAY, start=start),
        *steady(200, start + 61 * DAY, start=start + 60 * DAY),
    ]
    assert audited(events).consoles[0].rate == pytest.approx(3, rel=0.01)
    # Where alarms come in bursts with silences of every length, none is a gap.
    bursts = [event for n in range(12) for event in steady(1, 2**n * HOUR + 200, start=2**n * HOUR)]
    assert audited(bursts).consoles[0].rate == pytest.approx(len(bursts) / (2047 * 6), rel=0.01)
    # Where alarms are rare, a quiet fortnight is no gap.
    assert audited(steady(14 * DAY, 1400 * DAY)).consoles[0].rate == pytest.approx(600 / (14 * DAY), rel=0.02)


@pytest.mark.parametrize(
    ("names", "settings", "mix"),
    [
        (["low", "Warning", "major", "CRITICAL"], {}, [0.25, 0.25, 0.5]),
        (["Low", "High", "High", "Urgent"], {}, [0.25, 0.5, 0.25]),
        (["1", "2", "3", "3"], {}, None),
        (["1", "3", "3", ""], {"low_priority": ("3", "4"), "high_priority": ("1",)}, [2 / 3, 0, 1 / 3]),
    ],
)
def test_priorities_have_levels_only_where_words_or_options_give_them(names, settings, mix):
    found = audited(steady(999, 2997), priorities=names, **settings).priorities.mix
    assert (found and list(found.values())) == mix


def test_a_priority_left_out_or_given_twice_is_refused():
    with pytest.raises(InputError, match="'2' has no level"):
        audited(steady(9, 9), priorities=["1", "2"], high_priority=("1",))
    with pytest.raises(InputError, match="twice"):
        AuditSettings(low_priority=("1",), high_priority=("1",))


def test_a_bout_of_chatter_keeps_its_first_alarm():
    events = [(start + 10 * n, "a", "X") for start in (0, 5000) for n in range(5)]
    assert [(fix.kind, fix.subject, fix.removes) for fix in audited(events).fixes] == [("chattering", "a X", 8)]


@pytest.mark.parametrize("seed", range(4))
def test_pairs_that_come_together_are_those_of_a_full_search(seed):
    rng, events = random.Random(seed), []
    for pair in range(40):
        loyalty = rng.choice([1, 0.95, 0.8, 0])
        for time in rng.sample(range(0, 10 * DAY, 600), rng.randrange(5, 60)):
            events += [
                (time, "a", f"A{pair}", None),
                (time + 7 if rng.random() < loyalty else time + 600, "a", f"B{pair}", None),
            ]
    found = {frozenset(alarm.alarm for alarm in together.alarms) for together in audited(events).together}
    assert found == naive.pairs_together(events) != set()


def test_a_set_is_reported_whole_and_alarms_that_are_always_there_are_not():
    constant = [(time, "a", name) for time in range(0, 10 * DAY, 600) for name in ("HUM", "BUZZ")]
    audit = audited(constant + [(time + n, "a", f"T{n}") for time in range(0, 10 * DAY, DAY // 2) for n in range(3)])
    assert [(found.label, found.periods) for found in audit.together] == [("a T0 + a T1 + a T2", 20)]
    assert [fix.removes for fix in audit.fixes if fix.kind == "together"] == [40]


def test_a_large_loose_family_does_not_explode():
    rng = random.Random(0)
    events = [(time, "a", f"T{n}") for time in range(1, 200 * DAY, DAY) for n in range(150) if rng.random() < 0.98]
    assert min(found.share for found in audited(events).together) >= 0.9


def test_a_recurring_flood_is_named_with_its_first_alarm_and_its_fix():
    events = [(day * DAY + 20 * n, f"tag-{n}", alarm) for day in range(5) for n, alarm in enumerate(CASCADE)]
    audit = audited(events)
    (pattern,) = audit.patterns.found
    assert (pattern.floods, pattern.alarms, pattern.first_alarm, pattern.first_share) == (5, 70, "C00", 1)
    assert [(fix.kind, fix.removes) for fix in audit.fixes] == [("pattern", 65)]
    assert audit.after_fixes.time_in_flood == 0 < audit.consoles[0].time_in_flood


def test_a_console_that_is_always_in_flood_shows_its_sources_patterns():
    events = [(hour * HOUR + 20 * n, "b", alarm) for hour in range(5) for n, alarm in enumerate(CASCADE)]
    patterns = audited(events + steady(30, 5 * HOUR)).patterns
    assert (patterns.within, patterns.found[0].floods) == ("source", 5)
