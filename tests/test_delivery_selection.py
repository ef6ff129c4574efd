from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_app.delivery.endpoints import Receiver
from stream_app.delivery.selection import REACH, Selection, fingerprint
from tests.delivery_support import HOUR, START, anomaly, flood, health, prediction


def phases(messages, **filters):
    selection = Selection(Receiver(**filters))
    return [selection.phase(message, offset, 0) for offset, message in enumerate(messages)]


def test_a_prediction_is_announced_by_the_first_revision_that_passes():
    revisions = [prediction("a", probability, n + 1) for n, probability in enumerate([0.6, 0.8, 0.9])]
    assert phases(revisions) == ["begins", None, None]
    assert phases(revisions, min_probability=0.8) == [None, "begins", None]
    assert phases(revisions, min_probability=0.8, follow=True) == [None, "begins", "continues"]


def test_repeats_can_be_left_out_or_asked_for():
    revisions = [prediction("a"), prediction("a", revision=2, repeat=True), prediction("b", repeat=True)]
    assert phases(revisions, repeat=False) == ["begins", None, None]
    assert phases(revisions, repeat=True) == [None, "begins", "begins"]


@pytest.mark.parametrize(
    ("pattern", "passed"),
    [("pump-1", ["pump-1"]), ("PUMP-*", ["pump-1", "pump-12"]), ("pump-?", ["pump-1"]), ("fan[1].a", ["fan[1].a"])],
)
def test_a_source_filter_matches_whole_names_with_two_wildcards(pattern, passed):
    sources = ["pump-1", "pump-12", "my pump-1", "fan[1].a", "fan1.a", "fan[1]-a"]
    found = phases([anomaly(source, source=source) for source in sources], source=("other", pattern))
    assert [source for source, phase in zip(sources, found, strict=True) if phase] == passed


def test_episodes_are_announced_once_and_followed_on_request():
    messages = [anomaly("a"), anomaly("a", "peak"), anomaly("a", "closed")]
    messages += [flood("f"), flood("f", "match"), flood("f", "end")]
    messages += [health("1", alert=True), health("2"), health("3", low_life=False)]
    assert phases(messages, min_probability=1) == ["begins", None, None] * 3
    assert phases(messages, follow=True) == ["begins", "continues", "ends"] * 3
    assert phases([health("1", low_life=False)], follow=True) == [None]


def test_what_is_over_is_forgotten_but_not_what_is_open():
    selection, long = Selection(Receiver()), prediction("long")
    long.window_end = START + timedelta(days=10)
    for hour in range(100):
        selection.phase(prediction(str(hour), time=START + hour * HOUR), hour, hour * 3600)
    assert 95 <= selection.oldest <= 97
    assert selection.phase(long, 100, 100 * 3600) == "begins"
    for hour in range(101, 200):
        selection.phase(prediction(str(hour), time=START + hour * HOUR), hour, hour * 3600)
    assert selection.oldest == 100
    assert selection.phase(long, 200, 200 * 3600) is None


def test_a_source_whose_clock_lags_is_not_announced_twice():
    messages = [prediction("old"), prediction("new", source="b", time=START + 1000 * HOUR), prediction("old", 1, 2)]
    selection = Selection(Receiver())
    found = [selection.phase(message, n, 10**9 + n * 1700) for n, message in enumerate(messages)]
    assert found == ["begins", "begins", None]


def test_memory_is_bounded_even_if_no_clock_moves():
    selection = Selection(Receiver())
    for offset in range(0, 3 * REACH, REACH // 10):
        selection.phase(prediction(str(offset)), offset, 0)
        assert selection.oldest >= offset - REACH


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 40), st.integers(0, 9)), max_size=60), st.data())
def test_a_restart_anywhere_announces_each_prediction_once(events, data):
    receiver, messages, best, time = Receiver(min_probability=0.5), [], {}, START
    for source, minutes, tenths in events:
        time += timedelta(minutes=minutes)
        id = f"{source} {time:%d %H}"
        best[id] = max(best.get(id, 0), tenths / 10)
        messages.append(prediction(id, best[id], source=source, time=time))

    def announce(selection, start, end):
        shown = enumerate(messages[start:end], start)
        return [(n, message.id) for n, message in shown if selection.phase(message, n, message.issued_at.timestamp())]

    cut, first = data.draw(st.integers(0, len(messages))), Selection(receiver)
    before = announce(first, 0, cut)
    again = announce(Selection(receiver), cut if first.oldest is None else first.oldest, None)
    announced = [id for _, id in before] + [id for offset, id in again if offset >= cut]
    assert sorted(announced) == sorted(id for id, probability in best.items() if probability >= 0.5)


def test_only_a_change_of_filters_voids_what_was_announced():
    assert fingerprint(Receiver(url="http://a")) == fingerprint(Receiver(url="http://b"))
    assert fingerprint(Receiver()) != fingerprint(Receiver(min_probability=0.5))
