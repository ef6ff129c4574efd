"""The miners, against brute force and published counts."""

import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_app import InputError, find_itemsets
from stream_app.itemsets import mining
from stream_app.itemsets.mining import TooManySets, closed_sets
from tests.naive.itemsets import itemsets as naive

MINERS = [("frequent", "eclat"), ("closed", "charm"), ("maximal", "mafia"), ("maximal", "fpmax")]
each_miner = pytest.mark.parametrize(("kind", "algorithm"), MINERS)
baskets = st.lists(
    st.tuples(st.lists(st.integers(0, 8), max_size=9), st.sampled_from([1, 1, 1, 2, 7])), max_size=25
).map(lambda rows: [row for row, times in rows for _ in range(times)])


def mined(data, **options):
    found = find_itemsets(data, **options)
    result = dict(zip(map(frozenset, found["items"]), found["count"], strict=True))
    assert len(result) == len(found)
    return result


def skewed(rows, items, length, seed):
    """A few items in most rows and most items in few, so that many rows are equal."""
    shares = 1 / np.arange(1, items + 1)
    random = np.random.default_rng(seed)
    table = random.choice(items, (rows, length), p=shares / shares.sum())
    return [row[:size] for row, size in zip(table.tolist(), random.integers(0, length + 1, rows), strict=True)]


@each_miner
@given(baskets, st.integers(1, 9), st.none() | st.integers(9, 30))
def test_the_sets_are_those_of_brute_force(kind, algorithm, rows, min_count, max_count):
    found = mined(rows, kind=kind, algorithm=algorithm, min_count=min_count, max_count=max_count)
    assert found == naive(rows, kind, min_count, max_count)


@each_miner
@given(baskets, st.integers(1, 3), st.integers(0, 2))
def test_size_limits_only_leave_sets_out(kind, algorithm, rows, least, more):
    found = mined(rows, kind=kind, algorithm=algorithm, min_count=2, min_size=least, max_size=least + more)
    assert found == {items: n for items, n in naive(rows, kind, 2).items() if least <= len(items) <= least + more}


@each_miner
@pytest.mark.parametrize(("items", "min_count"), [(12, 40), (300, 1), (300, 3)])
def test_long_bitmaps_heavy_rows_and_many_members_are_counted_right(kind, algorithm, items, min_count):
    rows = skewed(8000, items, 7, seed=min_count)
    assert mined(rows, kind=kind, algorithm=algorithm, min_count=min_count) == naive(rows, kind, min_count)


def test_a_set_is_subsumed_by_an_item_too_sparse_to_have_a_bitmap():
    rows = [["rare", "a", "b"]] * 3 + [["rare", "a", "c"], ["a", "c"]] + [["a"]] * 300 + [["b"], ["c"]] * 400
    found = mined(rows, kind="closed", min_count=2)
    assert frozenset("ab") not in found
    assert found == naive(rows, "closed", 2)


@each_miner
def test_pausing_after_every_step_changes_nothing(kind, algorithm, monkeypatch):
    rows, options = skewed(300, 20, 6, seed=0), {"kind": kind, "algorithm": algorithm, "min_count": 2}
    expected = find_itemsets(rows, **options)
    monkeypatch.setattr(mining, "_ITEMS_BETWEEN_CHECKS", 0)
    assert find_itemsets(rows, **options).equals(expected)


@each_miner
def test_the_order_is_by_count_and_owes_nothing_to_the_order_of_the_input(kind, algorithm):
    rows, options = skewed(2000, 40, 6, seed=1), {"kind": kind, "algorithm": algorithm, "min_count": 3}
    found = find_itemsets(rows, **options)
    assert found["count"].is_monotonic_decreasing
    assert all(list(items) == sorted(items) for items in found["items"])
    assert find_itemsets([row[::-1] for row in rows[::-1]], **options).equals(found)


@given(baskets, st.integers(1, 5))
def test_closed_sets_keep_the_callers_numbers(rows, min_count):
    rows = [[7 * item for item in set(row)] for row in rows]
    starts, items = np.cumsum([0, *map(len, rows)]), np.array([item for row in rows for item in row], np.int32)
    before = items.copy()
    found = closed_sets(starts, items, min_count, 1000)
    sets = np.split(found.items, found.starts[1:])[:-1]
    assert dict(zip(map(frozenset, sets), found.counts, strict=True)) == naive(rows, "closed", min_count)
    assert (items == before).all()


@pytest.mark.parametrize(("items", "algorithm"), [(10, "mafia"), (50_000, "fpmax")])
def test_density_chooses_the_maximal_miner(items, algorithm):
    found = find_itemsets(skewed(20_000, items, 6, 0), kind="maximal", min_count=2, output="arrays")
    assert found.algorithm == algorithm


@each_miner
def test_the_limit_is_exact(kind, algorithm):
    rows, options = skewed(500, 30, 6, seed=2), {"kind": kind, "algorithm": algorithm, "min_count": 2}
    count = len(naive(rows, kind, 2))
    assert len(find_itemsets(rows, max_results=count, **options)) == count
    with pytest.raises(TooManySets, match=f"more than {count - 1:,} itemsets. Raise --min-count"):
        find_itemsets(rows, max_results=count - 1, **options)


@each_miner
def test_an_exploding_search_stops(kind, algorithm):
    each_lacks_one = [set(range(60)) - {item} for item in range(60)]
    with pytest.raises(TooManySets):
        find_itemsets(each_lacks_one, kind=kind, algorithm=algorithm, min_count=30, max_results=2000)


def test_very_long_sets_reach_the_limit_sooner(monkeypatch):
    monkeypatch.setattr(mining, "_LEAST_ITEM_LIMIT", 0)
    with pytest.raises(TooManySets, match="more than 200 items in the itemsets"):
        find_itemsets([range(300)], max_results=10)


@pytest.mark.parametrize(
    ("options", "count"),
    [({"min_support": 0.07}, 7), ({"min_support": 0.071}, 8), ({"min_support": 12}, 12), ({"min_support": 1}, 100),
     ({}, 10), ({"min_count": 3}, 3), ({"min_count": 3, "min_support": 0.05}, 5)],
)  # fmt: skip
def test_a_support_is_a_share_or_above_one_a_count(options, count):
    assert find_itemsets([["a"]] * 100, output="arrays", **options).min_count == count


@pytest.mark.parametrize(
    ("options", "message"),
    [({"kind": "closed", "algorithm": "mafia"}, "Give --kind maximal"), ({"kind": "open"}, "Bad --kind"),
     ({"min_count": 0}, "Bad --min-count"), ({"min_count": 5, "max_count": 4}, "above --max-count"),
     ({"output": "list"}, "frame, mlxtend or arrays")],
)  # fmt: skip
def test_bad_options_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        find_itemsets([["a"]], **options)


@pytest.mark.parametrize(
    ("name", "min_count", "counts"),
    [("chess", 1918, (254_944, 98_392, 3_323, 3_323)), ("chess", 1279, (None, 1_361_157, 38_050, 38_050)),
     ("mushroom", 82, (None, 51_640, 6_768, 6_768)), ("mushroom", 813, (574_431, None, None, None)),
     ("retail", 18, (None, 65_301, 25_580, 25_580)), ("retail", 89, (7_589, None, None, None))],
)  # fmt: skip
def test_the_fimi_benchmarks_give_their_known_counts(public_data, name, min_count, counts):
    path = public_data / "itemsets" / f"{name}.dat"
    for (kind, algorithm), count in zip(MINERS, counts, strict=True):
        if count:
            assert (
                len(find_itemsets(path, kind=kind, algorithm=algorithm, min_count=min_count, output="arrays")) == count
            )


def test_a_result_holds_one_reference_to_an_item_for_each_use():
    item = object()
    rows = [[item, "a", "b"]]
    before = sys.getrefcount(item)
    found = find_itemsets(rows, kind="frequent", output="arrays")
    sets = found.tuples()
    assert sets.tolist() == [tuple(found.names[n] for n in part) for part in np.split(found.items, found.starts[1:-1])]
    del found
    assert sys.getrefcount(item) == before + 4
    del sets
    assert sys.getrefcount(item) == before


def test_an_item_in_every_transaction_is_reported_and_the_empty_set_is_not():
    assert mined([["a", "b"], ["a"]], min_count=1) == {frozenset("a"): 2, frozenset("ab"): 1}
