import json
import subprocess
import sys
import tomllib
from pathlib import Path

from typer.testing import CliRunner

from stream_app.api.exports import inspect
from stream_app.cli.commands import app
from stream_app.config import configured
from tests.support import forewarn

LOG = "Export\nWhen;Machine;Tag;Type;Prio\n13.07.2024 12:00;m1;F1;H;2\n13.07.2024 12:05;m1;F1;H NR;2\nsoon;m1;F2;L;1\n"
READINGS = "timestamp,device,flow,label\n2024-07-13 12:00,m1,1.5,0\n2024-07-13 12:01,m1,2.5,0\n"


def run(*arguments):
    done = CliRunner().invoke(app, ["inspect", *arguments], catch_exceptions=False)
    return json.loads(done.stdout), done.stderr


def test_an_alarm_log_shows_its_columns_rows_and_problems():
    done = forewarn("inspect", "-", "--time", "when", "--timezone", "Europe/Berlin", input=LOG)
    found = json.loads(done.stdout)
    (file,) = found["files"]
    assert file["form"] == "utf-8 text, separated by ';', header in line 2"
    assert [column["roles"] for column in file["columns"]] == [["time"], ["source"], ["alarm"], ["alarm"], ["priority"]]
    assert found["first_rows"] == [
        {
            "time": "2024-07-13T10:00:00Z",
            "source": "m1",
            "alarm": "F1 H",
            "priority": "2",
            "cleared": "2024-07-13T10:05:00Z",
        }
    ]
    assert "line 5: unreadable time 'soon'" in done.stderr
    assert list(Path().iterdir()) == []


def test_readings_are_told_from_alarms():
    Path("readings.csv").write_text(READINGS)
    found = inspect("readings.csv")
    assert (found.kind, found.first_rows[1]["values"]) == ("readings", {"flow": 2.5})
    assert [column.roles for column in found.files[0].columns] == [["time"], ["source"], ["sensor"], []]


def test_saved_options_read_the_next_export_and_leave_the_rest_of_the_file_alone():
    before = '# Line 2\nwindow = "10m"  # agreed\n\n[alarm_logs]\ntime_format = "auto"\n\n[train]\nhorizons = [1, 2]\n'
    Path("forewarn.toml").write_text(before)
    Path("log.csv").write_text(LOG)
    _, said = run("log.csv", "--time", "When", "--save")
    assert 'time_format = "day-first"  (was "auto")' in said
    after = Path("forewarn.toml").read_text()
    assert [line for line in before.splitlines() if line not in after.splitlines()] == ['time_format = "auto"']
    assert tomllib.loads(after)["train"] == {"horizons": [1, 2]}
    assert configured("train")["alarm"] == ["Tag", "Type"]

    Path("log.csv").write_text(LOG.replace("13.07", "01.08"))
    found, said = run("log.csv", "--save")
    assert (found["first"], "already" in said) == ("2024-08-01T12:00:00Z", True)
    assert Path("forewarn.toml").read_text() == after


def test_alarms_and_readings_each_keep_their_own_columns():
    Path("log.csv").write_text(LOG)
    Path("readings.csv").write_text(READINGS)
    run("log.csv", "--time", "When", "--save")
    assert run("readings.csv", "--save")[0]["kind"] == "readings"
    assert [configured(command).get("source") for command in ("replay", "score", "life")] == ["Machine", "device", None]
    assert run("log.csv")[0]["kind"] == "alarms"


def test_itemsets_use_the_saved_columns_for_a_log_and_ignore_them_for_baskets():
    Path("log.csv").write_text("Wann,Wo,Was\n2024-07-13 12:00,m1,A\n2024-07-13 12:01,m1,B\n")
    Path("baskets.txt").write_text("A B\n")
    run("log.csv", "--time", "Wann", "--source", "Wo", "--alarm", "Was", "--save")
    for file in ("log.csv", "baskets.txt"):
        assert forewarn("itemsets", file, "--kind", "maximal", "--min-count", 1).stdout == "A B (1)\n"


def test_a_misspelt_saved_option_is_refused():
    Path("forewarn.toml").write_text('[alarm-logs]\ntimezon = "UTC"\n')
    assert "Is it 'timezone'?" in forewarn("inspect", "log.csv", status=2).stderr


def test_a_terminal_gets_tables_in_which_text_stays_text(capsys, monkeypatch):
    Path("log.csv").write_text("time,alarm\n1,[red]A\x1b[2J\n")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    app(["inspect", "log.csv"], standalone_mode=False)
    shown = capsys.readouterr().out
    assert "[red]A\\x1b[2J" in shown
    assert "\x1b[2J" not in shown


def test_a_usual_journal_is_read_without_pandas():
    Path("log.csv").write_text("Date;Time;Tag;Type\n13.07.2024;12:00;F1;H\n13.07.2024;12:05;F1;H NR\n")
    code = "from stream_app.files.log import *; import sys; read_files([Path('log.csv')], ReadOptions())"
    done = subprocess.run([sys.executable, "-c", f"{code}; print('pandas' in sys.modules)"], capture_output=True)
    assert done.stdout.strip() == b"False"
