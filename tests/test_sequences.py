import csv
import io
from collections import Counter
from itertools import combinations, product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import stream_app
from stream_app.records.batch import AlarmBatch
from stream_app.sequences.mining import mine_sequences
from stream_app.sequences.settings import SequenceSettings
from tests.support import forewarn

limits = st.none() | st.integers(1, 5)


def contained(timeline, settings):
    """Every pattern that one sequence holds within the constraints."""
    found = set()
    for length in range(1, (settings.max_terms or 9) + 1):
        for times in combinations(sorted(timeline), length):
            gaps = [later - earlier for earlier, later in zip(times, times[1:], strict=False)]  # noqa: RUF007
            if all(settings.min_gap <= gap <= (settings.max_gap or 99) for gap in gaps) and sum(gaps) <= (
                settings.max_span or 99
            ):
                sizes = range(1, (settings.max_items or 9) + 1)
                terms = [
                    [",".join(part) for size in sizes for part in combinations(sorted(timeline[time]), size)]
                    for time in times
                ]
                found |= {",".join(f"{{{term}}}" for term in chosen) for chosen in product(*terms)}
    return found


@given(
    st.lists(
        st.dictionaries(st.integers(0, 8), st.sets(st.sampled_from("ABC"), min_size=1), min_size=1, max_size=4),
        min_size=1,
        max_size=5,
    ),
    st.builds(
        SequenceSettings,
        min_support=st.sampled_from([0.01, 0.5, 1, 2]),
        min_gap=st.integers(1, 3),
        max_gap=limits,
        max_span=limits,
        max_terms=limits,
        max_items=limits,
    ),
)
def test_equals_brute_force(timelines, settings):
    rows = [
        (time, str(n), item)
        for n, timeline in enumerate(timelines)
        for time, items in timeline.items()
        for item in items
    ]
    found = mine_sequences(AlarmBatch.from_names(*zip(*rows, *rows[:2], strict=True)), settings)
    counts = Counter(pattern for timeline in timelines for pattern in contained(timeline, settings))
    least = settings.min_support * (1 if settings.min_support > 1 else len(timelines))
    assert sorted(zip(found.sequence, found.count, strict=True)) == sorted(
        pair for pair in counts.items() if pair[1] >= least
    )


def test_zakis_example(public_data):
    rows = list(
        csv.DictReader(
            io.StringIO(forewarn("sequences", public_data / "itemsets" / "zaki.txt", "--min-support", ".4").stdout)
        )
    )
    support = {row["sequence"]: float(row["support"]) for row in rows}
    assert (len(rows), support["{A,B,F}"], support["{D},{B,F},{A}"]) == (18, 0.75, 0.5)


def test_an_alarm_log_is_cut_into_windows():
    log = stream_app.simulate(3000, sources=100)
    found = stream_app.find_sequences(log, window="10m", min_support=0.2, max_gap=1)
    assert "{TEMP_HIGH,VIB_HIGH},{SEAL_LEAK}" in set(found.sequence)
    with pytest.raises(stream_app.InputError, match=r"more than 50 frequent sequences.*Raise --min-support"):
        stream_app.find_sequences(log, max_results=50)


def test_a_bad_line_is_named():
    Path("bad.txt").write_text("1 10 2 A B\n\n1 20 3 A\n")
    assert "line 3" in forewarn("sequences", "bad.txt", status=2).stderr
