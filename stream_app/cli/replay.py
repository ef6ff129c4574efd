import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from stream_app.cli.options import Logs, Maintenance, options_of, reads_logs
from stream_app.cli.sinks import open_sink
from stream_app.cli.terminal import progress_bars, read_and_report, say
from stream_app.engine.settings import EngineSettings, RetrainingSettings
from stream_app.options import updated


@reads_logs
@options_of("given", EngineSettings)
def replay(
    logs: Logs,
    *,
    model: Annotated[Path, typer.Option(help="A model from `forewarn train`.")],
    maintenance: Maintenance = None,
    retrain_every: Annotated[
        str, typer.Option(help="Retrain as a worker would, this often in the log's time.")
    ] = "off",
    target: Annotated[str, typer.Option(help="Alarms on which a retrained model must be no worse.")] = "",
    jsonl: Annotated[Path | None, typer.Option("--jsonl", "-o", help="Write JSON lines to this file.")] = None,
    given: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Run a model over recorded logs: predictions and their outcomes."""
    from stream_app.engine.json_lines import to_json_lines
    from stream_app.engine.outputs import Tally
    from stream_app.engine.retraining_replay import replay_for_user
    from stream_app.engine.rulebook import Rulebook
    from stream_app.files.atomic import check_destination
    from stream_app.files.model_file import load_model
    from stream_app.threads import one_ahead

    rulebook = Rulebook(load_model(model), updated(EngineSettings(), given))
    retraining = updated(RetrainingSettings(), {"retrain_every": retrain_every, "target": target})
    if jsonl:
        check_destination(jsonl, [*logs, model, *filter(None, [maintenance])])
    log, tally = read_and_report(logs, reading, maintenance)[0], Tally()
    with open_sink(jsonl) as write, progress_bars(bool(jsonl) or not sys.stdout.isatty()) as progress:
        for outputs in one_ahead(replay_for_user(log, rulebook, retraining, progress)):
            tally.add(outputs)
            write(to_json_lines(outputs).content.data)
    say(tally.summary())
