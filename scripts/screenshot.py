"""Write docs/console.png: the console of `forewarn demo` just before its busiest moment. Needs Chromium."""

import os
import re
import shutil
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

from playwright.sync_api import sync_playwright

PICTURE = Path(__file__).parents[1] / "docs" / "console.png"


def address_in(lines):
    for line in lines:
        if found := re.search(r"http://127\.0\.0\.1:\d+", line):
            return found[0]
    sys.exit("`forewarn demo` ended without serving a console.")


def photograph(address, browser_path):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path)
        page = browser.new_page(viewport={"width": 1440, "height": 760}, color_scheme="light")
        busiest = page.request.get(f"{address}/api/overview").json()["recording"]["busiest"]
        # Predictions pile up until a window ends, when all countdowns are at their last seconds.
        moment = datetime.fromisoformat(busiest) - timedelta(minutes=3)
        page.goto(f"{address}/?at={moment:%Y-%m-%dT%H:%M:%S}")
        page.wait_for_selector(".predictions")
        page.screenshot(path=PICTURE)


def main():
    browser_path = shutil.which("chromium") or shutil.which("chromium-browser") or sys.exit("Install Chromium.")
    # The demo serves only on a terminal.
    screen, terminal = os.openpty()
    command, environment = [sys.executable, "-m", "stream_app", "demo"], os.environ | {"FOREWARN_WEB_PORT": "0"}
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal, env=environment) as demo:
        os.close(terminal)
        try:
            with open(screen, errors="replace", closefd=False) as lines:
                photograph(address_in(lines), browser_path)
        except OSError as error:  # how a terminal tells that its program has ended
            sys.exit(f"`forewarn demo` ended without serving a console: {error}")
        finally:
            demo.terminate()
    print(f"Wrote {PICTURE}", file=sys.stderr)


if __name__ == "__main__":
    main()
