"""Train the models in models/ on the simulated plant, and write a card for each."""

import sys
from pathlib import Path

from stream_app.engine.outputs import Tally
from stream_app.engine.replay import replay_log
from stream_app.engine.rulebook import Rulebook
from stream_app.engine.settings import EngineSettings
from stream_app.engine.training import train_model
from stream_app.files.model_file import save_model
from stream_app.records.durations import format_duration
from stream_app.records.times import from_datetime
from stream_app.rules.settings import MiningSettings
from stream_app.simulator.log import START, simulate
from stream_app.simulator.plant import WINDOW, build_plant

ALARMS = 100_000
TRAINING_START = START - 100 * 144 * WINDOW  # before the logs that `forewarn simulate` writes


def main(folder: Path) -> None:
    plant = build_plant()
    model = train_model(simulate(plant, ALARMS, seed=0, start=TRAINING_START), WINDOW, MiningSettings())
    assert from_datetime(model.training.last) < START
    save_model(model, folder / "plant.fw")
    tally = Tally()
    for outputs in replay_log(simulate(plant, ALARMS, seed=1), Rulebook(model, EngineSettings())):
        tally.add(outputs)
    mined = {(rule.because, rule.alarm, rule.horizon.last): f"{rule.precision:.2f}" for rule in model.rules}
    causes = "\n".join(
        f"| {' + '.join(cause.because)} | {cause.alarm} | {cause.horizon} | {cause.probability:.2f} | "
        f"{mined.get((cause.because, cause.alarm, cause.horizon), 'not found')} |"
        for cause in plant.causes
    )
    (folder / "plant.md").write_text(f"""# plant.fw

Model `{model.id}`, for the simulated plant of `forewarn simulate`. It knows nothing of any real plant.
`make models` writes the model and this card.

- Training: {ALARMS:,} simulated alarms of {model.training.sources} sources, seed 0, default settings.
- {len(model.rules)} rules, windows of {format_duration(model.window)}.
- On {ALARMS:,} later alarms, seed 1: {tally.summary()}

| Planted cause | Effect | Horizon | Planted probability | Validated precision |
|---|---|---|---|---|
{causes}
""")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "models")
