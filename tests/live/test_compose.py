"""The compose file's commands, run against the local broker."""

import os
import subprocess
import sys
from pathlib import Path

import yaml

from tests.support import ROOT


def test_the_workers_and_the_simulator_give_predictions(service, monkeypatch):
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    assert all(port.startswith("127.0.0.1:") for part in services.values() for port in part.get("ports", ()))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    Path("models").symlink_to(ROOT / "models")

    for name in ("worker-1", "worker-2"):
        token = services[name]["environment"]["FOREWARN_WEB_TOKEN"].partition(":-")[2].removesuffix("}")
        command = services[name]["command"]
        worker = service.worker("--web-host", "127.0.0.1", command=command, FOREWARN_WEB_TOKEN=token).ready()
        assert worker.get("/api/overview")[0] == 401
        check = [word.replace("6066", str(worker.port)) for word in services[name]["healthcheck"]["test"][1:]]
        subprocess.run(check, check=True)
    service.worker(command=services["simulator"]["command"])
    assert service.wait_for("predictions", 3)[0]["model"] in (ROOT / "models" / "plant.md").read_text()
