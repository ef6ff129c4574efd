"""Write docs/console.png: the console of `forewarn demo` near its busiest moment. Needs Chromium."""

import re
import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path

from playwright.sync_api import sync_playwright

from stream_app.records.times import from_datetime, to_datetime
from stream_app.simulator.plant import WINDOW

PICTURE = Path(__file__).parents[1] / "docs" / "console.png"


def address_in(lines):
    for line in lines:
        if found := re.search(r"http://127\.0\.0\.1:\d+", line):
            return found[0]
    sys.exit("`forewarn demo` ended without serving a console.")


def photograph(address, browser_path):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path)
        page = browser.new_page(viewport={"width": 1440, "height": 400}, color_scheme="light")
        busiest = page.request.get(f"{address}/api/overview").json()["recording"]["busiest"]
        # Late in a window, some predictions are due and others still ahead.
        moment = to_datetime(round(from_datetime(datetime.fromisoformat(busiest)) / WINDOW) * WINDOW - WINDOW // 3)
        page.goto(f"{address}/?at={moment:%Y-%m-%dT%H:%M:%S}")
        page.wait_for_selector(".predictions")
        page.screenshot(path=PICTURE, full_page=True)


def main():
    browser_path = shutil.which("chromium") or shutil.which("chromium-browser") or sys.exit("Install Chromium.")
    command = [sys.executable, "-m", "stream_app", "demo", "--serve", "--web-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as demo:
        try:
            photograph(address_in(demo.stderr), browser_path)
        finally:
            demo.terminate()
    print(f"Wrote {PICTURE}", file=sys.stderr)


if __name__ == "__main__":
    main()
