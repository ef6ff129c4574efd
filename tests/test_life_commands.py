import io
import json

import msgspec
import numpy as np
import pandas as pd
import pytest

import stream_app
from stream_app.api.life import _read
from stream_app.errors import InputError
from stream_app.files.model_file import load_model, save_model
from stream_app.files.model_parts import with_parts
from stream_app.files.options import ReadOptions
from stream_app.files.runs import read_nasa
from stream_app.life.settings import EndingSettings
from stream_app.life.tracker import LifeTracker
from tests.support import forewarn, model_of, rule
from tests.wearing import CAP, fleet, frame_of, life_model

UNITS = fleet(6, seed=4)
ROWS = (UNITS.left >= 8 * UNITS.readings.source) & ((UNITS.readings.source < 5) | (UNITS.readings.values.cycle < 4))
RUNNING = frame_of(UNITS.readings.take(ROWS))


@pytest.fixture
def life_file(tmp_path):
    save_model(with_parts(None, life=life_model())[0], tmp_path / "life.fw")
    return tmp_path / "life.fw"


def lives(runs, log=None, **endings):
    histories = _read(runs, ReadOptions(), EndingSettings(**endings), log, False)
    return [(run.name, len(run.readings), run.failed) for run in histories.runs(histories.in_cycles)]


def hourly(**columns):
    count = len(next(iter(columns.values())))
    return pd.DataFrame(
        {"time": pd.date_range("2026-01-01", periods=count, freq="h"), "source": "a", "flow": 1.5} | columns
    )


def log_of(*actions):
    return pd.DataFrame([(pd.Timestamp("2026-01-01") + pd.Timedelta(hours=h), "a", what) for h, what in actions],
                        columns=["time", "source", "action"])  # fmt: skip


def test_predict_gives_the_streams_estimates_by_command_and_api(life_file, tmp_path):
    RUNNING.to_csv("fleet.csv", index=False)
    done = forewarn("life", "predict", "fleet.csv", "--model", life_file)
    printed, frame = pd.read_csv(io.StringIO(done.stdout)), stream_app.predict_life(RUNNING, life_file)
    assert list(printed) == ["source", "cycle", "life", "low", "high"]
    pd.testing.assert_frame_equal(printed, frame[list(printed)], check_dtype=False)
    streamed = LifeTracker(life_model()).process(UNITS.readings.take(ROWS))
    lasts = RUNNING.reset_index().groupby("source")["index"].last()
    np.testing.assert_array_equal(printed.life, streamed.life[lasts].round(2))
    assert "pump-6: No estimate: the history is too short." in done.stderr
    refusal = forewarn("life", "predict", "fleet.csv", "--model", life_file, "--result", "result.txt", status=2)
    assert "pump-6 cannot have one" in refusal.stderr
    assert not (tmp_path / "result.txt").exists()


def test_the_api_writes_both_reports(life_file, tmp_path):
    stream_app.predict_life(RUNNING, life_file, report="fleet.html")
    stream_app.evaluate_life(frame_of(UNITS.readings), model=life_file, report="test.html")
    assert "pump-6" in (tmp_path / "fleet.html").read_text()
    assert 'id="truth"' in (tmp_path / "test.html").read_text()


def test_training_on_nasas_layout_keeps_a_models_rules_and_gives_a_result_file(tmp_path):
    frame = frame_of(fleet(6).readings).drop(columns="time").sort_values(["source", "cycle"])
    frame["source"] = frame.source.str[5:].astype(int) * 2
    frame.insert(4, "third", 100.0)
    np.savetxt("runs.txt", np.pad(frame.to_numpy(), ((0, 0), (0, 14))), "%g", newline="  \r\n")
    assert set(read_nasa(tmp_path / "runs.txt").values.to_table(["setting_3"]).ravel()) == {100}
    save_model(old := model_of([rule("A", "B")]), tmp_path / "model.fw")
    assert "Kept the rules" in forewarn("life", "train", "runs.txt", "-o", "model.fw", "--cap", CAP).stderr
    new = load_model(tmp_path / "model.fw")
    assert msgspec.structs.replace(new, life=None).id == old.id
    assert (
        new.id == stream_app.train_life(pd.read_csv("runs.txt", sep=r"\s+", header=None), model="model.fw", cap=CAP).id
    )
    done = forewarn("life", "predict", "runs.txt", "--model", "model.fw", "--result", "result.txt")
    printed = pd.read_csv(io.StringIO(done.stdout))
    assert printed.source.tolist() == [2, 4, 6, 8, 10, 12]
    assert np.loadtxt("result.txt") == pytest.approx(printed.life, abs=0.51)


def test_a_file_that_is_no_model_is_not_written_over(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "left as it is" in forewarn("life", "train", "runs.csv", "-o", "notes.txt", status=2).stderr
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_policy_goes_only_with_its_life_model():
    old = msgspec.structs.replace(with_parts(None, life=life_model())[0], policy=(policy := object()))
    assert with_parts(old, life=life_model())[0].policy is policy
    new, remarks = with_parts(old, life=life_model(method="trend"))
    assert new.policy is None
    assert "Dropped the policy" in remarks[0]


def test_reports_show_their_charts_and_keep_names_as_text(life_file, tmp_path, page):
    name = "<b>pump</b><script>alert(1)</script>"
    RUNNING.replace({"pump-1": name}).to_csv("fleet.csv", index=False)
    (tmp_path / "truth.txt").write_text("RUL\n0\n8\n16\n24\n32\n90\n")
    done = forewarn("life", "evaluate", "fleet.csv", "--model", life_file, "--truth", "truth.txt", "-o", "test.html")
    scores = json.loads(done.stdout)
    assert scores == stream_app.evaluate_life("fleet.csv", model=life_file, truth=[0, 8, 16, 24, 32, 90])
    errors = stream_app.predict_life("fleet.csv", life_file).life[:5] - [0, 8, 16, 24, 32]
    assert (scores["refused"], scores["rmse"]) == (1, pytest.approx(np.sqrt(np.mean(errors**2)), abs=0.01))
    forewarn("life", "predict", "fleet.csv", "--model", life_file, "--report", "fleet.html")
    for report, charts, text in (("test.html", 3, f"{scores['rmse']:.2f}"), ("fleet.html", 2, name)):
        page.goto((tmp_path / report).as_uri())
        page.wait_for_function(f"document.querySelectorAll('.js-plotly-plot:has(.trace)').length == {charts}")
        assert text in page.locator("table").first.inner_text()
        assert name in page.locator("#health .legendtext").all_text_contents()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(columns="cycle"), "counts life in cycles"),
        (lambda frame: frame.drop(columns=["cycle", "time"]), "no evident column of times or cycles"),
        (lambda frame: frame[["source", "cycle", "load"]], "none of the model's sensors"),
        (
            lambda frame: frame.assign(cycle=frame.cycle + 50 * (frame.source == "pump-2"), source="a"),
            "as if it were several units",
        ),
        (lambda frame: frame.assign(failed="perhaps"), "'perhaps' in its column 'failed'"),
    ],
)
def test_tables_that_cannot_be_used_are_refused(life_file, change, message):
    with pytest.raises(InputError, match=message):
        stream_app.predict_life(change(RUNNING), life_file)


def test_sensors_are_known_in_any_case_and_spacing(life_file):
    respelt = RUNNING.rename(columns=lambda name: name.replace("_", " ").title())
    pd.testing.assert_frame_equal(*(stream_app.predict_life(frame, life_file) for frame in (respelt, RUNNING)))


def test_a_headerless_file_of_another_width_is_refused(life_file):
    np.savetxt("runs.txt", np.ones((9, 25)), "%g")
    with pytest.raises(InputError, match="25 numbers a line"):
        stream_app.predict_life("runs.txt", life_file)


def test_units_read_to_the_end_of_a_table_still_run():
    frame = pd.concat([hourly(flow=range(20)), hourly(flow=range(9)).assign(source="b")])
    assert lives(frame) == [("a", 20, False), ("b", 9, True)]
    assert lives(frame, running=("none",)) == [("a", 20, True), ("b", 9, True)]
    assert lives(frame, running=("b",)) == [("a", 20, True), ("b", 9, False)]


@pytest.mark.parametrize(
    "column",
    [
        {"Failed": [0, 0, 1, 0, 0]},
        {"failure": [None, None, "yes", None, None]},
        {"censored": [True, True, False, True, True]},
        {"Machine status": ["Running", "Running", "BROKEN", "BROKEN", "Running", "Running"]},
    ],
)
def test_a_column_of_failures_splits_a_source_into_lives(column):
    assert lives(hourly(**column)) == [("a", 3, True), ("a #2", 2, False)]


def test_a_counter_that_starts_again_begins_another_life():
    cycles = [*range(1, 8), *range(1, 7), *range(1, 9)]
    frame = pd.DataFrame({"unit": "a", "cycle": cycles, "flow": 1.0, "failed": [0] * 7 + [1] * 6 + [0] * 8})
    assert lives(frame) == [("a", 7, False), ("a #2", 6, True), ("a #3", 8, False)]


def test_a_maintenance_log_splits_a_source_into_lives():
    frame = hourly(flow=range(12))
    log = log_of((2, "inspected"), (3.5, "replaced"), (9, "Replaced"))
    assert lives(frame, log) == [("a", 4, True), ("a #2", 5, True), ("a #3", 3, False)]
    log = log_of((3.5, "replaced"), (6, "failed"), (9, "replaced"))
    assert lives(frame, log) == [("a", 4, False), ("a #2", 3, True), ("a #3", 3, False)]


def test_a_unit_replaced_since_its_last_reading_has_no_estimate(life_file):
    log = pd.DataFrame({"time": [RUNNING.time.max() + pd.Timedelta("1D")], "source": "pump-1", "action": "replaced"})
    first = stream_app.predict_life(RUNNING, life_file, maintenance=log).iloc[0]
    assert np.isnan(first.life)
    assert "replaced" in first.note


def test_a_column_with_the_answer_is_no_sensor():
    histories = _read(RUNNING.assign(RUL=UNITS.left[ROWS]), ReadOptions(), EndingSettings(), None, False)
    assert "RUL" not in histories.readings.values.channel_names
