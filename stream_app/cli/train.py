from pathlib import Path
from typing import Annotated, Any

import typer

from stream_app.cli.options import Logs, options_of, reads_logs
from stream_app.cli.terminal import progress_bars, read_and_report, say
from stream_app.engine.settings import parse_window
from stream_app.options import updated
from stream_app.rules.settings import MiningSettings


@reads_logs
@options_of("mining", MiningSettings)
def train(
    logs: Logs,
    *,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    window: Annotated[str, typer.Option(help="The length of an observation, such as 10m, 1h or 1d.")] = "10m",
    mining: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Mine and validate timed rules from alarm logs."""
    from stream_app.engine.training import train_model
    from stream_app.files.atomic import check_destination
    from stream_app.files.model_file import save_model

    length, settings = parse_window(window), updated(MiningSettings(), mining)
    check_destination(output, logs)
    log = read_and_report(logs, reading)
    with progress_bars() as progress:
        model = train_model(log, length, settings, progress)
    save_model(model, output)
    likely = sum(rule.probability >= 0.5 for rule in model.rules)
    say(f"Mined {len(model.rules):,} rules from {model.training.observations:,} observations; {likely:,} reach 50%.")
    if not model.rules:
        say("No pattern in this log held beyond luck on held-out data. Try another --window, or a longer log.")
    say(f"Wrote model {model.id} to {output}. See its rules with `forewarn rules {output}`.")
