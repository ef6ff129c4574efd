"""The commands of the README and the tutorial, as they are written, but for their ports."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.live.harness import free_port
from tests.support import ROOT


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def follow(page):
    """In a folder that looks like the checkout. `make` is what runs this test."""
    Path(".venv").symlink_to(sys.prefix)
    for folder in ("scripts", "examples"):
        Path(folder).symlink_to(ROOT / folder)
    script = re.sub(r"(?m)^make .*$", "", "".join(blocks(page, "sh")))
    for port in ("9092", "8080"):
        script = script.replace(port, str(free_port()))
    with Path("output").open("w") as output:
        environment = os.environ | {"FOREWARN_WEB_PORT": str(free_port())}
        shell = subprocess.Popen(["bash", "-ec", script], stdout=output, env=environment, start_new_session=True)
    try:
        assert shell.wait(400) == 0
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    return Path("output").read_text().splitlines()


def test_the_readme_gives_the_same_predictions_from_a_file_and_live(kafka_is_installed):
    predictions = [line for line in follow("README.md") if line.startswith('{"type":"prediction"')]
    replayed, live = predictions[: len(predictions) // 2], predictions[len(predictions) // 2 :]
    assert len(replayed) > 1000
    assert sorted(replayed) == sorted(live)


def test_the_tutorial_ends_with_an_alert(kafka_is_installed):
    alert = json.loads(follow("docs/tutorial.md")[-1])
    assert (alert["alarm"], alert["probability"] >= 0.8) == ("TRIP", True)
    assert Path("alerts.jsonl").read_text().startswith('{"type":"prediction"')


@pytest.mark.parametrize("page", ["README.md", "docs/anomalies.md"])
def test_the_python_examples_run(page):
    (example,) = blocks(page, "python")
    subprocess.run([sys.executable, "-c", example], check=True)


def test_every_link_between_pages_leads_somewhere():
    links = [
        (page, (page.parent / target if target else page), anchor)
        for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
        for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text())
    ]
    assert len(links) > 30
    for page, target, anchor in links:
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else []
        assert target.exists(), (page.name, target)
        assert anchor in ["", *(re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings)], page.name
