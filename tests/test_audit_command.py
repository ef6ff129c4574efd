import json
from pathlib import Path

import msgspec
import pandas as pd
import pytest

import stream_app
from stream_app.audit.findings import Audit
from stream_app.cli.audit_tables import print_audit
from tests.consoles import offline
from tests.support import forewarn

HOSTILE = "</script><img src=x onerror=alert(1)>[red]"


@pytest.fixture
def journal():
    """Onsets and clears in rows of their own: a daily flood, a chatterer, a fleeting alarm and a stale one."""
    spells = [(day * 86_400 + 20 * n, f"C{n:02}", 900, "Low") for day in range(12) for n in range(14)]
    spells += [(40_000 + 15 * n, HOSTILE, 5, "High") for n in range(60)]
    spells += [(50_000 + 9000 * n, "BLIP", 2, "Medium") for n in range(7)] + [(60_000, "STUCK", 200_000, "Low")]
    rows = [
        (pd.Timestamp("2026-03-01") + pd.Timedelta(seconds=start + later), "pump-1", alarm, state, priority, HOSTILE)
        for start, alarm, length, priority in spells
        for later, state in ((0, "ALM"), (length, "RTN"))
    ]
    frame = pd.DataFrame(sorted(rows), columns=["Time", "Source", "Alarm", "State", "Priority", "Area"])
    frame.to_csv("log.csv", index=False)
    return frame


def test_the_command_and_the_api_give_the_same_audit(journal):
    done = forewarn("audit", "log.csv", "--fleeting", "3s")
    audit = json.loads(done.stdout)
    assert audit == stream_app.audit_alarms(journal, fleeting="3s")
    assert audit["verdict"] in done.stderr
    assert [(fix["kind"], fix["removes"]) for fix in audit["fixes"]] == [
        ("together", 12 * 13),
        ("chattering", 59),
        ("frequent", 12),
        ("fleeting", 7),
        ("priorities", 0),
    ]
    assert audit["stale"]["longest"][0]["alarm"] == "STUCK"


def test_tables_show_names_as_text(journal, capsys):
    print_audit(msgspec.convert(stream_app.audit_alarms(journal.replace({"BLIP": "BL\x1b[2JIP"})), Audit))
    shown = capsys.readouterr().out
    assert all(text in shown for text in ("MISSED", HOSTILE, "BL\\x1b[2JIP", "STUCK", "Recurring flood"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["-o", "log.csv"], "is an input"), (["--console", "desk"], "--console"), (["--fleeting", "5"], "--fleeting")],
)
def test_bad_options_are_refused_with_their_cause(journal, options, cause):
    assert cause in forewarn("audit", "log.csv", *options, status=2).stderr


def test_the_report_draws_its_charts_offline_and_names_stay_text(journal, page):
    forewarn("audit", "log.csv", "-o", "full.html")
    stream_app.audit_alarms(journal[["Time", "Alarm"]][:1], report="bare.html")

    with offline(page):
        page.goto(Path("full.html").resolve().as_uri())
        for chart in ("load", "frequent", "priorities", "fixes"):
            page.wait_for_selector(f"#{chart} .trace", state="attached")
        assert HOSTILE in page.locator("#plan tr").nth(2).inner_text()
        assert "C00 (100%)" in page.locator("#patterns").inner_text()
        assert page.locator("#frequent text", has_text="</script><img").count() == 1
        assert page.locator("img").count() == 0

        page.goto(Path("bare.html").resolve().as_uri())
        page.wait_for_selector("#load .trace", state="attached")
        assert page.locator("#checks td", has_text="Unknown").count() == 3
        assert "no clear times" in page.locator("#notes").inner_text()


def test_the_tennessee_eastman_runs_are_audited_apart(public_data):
    files = sorted((public_data / "alarms" / "tep").glob("*.csv"))
    audit, alone = stream_app.audit_alarms(files, source="@file"), stream_app.audit_alarms(files[0])
    (console,) = [console for console in audit["consoles"] if console["name"] == files[0].stem]
    assert console | {"name": "plant"} == alone["consoles"][0]
    assert [offender["alarm"] for offender in audit["most_frequent"][:2]] == ["FIR123 H", "FIR123 L"]
