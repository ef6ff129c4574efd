import ast
import doctest
import importlib
import json
from pathlib import Path

import pandas as pd
import pytest

import stream_app
from tests.support import forewarn


@pytest.mark.parametrize(
    "module",
    [
        "api.alarms",
        "api.anomalies",
        "api.audit",
        "api.itemsets",
        "api.policy",
        "anomaly.detector",
        "features.discretisers",
    ],
)
def test_the_examples_in_docstrings_run(module):
    failed, attempted = doctest.testmod(importlib.import_module(f"stream_app.{module}"))
    assert (failed, attempted > 0) == (0, True)


def test_a_frame_trains_the_same_model_as_its_file(log_file):
    forewarn("train", log_file, "-o", "m.fw", "--window", "10m", "--min-support", 7)
    frame = pd.read_csv(log_file, parse_dates=["time"]).rename(columns={"source": "where"})
    model = stream_app.train(frame, source="where", window="10m", min_support=7)
    assert model.id == stream_app.load("m.fw").id
    shuffled = stream_app.train(frame.sample(frac=1, random_state=0), source="where", window="10m", min_support=7)
    assert shuffled.rules().equals(model.rules())
    assert list(model.rules().rule) == [
        line.split(",")[0] for line in forewarn("rules", "m.fw").stdout.splitlines()[1:]
    ]


def test_replay_gives_the_messages_of_the_command(log_file, model_file):
    rows = stream_app.replay(pd.read_csv(log_file), model_file, min_probability=0.3).to_json(
        orient="records", date_format="iso", date_unit="s"
    )
    lines = forewarn("replay", log_file, "--model", model_file, "--min-probability", 0.3).stdout.splitlines()

    def filled(message):
        lists = {"expected": list(map(filled, message["expected"]))} if message.get("expected") else {}
        return {name: value for name, value in message.items() if value is not None} | lists

    assert list(map(filled, json.loads(rows))) == [filled(json.loads(line)) for line in lines]


@pytest.mark.parametrize(
    "times",
    [
        pd.to_datetime([60, 120], unit="s"),
        pd.to_datetime([60, 120], unit="s", utc=True).tz_convert("Asia/Tokyo"),
        pd.Series(pd.to_datetime([60, 120], unit="s", utc=True), dtype=object),
        [60, 120],
        [60.0, 120.0],
        pd.Categorical(["1970-01-01 00:01", "1970-01-01 00:02"]),
    ],
)
def test_any_column_type_reads_alike(times):
    frame = pd.DataFrame({"time": times, "source": [7.0, 8.0], "alarm": ["A", 5], "active": [True, True]})
    log = stream_app.read_log(frame.set_index("time"))
    assert [(row.time.timestamp(), row.source, row.alarm) for row in log.itertuples()] == [
        (60, "7", "A"),
        (120, "8", "5"),
    ]


def test_bad_rows_warn_with_their_labels():
    frame = pd.DataFrame({"time": [1, 2, None], "source": "s", "alarm": "A"}, index=[10, 20, 30])
    with pytest.warns(UserWarning, match="row 30: no time"):
        assert stream_app.read_log(frame).attrs == {"rows": 3, "skipped": {}, "bad": {"no time": 1}}


def test_bad_options_are_refused(log_file):
    with pytest.raises(stream_app.InputError, match="Bad --folds"):
        stream_app.train(log_file, folds=1)
    with pytest.raises(TypeError, match="min_suport"):
        stream_app.train(log_file, min_suport=1)


def test_a_window_may_be_a_timedelta_such_as_a_models_own(log_file):
    model = stream_app.train(log_file, window="10m")
    assert stream_app.train(log_file, window=model.window).id == model.id
    for find, options in ((stream_app.find_sequences, {"max_terms": 1}), (stream_app.find_itemsets, {"min_count": 50})):
        assert find(log_file, window=2 * model.window, **options).equals(find(log_file, window="20m", **options))
    with pytest.raises(stream_app.InputError, match="like 30s, 10m"):
        stream_app.train(log_file, window=10)


def test_type_checkers_and_completion_see_every_name_from_where_it_comes():
    tree = ast.parse(Path(stream_app.__file__).read_text())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    seen = {name.asname: node.module for node in imports for name in node.names if name.asname}
    assert sorted(seen) == sorted(stream_app.__all__)
    assert all(getattr(stream_app, name) is getattr(importlib.import_module(seen[name]), name) for name in seen)
    assert seen.keys() <= set(dir(stream_app))


def test_reports_are_written_from_python_but_never_over_an_input():
    alarms, readings = stream_app.simulate_sensors(days=2, sources=1)
    readings.to_csv("readings.csv", index=False)
    stream_app.score("readings.csv", report="score.html")
    stream_app.evaluate(stream_app.simulate(alarms=5000), window="10m", forward_only=True, report="evaluation.html")
    assert "readings.csv" in Path("score.html").read_text()
    assert 'id="reliability"' in Path("evaluation.html").read_text()
    with pytest.raises(stream_app.InputError, match="is an input"):
        stream_app.evaluate(alarms, readings="readings.csv", report="readings.csv")
