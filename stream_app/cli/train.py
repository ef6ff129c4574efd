from pathlib import Path
from typing import Annotated, Any

import typer

from stream_app.cli.options import Logs, reads_logs
from stream_app.cli.terminal import progress_bars, say
from stream_app.cli.training import Window, mines, prepare


@reads_logs
@mines
def train(
    logs: Logs,
    *,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    window: Window = "auto",
    mining: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Mine, validate and calibrate timed rules from alarm logs."""
    from stream_app.engine.training import verdict
    from stream_app.files.atomic import check_destination
    from stream_app.files.model_file import save_model

    check_destination(output, logs)
    lesson = prepare(logs, window, mining, reading)
    with progress_bars() as progress:
        model = lesson.train(progress)
    save_model(model, output)
    say(f"Learnt {len(model.rules):,} rules from {model.training.observations:,} observations.")
    say(verdict(model))
    say(f"Wrote model {model.id} to {output}. See its rules with `forewarn rules {output}`.")
