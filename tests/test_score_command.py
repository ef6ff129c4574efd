import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stream_app
from stream_app.errors import InputError
from tests.support import forewarn


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(1600, 2)).round(3) + 20, columns=["flow", "heat"])
    frame.loc[1200:1400:2, "heat"] += 6
    frame.insert(0, "source", ["=pump, 1", "<b>fan</b>"] * 800)
    frame.insert(0, "time", pd.Timestamp("2026-03-20") + pd.to_timedelta(np.arange(1600) // 2, "min"))
    return frame


def scores_of(table, *options, **saving):
    table.to_csv("readings.csv", **{"index": False} | saving)
    return pd.read_csv(io.StringIO(forewarn("score", "readings.csv", *options).stdout))


def test_each_row_gets_a_score_and_the_api_gives_the_same(frame):
    scores, same = scores_of(frame), stream_app.score(frame)
    assert list(scores.columns) == ["time", "source", "score", "anomaly"]
    assert scores.iloc[0].tolist() == ["2026-03-20T00:00:00Z", "'=pump, 1", 0, 0]
    assert scores.anomaly[1210:1390:2].all()
    assert not scores.anomaly[1::2].any()
    assert (same.score.tolist(), same.anomaly.tolist()) == (scores.score.tolist(), scores.anomaly.tolist())
    assert [episode["sensors"][0]["sensor"] for episode in same.attrs["episodes"]] == ["heat"]


def test_tables_as_people_save_them_give_the_same_scores(frame):
    clean = stream_app.score(frame).score.to_numpy()
    labelled = frame.assign(anomaly=np.arange(1600) > 900, note="checked")
    assert scores_of(labelled, sep=";", decimal=",", index=True).score.tolist() == clean.tolist()
    assert stream_app.score(frame[::-1]).score.tolist() == clean[::-1].tolist()
    long = frame.melt(["time", "source"], var_name="tag").assign(unit="bar")
    assert stream_app.score(long).score.tolist() == [*clean, *clean]
    frame[:1000].to_csv("first.csv", index=False)
    frame[900:].to_csv("second.csv", index=False)
    assert stream_app.score(["first.csv", "second.csv"]).score.tolist() == [*clean[:1000], *clean[900:]]


def test_text_among_the_values_is_a_missing_value(frame):
    spoilt, holed = frame.astype({"flow": object}), frame.copy()
    spoilt.loc[::7, "flow"], holed.loc[::7, "flow"] = ["Bad", "inf", "I/O Timeout", "NaN"] * 57 + [""], np.nan
    assert scores_of(spoilt).score.tolist() == stream_app.score(holed).score.tolist()


def test_a_table_without_times_is_numbered_and_a_short_one_says_why_it_scores_nothing(frame):
    frame[["flow"]][:50].to_csv("short.csv", index=False)
    done = forewarn("score", "short.csv")
    assert done.stdout.splitlines()[1:3] == ["0,plant,0,0", "1,plant,0,0"]
    assert "A lower --warmup" in done.stderr


def test_the_offline_method_takes_its_parameters(frame):
    scores = stream_app.score(frame, method="timeeval", subsequence=4, radius=0.45).score
    assert scores[1210:1390:2].min() > scores[:1100:2].median()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda frame: frame, {"ignore": "lable"}, "no column 'lable'"),
        (lambda frame: frame[["time", "source"]], {}, "holds no readings"),
        (lambda frame: frame, {"radius": 2}, "belong to --method timeeval"),
        (lambda frame: frame.set_axis(["time", "source", "a", "a"], axis=1), {}, "several columns named 'a'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(frame, change, options, message):
    with pytest.raises(InputError, match=message):
        stream_app.score(change(frame), **options)


def test_files_of_different_machines_are_not_mixed_up(frame):
    for number in (0, 1):
        frame[number::2].drop(columns="source").to_csv(f"{number}.csv", index=False)
    with pytest.raises(InputError, match="--source @file"):
        stream_app.score(["0.csv", "1.csv"])
    assert set(stream_app.score(["0.csv", "1.csv"], source="@file").source) == {"0", "1"}


def test_readings_replay_without_a_model_and_beside_alarms_with_other_headers(frame, model_file):
    frame.to_csv("readings.csv", index=False)
    alone = forewarn("replay", "readings.csv").stdout
    assert {json.loads(line)["type"] for line in alone.splitlines()} == {"anomaly"}
    pd.DataFrame({"when": frame.time[:1], "machine": "pump-1", "alarm": "LUBE_LOW"}).to_csv("log.csv", index=False)
    both = forewarn("replay", "log.csv", "readings.csv", "--model", model_file, "--time", "when").stdout
    assert alone in both
    assert '"alarm":"BEARING_HOT"' in both
    assert "no alarms to learn" in forewarn("train", "readings.csv", "-o", "m.fw", status=2).stderr
    assert "Give --model" in forewarn("replay", "log.csv", "--time", "when", status=2).stderr


def test_simulated_readings_train_evaluate_and_replay_through_commands_and_the_api():
    forewarn("simulate", "-o", "log.csv", "--readings", "readings.csv", "--days", 12, "--sources", 10)
    assert "temperature above" in forewarn("train", "log.csv", "readings.csv", "--window", "10m", "-o", "m.fw").stderr
    log, readings = stream_app.simulate_sensors(12, sources=10)
    model = stream_app.train(log, readings=readings, window="10m")
    assert model.id == stream_app.load("m.fw").id
    lines = forewarn("replay", "log.csv", "--readings", "readings.csv", "--model", "m.fw").stdout.splitlines()
    assert sorted(stream_app.replay(log, model, readings=readings).id) == sorted(json.loads(x)["id"] for x in lines)

    def trips_warned_of(**inputs):
        (result,) = stream_app.evaluate(log, window="10m", forward_only=True, target="TRIP", horizons=1, **inputs)[
            "forward"
        ]
        return result["overall"]["model"]["recall"]

    assert trips_warned_of(readings=readings) > 1.3 * trips_warned_of()


def test_the_report_draws_signals_and_keeps_names_as_text(frame, page):
    frame.to_csv("readings.csv", index=False)
    forewarn("score", "readings.csv", "-o", "report.html")
    page.goto(Path("report.html").resolve().as_uri())
    assert page.locator("h2").all_inner_texts()[:2] == ["=pump, 1", "<b>fan</b>"]
    assert page.locator("#source0 .scatterlayer .trace").count() == 3
    assert [page.locator(f"#source{n} .shapelayer path").count() for n in (0, 1)] == [0, 1]


def test_a_table_in_an_input_folder_is_not_written_over(frame):
    Path("plant").mkdir()
    frame.to_csv("plant/readings.csv", index=False)
    assert "is an input" in forewarn("score", "plant", "-o", "plant/readings.csv", status=2).stderr
    assert pd.read_csv("plant/readings.csv").shape == frame.shape
