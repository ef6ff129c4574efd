"""Train the model in models/ on the simulated plant, and write its card."""

import sys
from collections import Counter
from pathlib import Path

from stream_app.engine.plant_replay import replay_plant
from stream_app.engine.results import summarise
from stream_app.engine.rulebook import Rulebook
from stream_app.engine.settings import EngineSettings, RetrainingSettings, SensorSettings
from stream_app.engine.showcase import build_showcase
from stream_app.files.model_file import save_model
from stream_app.progress import unwatched
from stream_app.records.batch import SYMPTOM
from stream_app.records.durations import DAY, format_duration
from stream_app.simulator.log import START

TRAINING_START = START - 100 * DAY  # before the logs that `forewarn simulate` writes


def main(folder: Path) -> None:
    showcase = build_showcase(0, unwatched, TRAINING_START)
    model, never = showcase.model, RetrainingSettings(retrain_every="off")
    save_model(model, folder / "plant.fw")
    results = replay_plant(showcase.future, Rulebook(model, EngineSettings()), SensorSettings(), never)
    symptoms = ", ".join(name.removeprefix(SYMPTOM) for name in model.symptoms)
    causes = "\n".join(f"| {' | '.join(cause)} |" for cause in showcase.causes())
    (folder / "plant.md").write_text(f"""# plant.fw

Model `{model.id}`, for the plant of `forewarn demo` and `forewarn simulate`. It knows nothing of any real plant.
`make models` writes the model and this card.

- Training: {model.training.alarms:,} simulated alarms and their readings, at default settings.
- {len(model.rules)} rules on windows of {format_duration(model.window)}, and {len(model.floods)} flood patterns.
- Symptoms: {symptoms}.
- A life model of simulated pumps, and a policy for them where a failure costs ten replacements.
- On the next two weeks: {summarise(sum((part.counts() for part in results), Counter()))}

| Planted cause | Effect | After | Planted probability | Validated precision |
|---|---|---|---|---|
{causes}
""")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "models")
