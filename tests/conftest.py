import os
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

from stream_app.engine.showcase import build_showcase
from stream_app.engine.training import train_model
from stream_app.files.export import write_log
from stream_app.files.model_file import save_model
from stream_app.progress import unwatched
from stream_app.rules.settings import MiningSettings
from stream_app.simulator.log import simulate
from stream_app.simulator.plant import WINDOW, build_plant
from tests.support import require

_LOCAL = re.compile(r"(file|data|blob):|http://127\.0\.0\.1[:/]")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_outside_configuration(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith("FOREWARN_"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def public_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def plant_log():
    return simulate(build_plant(), 30_000, seed=1)


@pytest.fixture(scope="session")
def plant_model():
    return train_model(simulate(build_plant(), 40_000, seed=0), WINDOW, MiningSettings())


@pytest.fixture(scope="session")
def log_file(plant_log, tmp_path_factory):
    path = tmp_path_factory.mktemp("plant") / "plant.csv"
    with path.open("wb") as stream:
        write_log(plant_log, stream)
    return path


@pytest.fixture(scope="session")
def model_file(plant_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("plant") / "plant.fw"
    save_model(plant_model, path)
    return path


@pytest.fixture(scope="session")
def showcase():
    return build_showcase(0, unwatched)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    require(chromium, "pages are tested in Chromium: install Debian's package chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Fails the test if a script fails, or if anything is asked of another machine."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("request", lambda request: _LOCAL.match(request.url) or faults.append(request.url))
    yield page
    page.close()
    assert not faults
