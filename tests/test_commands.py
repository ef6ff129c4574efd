import csv
import io
import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from stream_app.files.model_file import load_model, save_model
from tests.support import FOREWARN, forewarn, model_of, replayed, replayed_plant, rule


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    environment = os.environ | {"COLUMNS": "160", "TERM": "xterm"}
    process = subprocess.Popen([*FOREWARN, *map(str, arguments)], stdout=theirs, stderr=theirs, env=environment)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # how a terminal says that the other side has closed
        while chunk := os.read(ours, 1 << 16):
            shown += chunk
    os.close(ours)
    assert process.wait() == 0, shown
    return shown.decode()


def test_demo_shows_the_planted_causes_predictions_and_a_summary():
    shown = forewarn("demo").stdout
    assert "not found" not in shown
    assert all(text in shown for text in ("TEMP_HIGH + VIB_HIGH", "hit, ", "Precision"))


def test_simulate_train_rules_replay():
    forewarn("simulate", "--alarms", 20_000, "-o", "log.csv")
    assert "Read 20,000 rows" in forewarn("train", "log.csv", "--window", "10m", "--horizons", "1", "-o", "m.fw").stderr
    rules = list(csv.DictReader(io.StringIO(forewarn("rules", "m.fw", "--predicts", "seal*").stdout)))
    assert {row["alarm"] for row in rules} == {"SEAL_LEAK"}
    assert rules[0]["because"] == "TEMP_HIGH + VIB_HIGH"
    done = forewarn("replay", "-", "--model", "m.fw", "--min-probability", 0.75, input=Path("log.csv").read_text())
    messages = [json.loads(line) for line in done.stdout.splitlines()]
    assert min(message["probability"] for message in messages if message["type"] != "flood") >= 0.75
    assert f"{sum(message.get('result') == 'hit' for message in messages):,} hits" in done.stderr


def test_replay_writes_what_the_engine_gives(log_file, model_file, plant_log, plant_model):
    forewarn("replay", log_file, "--model", model_file, "-o", "out.jsonl")
    assert Path("out.jsonl").read_bytes().splitlines() == (lines := replayed_plant(plant_log, plant_model))
    assert [line for line in lines if b'"flood"' not in line] == replayed(plant_log, plant_model)


def test_bad_rows_are_reported_and_the_rest_is_used(model_file):
    Path("log.csv").write_text("Time;Source;Alarm\n13.01.2026 10:00;s;LUBE_LOW\n\nsoon;s;TRIP\n")
    done = forewarn("replay", "log.csv", "--model", model_file)
    assert "log.csv, line 4: unreadable time 'soon'" in done.stderr
    assert json.loads(done.stdout)["alarm"] == "BEARING_HOT"


def test_replay_with_a_maintenance_log():
    save_model(model_of([rule("A", "B")]), Path("m.fw"))
    Path("log.csv").write_text("time,source,alarm\n1,s,A\n41,s,A\n100,s,C\n")
    Path("work.csv").write_text("time,source,action\n5,s,Replaced\n40,s,out_of_service\n")
    done = forewarn("replay", "log.csv", "--model", "m.fw", "--maintenance", "work.csv")
    assert [json.loads(line).get("result") for line in done.stdout.splitlines()] == [None, "prevented"]
    assert "Skipped 2 events of sources out of service" in done.stderr


def test_options_come_from_the_file_then_variables_then_the_command_line(log_file, monkeypatch):
    Path("forewarn.toml").write_text(
        'window = "20m"\nmin-support = 9\n[train]\nhorizons = [1, 3]\nfolds = 4\nbeta = 2\n'
    )
    monkeypatch.setenv("FOREWARN_FOLDS", "5")
    monkeypatch.setenv("FOREWARN_BETA", "3")
    forewarn("train", log_file, "-o", "m.fw", "--beta", "4")
    model = load_model(Path("m.fw"))
    settings = model.training.settings
    assert (model.window, settings.min_support, settings.horizons, settings.folds, settings.beta) == (
        1200e6,
        9,
        (1, 3),
        5,
        4,
    )


def test_a_misspelt_option_in_the_file_is_refused(model_file):
    Path("forewarn.toml").write_text("min_probabilty = 0.9\n")
    assert "Is it 'min_probability'?" in forewarn("rules", model_file, status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train none.csv -o m.fw", "There is no file none.csv"),
        ("train LOG -o LOG", "is an input of this command"),
        ("train LOG -o nowhere/m.fw", "a folder that exists"),
        ("train LOG -o m.fw --window 10", "like 30s, 10m"),
        ("train LOG -o m.fw --max-antecedent 8", "Bad --max-antecedent. Expected a whole number <= 7"),
        ("train LOG -o m.fw --horizons soon", "Bad --horizons"),
        ("simulate -o both.csv --readings ./both.csv", "Give two names"),
        ("simulate -o nowhere/log.csv --readings readings.csv", "a folder that exists"),
        ("replay LOG --model LOG", "not a Forewarn model"),
        ("replay LOG --model MODEL --min-probability 50", "Bad --min-probability"),
        ("worker --broker user:secret@127.0.0.1:1", "Logins go in --sasl-username"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(arguments, message, log_file, model_file):
    done = forewarn(*({"LOG": log_file, "MODEL": model_file}.get(word, word) for word in arguments.split()), status=2)
    assert message in done.stderr
    assert (done.stdout, len(done.stderr.splitlines())) == ("", 1)
    assert "secret" not in done.stderr


def test_names_stay_text_in_spreadsheets_and_terminals():
    save_model(model_of([rule(["=CMD()"], "[red]\x1b[2J")]), Path("m.fw"))
    Path("log.csv").write_text("time,source,alarm\n1,s,=CMD()\n")
    assert ",'=CMD()," in forewarn("rules", "m.fw").stdout
    for shown in (on_a_terminal("rules", "m.fw"), on_a_terminal("replay", "log.csv", "--model", "m.fw")):
        assert "[red]\\x1b[2J" in shown
        assert "\x1b[2J" not in shown


@pytest.mark.parametrize(
    ("window", "shown"), [(10, "01-01 00:00:10-00:00:20"), (600, "01-01 00:10-00:20"), (86_400, "01-02 00:00 to 01-03")]
)
def test_a_terminal_shows_when_a_window_of_any_length_ends(window, shown):
    save_model(model_of([rule("A", "B")], window), Path("m.fw"))
    Path("log.csv").write_text("time,source,alarm\n1,s,A\n")
    assert shown in on_a_terminal("replay", "log.csv", "--model", "m.fw")


def test_a_terminal_gets_an_evaluation_as_tables(log_file):
    shown = on_a_terminal("evaluate", log_file, "--window", "10m", "--forward-only")
    assert all(text in shown for text in ("Repeat the last window", "came true", "SEAL_LEAK"))


def test_a_terminal_gets_progress_bars(log_file):
    assert "Mining" in on_a_terminal("train", log_file, "-o", "m.fw")


def test_a_closed_pipe_ends_quietly(log_file, model_file):
    command = [*FOREWARN, "replay", log_file, "--model", model_file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.stdout.close()
        assert "pipe" not in process.stderr.read().lower()


def test_help_imports_nothing_heavy():
    code = "import sys, stream_app.cli; print({'numpy', 'pyarrow', 'faust', 'confluent_kafka'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_only_the_first_run_says_that_it_is_compiling(log_file, model_file, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    said = ["Compiling" in forewarn("replay", log_file, "--model", model_file).stderr for _ in range(2)]
    assert said == [True, False]
