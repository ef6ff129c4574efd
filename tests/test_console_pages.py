"""The pages, in Chromium."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from stream_app.console.server import PAGES
from stream_app.records.durations import SECOND
from stream_app.records.readings import ReadingBatch, Values
from tests.consoles import TOKEN, anomaly, flood, health, outcome, prediction, recorded, reject, served, stamp
from tests.support import model_of, rule

expect.set_options(timeout=30_000)


@pytest.fixture
def page(page):
    """Also fails the test on a dialog, a breach of the content policy or a request that is not for the console."""
    trouble = []
    page.on("dialog", lambda dialog: trouble.append(dialog))
    page.on("console", lambda line: "Content Security Policy" in line.text and trouble.append(line.text))
    page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or trouble.append(request.url))
    yield page
    assert trouble == []


def test_names_stay_text_on_every_page(page):
    name = "../\"'></svg><script>alert(1)</script><img src=x>{{7*7}}&at=#é"
    settled = prediction("b", name, name, window=(0, 10))
    messages = [
        prediction("a", name, name, because=[name], rule=name), settled, outcome(settled),
        anomaly(name, 0, sensor=name), flood(name, 0, alarm=name),
        health(name, 0, 10, name), reject(name, name.encode()),
    ]  # fmt: skip
    readings = ReadingBatch(
        np.arange(9) * SECOND, np.zeros(9, np.int32), [name], Values.of_table(np.ones((9, 1)), [name])
    )
    with served(recorded(messages, [(0, name, name)], model_of([rule([name], name)]), readings)) as client:
        page.goto(client.url)
        for title in [title for title in PAGES if title not in ("source", "models")] + ["predictions"]:
            page.locator("nav").get_by_text(title).click()
            expect(page).to_have_title(f"{title.capitalize()} · Forewarn")
            expect(page.locator("main")).to_contain_text(name)
            assert page.locator("img, main script").count() == 0
        page.get_by_role("link", name=name).first.click()
        expect(page.locator("h1")).to_have_text(name)
        expect(page.locator(".tile", has_text="Recommended action")).to_contain_text(name)
        assert [page.locator(part).count() for part in ("polyline", ".onset", "img, main script")] == [1, 1, 0]


def test_a_prediction_has_its_countdown_and_place_and_only_new_alarms_have_colour(page):
    messages = [prediction("a", "fan", "NOISE", repeat=True), prediction("b", "pump", "SEAL_LEAK", probability=0.87)]
    with served(recorded(messages, [(0, "pump", "A"), (999, "pump", "A")]), web_timezone="Europe/Oslo") as client:
        page.goto(f"{client.url}/?at={stamp(120)}")
        new, repeat = page.locator("tbody tr").all()
        expect(new).to_have_text(re.compile(r"pump\s+SEAL_LEAK\s+in 8 min 01:10.01:20\s+87%\s+A"))
        bar, now = new.locator(".lane rect").bounding_box(), new.locator(".lane .now").bounding_box()
        assert (bar["x"] - now["x"]) / bar["width"] == pytest.approx(0.8, abs=0.03)

        def colourfulness(row):
            fill = row.locator(".lane rect").evaluate("bar => getComputedStyle(bar).fill")
            return np.ptp(list(map(int, re.findall(r"\d+", fill))))

        assert colourfulness(repeat) < 20 < 100 < colourfulness(new)
        page.goto(f"{client.url}/?at={stamp(900)}")
        expect(page.locator("tr.urgent")).to_contain_text("now, 5 min left")


def test_a_replay_can_be_stepped_dragged_and_played(page):
    made = [prediction(f"p{n}", f"pump-{n}", issued=n * 3600, window=(n * 3600, n * 3600 + 600)) for n in (1, 2, 3)]
    with served(recorded([*made, *map(outcome, made[:2])])) as client:
        page.goto(client.url)
        expect(page.locator("#listing")).to_contain_text("pump-3")
        page.get_by_text("Previous").click()
        expect(page.locator("#listing")).to_contain_text("pump-2")
        page.get_by_role("link", name="pump-2").click()
        expect(page.locator("#now")).to_contain_text("02:00:00")
        page.locator("nav").get_by_text("Predictions").click()
        expect(page).to_have_title("Predictions · Forewarn")
        page.wait_for_load_state()
        page.locator("#moment").fill("3500")
        expect(page.locator("#listing")).to_contain_text("pump-1")
        page.locator("#speed").select_option("3600")
        page.get_by_text("Play", exact=True).click()
        expect(page.locator("#now")).to_contain_text("03:00:00")
        expect(page.locator("#play")).to_have_text("Play")
        expect(page.locator("#listing")).to_contain_text("pump-3")


def test_ten_thousand_sources_are_paged_and_searched(page):
    names = [f"pump-{n}" for n in range(10_000)]
    with served(recorded([prediction(name, name) for name in names], [(0, name, "A") for name in names])) as client:
        page.goto(f"{client.url}/sources")
        page.get_by_text("More").click()
        expect(page.locator("footer")).to_contain_text(re.compile("51.100 of 10,000"))
        assert page.locator("tbody tr").count() == 50
        page.wait_for_load_state()
        page.get_by_role("searchbox").press_sequentially("PUMP-9876")
        expect(page.locator("tbody a")).to_have_text(["pump-9876"])
        expect(page.get_by_role("searchbox")).to_be_focused()
        page.set_viewport_size({"width": 400, "height": 800})
        page.goto(client.url)
        assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_signing_in_leads_to_the_page_that_was_asked_for(page):
    with served(recorded([prediction("p")]), web_token=TOKEN) as client:
        page.goto(address := f"{client.url}/source?source=pump")
        for typed, shown in (("wrong", "That is not the token"), (TOKEN, "Open predictions")):
            page.get_by_label("token").fill(typed)
            page.keyboard.press("Enter")
            expect(page.locator("body")).to_contain_text(shown)
        (cookie,) = page.context.cookies()
        assert (page.url, cookie["httpOnly"], TOKEN in str(cookie)) == (address, True, False)
        assert page.evaluate("fetch('/api/predictions').then(answer => answer.json())")["total"] == 1
