import subprocess
import sys

from stream_app.files.model_file import load_model
from tests.support import ROOT, replayed


def test_the_shipped_model_loads_predicts_and_matches_its_card(plant_log):
    model, card = load_model(ROOT / "models" / "plant.fw"), (ROOT / "models" / "plant.md").read_text()
    assert model.id in card
    assert "not found" not in card
    assert len(replayed(plant_log, model)) > 1000


def test_make_models_gives_the_shipped_rules(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts" / "make_models.py", tmp_path], check=True)
    made, shipped = (
        {rule.id for rule in load_model(folder / "plant.fw").rules} for folder in (tmp_path, ROOT / "models")
    )
    assert made == shipped
