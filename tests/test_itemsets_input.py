"""Every form of input gives the same itemsets, through the API and the command."""

import gzip
import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_app import InputError, find_itemsets
from stream_app.files import transaction_lines
from stream_app.itemsets import loading
from stream_app.itemsets.settings import ItemsetSettings
from stream_app.progress import unwatched
from tests.naive.itemsets import itemsets as naive
from tests.support import FOREWARN, forewarn
from tests.test_itemsets import baskets, mined, skewed

ROWS = [["TRIP", "Öl"], ["TRIP", "Öl", "HOT"], ["HOT"], ["HOT", "LOW", "TRIP"], ["Öl", "TRIP"], ["LOW", "HOT"]]
NAMES = ["HOT", "LOW", "TRIP", "Öl"]
EXPECTED = naive(ROWS, "closed", 2)
PAIRS = sorted(((f"T{number}", item) for number, row in enumerate(ROWS) for item in row), key=lambda pair: pair[1])
WIDE = pd.DataFrame([[*row, None, None][:3] for row in ROWS])
FLAGS = pd.DataFrame([[name in row for name in NAMES] for row in ROWS], columns=NAMES)


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def saved(text, name="baskets.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


TEXTS = {
    "fimi": lines(ROWS, " "),
    "fimi with padding, repeats and blank lines": "\n" + lines([["", *row, row[0], "\n"] for row in ROWS], "  "),
    "tabs": lines(ROWS, "\t"),
    "baskets": lines(ROWS),
    "no last line end": lines(ROWS).rstrip(),
    "semicolons and Windows line ends": lines(ROWS, ";").replace("\n", "\r\n"),
    "spaces after commas": lines(ROWS, ", "),
    "quotes": lines([f'"{item}"' for item in row] for row in ROWS),
    "padded to one width": lines([*row, "", ""][:3] for row in ROWS) + ",,\n",
    "decomposed accents": lines(ROWS).replace("Ö", "O\u0308", 1),
    "numbered columns": "Item 1,Item 2,Item 3\n" + lines(ROWS),
    "a title and a key": "Floods\n\nTID,item1,item2\n" + lines(["HOT", *row] for row in ROWS),
    "long": "transaction,item\n" + lines(PAIRS),
    "long with more": "Export\nQty;Order No;Product\n" + lines(([1, *pair] for pair in PAIRS * 2), ";") + ";;\n",
    "long, two files joined": "tid,item\n" + lines(PAIRS[:5]) + "tid,item\n" + lines(PAIRS[5:]),
    "lists in cells": "id,items\n" + lines([number, f'"{", ".join(row)}"'] for number, row in enumerate(ROWS)),
    "one-hot": FLAGS.astype(int).to_csv(index=False),
    "one-hot from pandas": FLAGS.to_csv(),
    "alarm log": "time,source,alarm\n"
    + lines([f"2026-03-01 0{int(key[1]) // 2}:05:00", f"pump-{int(key[1]) % 2}", item] for key, item in PAIRS),
}


@pytest.mark.parametrize("form", TEXTS)
def test_each_layout_of_a_file_is_evident(form):
    path = saved(TEXTS[form])
    assert mined(path, min_count=2) == EXPECTED
    assert find_itemsets(path, output="arrays").transactions == len(ROWS)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("form", ["fimi", "numbered columns"])
def test_usual_encodings_are_read(form, encoding):
    assert mined(saved(TEXTS[form], encoding=encoding), min_count=2) == EXPECTED


def test_packed_files_workbooks_and_parquet_are_read():
    Path("baskets.dat.gz").write_bytes(gzip.compress(TEXTS["fimi"].encode()))
    WIDE.to_excel("baskets.xlsx", header=False, index=False)
    pd.DataFrame(PAIRS, columns=["basket", "item"]).to_parquet("long.parquet")
    for path in ("baskets.dat.gz", "baskets.xlsx", "long.parquet"):
        assert mined(path, min_count=2) == EXPECTED


@pytest.mark.parametrize(
    "data",
    [ROWS, map(set, ROWS), pd.Series(ROWS), WIDE, WIDE.to_numpy(), FLAGS, FLAGS.astype(int),
     FLAGS.astype(pd.SparseDtype(bool, False)), FLAGS.astype("boolean").mask(~FLAGS), FLAGS.assign(tid=range(6)),
     pd.DataFrame(PAIRS, columns=["Transaction ID", "Item"])],
)  # fmt: skip
def test_lists_and_frames_are_read(data):
    assert mined(data, min_count=2) == EXPECTED


def test_named_columns_make_transactions_and_items():
    text = "day,unit,tag,level\n1,a,T1,HI\n1,a,T2,LO\n1,b,T1,HI\n2,a,T2,LO\n2,a,T1,HI\n"
    found = mined(saved(text), transaction="day,unit", item=["tag", "level"], min_count=2)
    assert found == {frozenset(["T1 HI"]): 3, frozenset(["T1 HI", "T2 LO"]): 2}


def test_items_named_like_columns_stay_items():
    rows = [["item1", "item2"], ["item3", "item4"], ["item3"]]
    assert mined(saved(lines(rows)), min_count=1) == naive(rows, "closed", 1)


def test_items_of_lists_and_labels_of_frames_keep_their_types():
    assert find_itemsets([[10, ("a", 1), 9, "b"]])["items"][0] == (9, 10, ("a", 1), "b")
    assert find_itemsets(pd.DataFrame(np.ones((2, 2), bool), columns=[7, 5]))["items"][0] == (5, 7)
    assert find_itemsets(np.ones((2, 3), bool))["items"][0] == (0, 1, 2)


@pytest.mark.parametrize("items", [[0, 3], [-1, 3], [3, 1 << 31], [3, 1 << 70], [1.5, 3]])
def test_numbers_of_any_size_are_items(items):
    assert mined([items, items[:1]], min_count=1) == {frozenset(items): 1, frozenset(items[:1]): 2}


def test_the_mlxtend_layout_is_what_mlxtend_gives_and_takes():
    patterns = pytest.importorskip("mlxtend.frequent_patterns")
    frame = pd.DataFrame(np.random.default_rng(0).random((200, 8)) < 0.5, columns=list("abcdefgh"))
    ours = find_itemsets(frame, kind="frequent", min_support=0.1, output="mlxtend")
    theirs = patterns.fpgrowth(frame, 0.1, use_colnames=True)
    assert ours.dtypes.equals(theirs.dtypes)
    assert set(map(tuple, ours.to_numpy())) == set(map(tuple, theirs.to_numpy()))
    rules = [patterns.association_rules(sets, min_threshold=0.5) for sets in (ours, theirs)]
    assert len(rules[0]) == len(rules[1]) > 0


@pytest.mark.parametrize(
    ("text", "message", "cure"),
    [("who,what\n" + lines(PAIRS), "transaction or an item on each line", {"transaction": "who", "item": "what"}),
     ("who,when,item\n" + lines([key, 1, item] for key, item in PAIRS), "evident transaction", {"transaction": "who"}),
     ("tid,items\n" + lines([n, " ".join(row)] for n, row in enumerate(ROWS)), "item or several", {"separator": " "}),
     (lines(ROWS, " ") + "x,y\n", "spaces or ','", {"layout": "fimi"})],
)  # fmt: skip
def test_an_ambiguous_file_is_refused_with_a_cure_that_works(text, message, cure):
    with pytest.raises(InputError, match=message):
        find_itemsets(saved(text))
    assert mined(saved(text), min_count=2, **cure) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "is empty"), ("transaction,item\n", "holds no transactions"), (lines(PAIRS), "needs a header line"),
     ("tid item\n1 a\n", "spaces between its columns"), ("order,qty\n1,2\n", "--item name"),
     ('a,b\nc\nd,"e\nf\n', "a quote is not closed"), ("a b\n" * 500 + "c " * (1 << 20), "a line of more than")],
    ids=range(7),
)  # fmt: skip
def test_a_bad_file_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        find_itemsets(saved(text))


@pytest.mark.parametrize("data", [["a b", "c"], [b"a b"], [1, 2], [[["a"]]], None, pd.DataFrame({"items": ROWS})])
def test_what_is_not_transactions_is_refused(data):
    with pytest.raises(InputError, match="Give"):
        find_itemsets(data)


def test_a_row_without_a_transaction_is_reported():
    with pytest.warns(UserWarning, match="line 15: no transaction"):
        assert mined(saved(TEXTS["long"] + ",HOT\n"), min_count=2) == EXPECTED


@given(baskets.filter(any), st.integers(1, 6), st.none() | st.integers(6, 30))
def test_small_blocks_and_shared_counters_change_nothing(tmp_path_factory, rows, min_count, max_count):
    path = saved(lines(rows, " "), tmp_path_factory.getbasetemp() / "blocks.dat")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transaction_lines, "_BLOCK_CHARACTERS", 40)
        patch.setattr(loading, "_LEAST_TO_MERGE", 10)
        patch.setattr(loading, "_counters_of", lambda names: np.array(names.to_pylist(), int) % 4)
        found = mined(path, min_count=min_count, max_count=max_count)
    assert found == naive([map(str, row) for row in rows], "closed", min_count, max_count)


def test_loading_keeps_neither_rare_nor_common_items_nor_equal_rows(monkeypatch):
    monkeypatch.setattr(loading, "_LEAST_TO_MERGE", 10)
    rows = [[*row, "always", f"once{number}"] for number, row in enumerate(skewed(3000, 4, 3, seed=0))]
    text = transaction_lines.TextFile.at(Path(saved(lines(rows, " "))), "file", None)
    blocks = transaction_lines.Lines(text, None, [], []).blocks
    loaded = loading.load(blocks, ItemsetSettings(min_count=50, max_support=0.9), unwatched)
    assert sorted(loaded.names) == list("0123")
    assert len(loaded.weights) <= 2**4
    assert loaded.total == 3000


def test_piped_output_is_a_set_a_line_with_numbers_in_order():
    done = forewarn("itemsets", "-", "--kind", "frequent", "--min-count", 2, input="10 9\n9 10 x\n9\n")
    assert done.stdout.splitlines()[0] == "9 (3)"
    assert sorted(done.stdout.splitlines()[1:]) == ["10 (2)", "9 10 (2)"]
    assert "3 frequent itemsets in 2 or more of 3 transactions" in done.stderr


def test_names_that_would_split_or_act_on_a_terminal_are_quoted():
    path = saved('tid,item\n1,low flow\n1,"a\nb"\n1,\x1b[2J\n1,Öl\n')
    assert forewarn("itemsets", path, encoding="utf-8").stdout == '"\\u001b[2J" "a\\nb" "low flow" Öl (1)\n'


def test_a_terminal_gets_a_table():
    ours, theirs = pty.openpty()
    command = [*FOREWARN, "itemsets", saved(TEXTS["baskets"]), "--min-count", "4"]
    subprocess.run(command, stdout=theirs, check=True, stderr=subprocess.DEVNULL)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours), os.close(theirs)
    assert "Support" in shown
    assert ["TRIP", "66.7%", "4"] in [line.split() for line in shown.splitlines()]


def test_too_many_sets_end_the_command_with_advice_and_no_output():
    done = forewarn("itemsets", saved(lines([range(50)], " ")), "--kind", "frequent", "--max-results", 1000, status=2)
    assert not done.stdout
    assert "--kind closed or maximal" in done.stderr
