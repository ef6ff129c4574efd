"""Install Forewarn in a clean venv with the newest dependencies allowed, and run it from a read-only folder.

`python scripts/check_install.py` builds a wheel; with `git`, pip installs the checkout's last commit by its URL.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from tests.live.harness import Broker, Service, wait_for  # noqa: E402


def install(folder: Path, from_git: bool) -> Path:
    requirement = f"git+{ROOT.as_uri()}"
    if not from_git:
        source = shutil.copytree(ROOT, folder / "source", ignore=shutil.ignore_patterns(".*", "__pycache__", "build"))
        subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder, source], check=True)
        (requirement,) = map(str, folder.glob("*.whl"))
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    subprocess.run([folder / "venv/bin/pip", "install", "--quiet", requirement], check=True)
    subprocess.run(["chmod", "-R", "a-w", folder / "venv"], check=True)
    return folder / "venv/bin/forewarn"


def check(folder: Path, forewarn: Path) -> None:
    # Root writes where it likes, unless it gives up that power.
    command = [*["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0), forewarn]
    home = {"XDG_CACHE_HOME": str(folder / "cache")}
    os.chdir(folder)
    demo = subprocess.run([*command, "demo"], env=os.environ | home, stdout=subprocess.PIPE, text=True, check=True)
    assert "SEAL_LEAK" in demo.stdout
    assert not list((folder / "venv").rglob("*.nbi")), "the install folder was written to"
    broker = Broker(folder)
    try:
        with closing(Service(broker.start().address, folder)) as service:
            worker = service.worker("--model", ROOT / "models/plant.fw", command=[*command, "worker"], **home).ready()
            service.send({"time": 1_772_370_725, "source": "pump-3", "alarm": "LUBE_LOW"})
            wait_for(lambda: "BEARING_HOT" in worker.get("/")[1])
            assert worker.get("/static/console.css")[0] == 200
    finally:
        broker.kill()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        check(Path(name), install(Path(name), sys.argv[1:] == ["git"]))
    print("The demo, a worker and the console run from a clean, read-only install.")
