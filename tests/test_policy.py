import json
import os
import pty
import subprocess
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest

from stream_app import InputError, fit_policy
from stream_app.files.model_file import load_model, save_model
from stream_app.policy.episodes import folds
from tests import worlds
from tests.support import FOREWARN, forewarn, model_of, rule

TUTOR = {"episode": "student", "action": "priorTutorAction", "reward": "reward"}
EIGHT = (
    "probDiff,Level,TotalTime,cumul_avgstepTimeWE,cumul_TotalWETime,stepTimeDeviation,ruleScoreMP,cumul_HoverHintCount"
)


@pytest.fixture(scope="module")
def log():
    return worlds.WEAR.play(60, 0)


def true_value(world, fitted):
    fitted.save("policy.fw")
    return world.value_of(load_model(Path("policy.fw")).policy)


@pytest.mark.parametrize(
    ("name", "features", "ecr"),
    [
        ("three", "Level,cumul_Interaction", 75.80),
        ("three", "Level,cumul_Interaction,Dim.6", 86.30),
        ("eight", EIGHT, 477.84),
    ],
)
def test_the_studys_ecr_is_reproduced_and_does_not_hold_on_other_episodes(public_data, name, features, ecr):
    report = fit_policy(public_data / "episodes" / f"tutor_{name}_features.csv", features=features, **TUTOR).report
    assert report["ecr"] == pytest.approx(ecr, abs=0.01)
    assert report["logged_return"] == pytest.approx(-4.0, abs=0.05)
    assert report["held_out_interval"][1] < ecr / 2


def test_the_search_by_ecr_passes_the_study_with_three_features(public_data):
    report = fit_policy(public_data / "episodes" / "tutor_wide.csv", objective="ecr", max_features=3, **TUTOR).report
    assert report["ecr"] > 86.29 and len(report["features"]) <= 3 and 0 < report["rare_pair_share"] < 1


@pytest.mark.parametrize(
    ("world", "features", "best"),
    [
        (worlds.THRESHOLD, ["x2"], 7.18),
        (worlds.EITHER_OR, ["x1", "x3"], 7.18),
        (worlds.DIFFUSE, ["value_1"], 7.18),
        (worlds.WEAR, ["wear"], 4.3),
        (worlds.CONFOUNDED, ["x0"], -7.18),
    ],
)
def test_the_search_finds_what_matters_and_the_stored_policy_is_nearly_the_best(world, features, best):
    fitted = fit_policy(world.play(400, 1))
    assert sorted(fitted.report["features"]) == features
    assert true_value(world, fitted) > best - 0.7


def test_on_noise_the_ecr_search_promises_what_the_held_out_value_does_not():
    log = worlds.NOISE.play(200, 0)
    greedy, careful = fit_policy(log, objective="ecr", max_features=3).report, fit_policy(log).report
    assert greedy["ecr"] > 2 * greedy["held_out_interval"][1] and len(careful["features"]) <= 1
    for report in (greedy, careful):
        assert report["held_out_interval"][0] < 0 < report["held_out_interval"][1]


def test_held_out_episodes_have_no_say_in_the_search():
    log = worlds.THRESHOLD.play(300, 0)
    log["episode"] = log.episode.map("{:03}".format)
    is_held_out = (folds(300, 3, 0) == 0)[log.episode.astype(int)]
    before = fit_policy(log).report
    after = fit_policy(log.assign(reward=log.reward.mask(is_held_out, 7.0))).report
    assert after["feature_details"] == before["feature_details"]
    assert after["held_out_value"] == pytest.approx(7 * (1 - 0.9**12) / 0.1)


@pytest.mark.parametrize(("world", "feature"), [(worlds.WEAR, "wear"), (worlds.CONFOUNDED, "same")])
def test_the_interval_covers_the_true_value_even_if_the_state_hides_why_the_log_acted(world, feature):
    fits = [fit_policy(world.play(300, seed).assign(same=1), features=feature) for seed in range(20)]
    truth = true_value(world, fits[0]) if feature == "wear" else -2 * (1 - 0.9**12) / 0.1
    intervals = np.array([fitted.report["held_out_interval"] for fitted in fits])
    assert ((intervals[:, 0] < truth) & (truth < intervals[:, 1])).sum() >= 16
    assert np.ptp(intervals, axis=1).mean() < 4


def test_a_constant_added_to_all_rewards_changes_no_rule():
    log = worlds.THRESHOLD.play(150, 0)
    plain, raised = fit_policy(log), fit_policy(log.assign(reward=log.reward + 1000))
    pd.testing.assert_frame_equal(plain.rules(), raised.rules())
    assert raised.report["held_out_value"] - plain.report["held_out_value"] == pytest.approx(10_000 * (1 - 0.9**12))


def test_a_state_with_little_evidence_has_no_rule_and_an_untried_action_is_never_advised():
    moves = (
        [("dry", "wait", -1)] * 12 + [("wet", "wait", -5)] * 5 + [("wet", "pump", -2)] * 5 + [("ice", "pump", 99)] * 4
    )
    rows = [row for n, (ground, *move) in enumerate(moves) for row in [(n, "", 0, ground), (n, *move, "")]]
    fitted = fit_policy(pd.DataFrame(rows, columns=["episode", "action", "reward", "ground"]), features="ground")
    advice = fitted.recommend(pd.DataFrame({"ground": ["dry", "Wet", "ice", "mud"]}))
    assert advice.action.tolist() == ["wait", "pump", "wait", "wait"]
    assert ["no rule" in reason for reason in advice.reason] == [False, False, True, True]
    assert advice.reason[1] == "ground is wet: worth 3 more than the next best; taken 5 times"
    assert (fitted.report["states_without_rule"], fitted.report["rare_pair_share"]) == (1, 0.5)
    with pytest.raises(InputError, match="no column 'ground'"):
        fitted.recommend(pd.DataFrame({"sky": [1]}))


def test_the_command_prints_the_apis_report_and_keeps_the_rest_of_the_model(log, tmp_path):
    log.to_csv("log.csv")
    save_model(old := model_of([rule(["A"], "B")]), tmp_path / "plant.fw")
    done = forewarn("policy", "fit", "log.csv", "--max-features", 2, "-o", "plant.fw")
    assert json.loads(done.stdout) == fit_policy(log, max_features=2).report
    model = load_model(tmp_path / "plant.fw")
    assert model.policy.rules and msgspec.structs.replace(model, policy=None).id == old.id


def test_a_terminal_gets_rules_in_words_and_no_control_characters(log):
    log.replace({"right": "mend\x1b[2J"}).to_csv("log.csv", index=False)
    ours, theirs = pty.openpty()
    command = [*FOREWARN, "policy", "fit", "log.csv", "--features", "wear"]
    with subprocess.Popen(command, stdout=theirs, stderr=subprocess.DEVNULL, env=os.environ | {"COLUMNS": "140"}):
        os.close(theirs)
        shown = b""
        while b"overstates" not in shown:
            shown += os.read(ours, 1 << 16)
    os.close(ours)
    assert b"wear is 3" in shown and b"mend" in shown and b"\x1b[2J" not in shown


def test_files_as_people_save_them_give_the_same_report(log, tmp_path):
    clean = fit_policy(log, features="wear").report
    interleaved = log.assign(step=log.groupby("episode").cumcount()).sort_values("step", kind="stable")
    assert fit_policy(interleaved.drop(columns="step"), features="wear").report == clean
    shouted = log.assign(action=log.action.mask(log.index % 7 == 0, log.action.str.upper()))
    shouted.rename(columns=str.title).to_csv("saved.csv", sep=";", decimal=",", index=False)
    path = tmp_path / "saved.csv"
    with_gaps = path.read_text().replace("\n7;", "\n;;;;;;;;;\n\n7;")
    path.write_text(f"Shift log\n\n{with_gaps}Total;;1,5;;;;;;;\n780 rows\n", "utf-16")
    saved = fit_policy(path, features="wear").report
    assert all(saved[key] == clean[key] for key in ("ecr", "held_out_value", "actions"))


def test_rows_out_of_order_are_refused_unless_the_order_is_named(log):
    stepped = log.assign(step=log.groupby("episode").cumcount())
    with pytest.raises(InputError, match="not in the order of 'step'"):
        fit_policy(stepped[::-1], features="wear")
    assert (
        fit_policy(stepped[::-1], features="wear", order="step").report == fit_policy(stepped, features="wear").report
    )


def test_odd_columns_and_episodes_of_one_row_do_not_disturb_the_search():
    log = worlds.THRESHOLD.play(300, 0)
    log = log.assign(x0=log.x0.where(log.x1 < 1), x1=np.nan, x3=log.index.map("row {}".format), x4=np.inf, x5="a")
    alone = log.head(20).assign(episode=range(1000, 1020))
    assert fit_policy(pd.concat([log, alone])).report["features"] == ["x2"]


@pytest.mark.parametrize(
    ("spoil", "options", "cause"),
    [
        (lambda log: log.replace({"right": "left"}), {}, "only one action, 'left'"),
        (lambda log: log.assign(reward=0), {}, "no rewards"),
        (lambda log: log.assign(reward=None), {}, "no rewards"),
        (lambda log: log[log.episode < 9], {}, "Too few episodes: 9"),
        (lambda log: log[log.episode < 4], {"features": "wear"}, "Too few episodes: 4"),
        (lambda log: log.assign(episode=log.index), {}, "Too few episodes: none"),
        (lambda log: log.head(0), {}, "no rows"),
        (lambda log: log.assign(action=log.x0), {}, "limit is 50"),
        (lambda log: log.assign(reward=log.reward.astype(str).mask(log.index == 5, "high")), {}, "row 5 .* no number"),
        (lambda log: log.assign(action=log.action.mask(log.index == 6)), {}, "row 6 has no action"),
        (lambda log: log.assign(episode=log.episode.mask(log.index == 7)), {}, "row 7 has no episode"),
        (lambda log: log[["episode", "action", "reward"]], {}, "0 columns for features"),
        (lambda log: log, {"features": "tear"}, "no column 'tear'.*'wear'"),
        (lambda log: log, {"reward": "action"}, "a column of their own"),
        (lambda log: log, {"max_features": 9}, "--max-features"),
    ],
)
def test_bad_input_is_refused_with_its_cause(log, spoil, options, cause):
    with pytest.raises(InputError, match=cause):
        fit_policy(spoil(log), **options)


def test_a_broken_row_is_refused_with_its_line_and_no_model_is_written(log, tmp_path):
    lines = log.to_csv(index=False).splitlines()
    (tmp_path / "log.csv").write_text("\n".join([*lines[:9], "0,left", *lines[9:]]))
    assert "line 10" in forewarn("policy", "fit", "log.csv", "-o", "new.fw", status=2).stderr
    assert not (tmp_path / "new.fw").exists()
