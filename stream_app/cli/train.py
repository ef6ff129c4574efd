from pathlib import Path
from typing import Annotated, Any

import typer

from stream_app.cli.inputs import Inputs, Readings
from stream_app.cli.options import Maintenance, reads_both
from stream_app.cli.terminal import progress_bars, say
from stream_app.cli.training import Window, mines, prepare


@reads_both
@mines
def train(
    logs: Inputs,
    *,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The model file. One that exists keeps its life model and policy.")
    ],
    window: Window = "auto",
    readings: Readings = None,
    maintenance: Maintenance = None,
    mining: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Mine, validate and calibrate timed rules from alarm logs and sensor readings."""
    from stream_app.engine.training import verdict
    from stream_app.files.atomic import check_destination
    from stream_app.files.model_file import save_model
    from stream_app.files.model_parts import model_to_update

    check_destination(output, [*logs, *(readings or []), *filter(None, [maintenance])])
    base = model_to_update(output)
    lesson = prepare(logs, readings, maintenance, window, mining, reading, base)
    with progress_bars() as progress:
        model = lesson.train(progress)
    save_model(model, output)
    say(f"Learnt {len(model.rules):,} rules from {model.training.observations:,} observations.")
    say(verdict(model))
    if kept := [name for name, part in (("life model", model.life), ("policy", model.policy)) if part]:
        say(f"Kept the {' and the '.join(kept)} of the existing model.")
    say(f"Wrote model {model.id} to {output}. See its rules with `forewarn rules {output}`.")
