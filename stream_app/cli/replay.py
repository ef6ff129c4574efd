import sys
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from stream_app.cli.inputs import Inputs, Readings, read_and_report
from stream_app.cli.options import Maintenance, options_of, reads_both
from stream_app.cli.sinks import open_sink
from stream_app.cli.terminal import announce_console, progress_bars, say
from stream_app.console.settings import ConsoleSettings
from stream_app.engine.settings import SENSOR_GROUPS, EngineSettings, RetrainingSettings, SensorSettings
from stream_app.options import updated


@reads_both
@options_of("given", EngineSettings, *SENSOR_GROUPS, ConsoleSettings)
def replay(
    logs: Inputs,
    *,
    model: Annotated[
        Path | None, typer.Option(help="A model from `forewarn train`. Readings alone need none, for anomalies.")
    ] = None,
    readings: Readings = None,
    maintenance: Maintenance = None,
    retrain_every: Annotated[
        str, typer.Option(help="Retrain as a worker would, this often in the log's time.")
    ] = "off",
    target: Annotated[str, typer.Option(help="Alarms on which a retrained model must be no worse.")] = "",
    jsonl: Annotated[Path | None, typer.Option("--jsonl", "-o", help="Write JSON lines to this file.")] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Show the replay in the console, until Ctrl-C.")] = False,
    given: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Run a model over recorded logs: predictions, outcomes, floods, anomalies and health."""
    from stream_app.engine.plant_replay import model_for, replay_plant
    from stream_app.engine.results import summarise
    from stream_app.engine.rulebook import Rulebook
    from stream_app.files.atomic import check_destination
    from stream_app.files.model_file import load_model
    from stream_app.threads import one_ahead

    loaded, settings, sensors = model and load_model(model), updated(EngineSettings(), given), SensorSettings.of(given)
    retraining = updated(RetrainingSettings(), {"retrain_every": retrain_every, "target": target})
    web = updated(ConsoleSettings(), given)
    if jsonl:
        check_destination(jsonl, [*logs, *(readings or []), *filter(None, [model, maintenance])])
    log = read_and_report(logs, reading, maintenance, readings).log
    rulebook, counts, console = Rulebook(loaded or model_for(log), settings), Counter[tuple[str, str]](), None
    if serve:
        from stream_app.console.offline import OfflineConsole

        console = OfflineConsole(rulebook.model, web, log)
    is_on_screen = sys.stdout.isatty() and not jsonl
    with (
        nullcontext(len) if serve and is_on_screen else open_sink(jsonl) as write,
        progress_bars(serve or not is_on_screen) as progress,
    ):
        for results in one_ahead(replay_plant(log, rulebook, sensors, retraining, progress)):
            counts.update(results.counts())
            write(lines := results.json_lines())
            if console:
                console.feed(lines, results.outputs[-1].rulebook.model)
    say(summarise(counts))
    if console:
        console.serve(announce_console)
