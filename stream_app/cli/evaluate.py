import sys
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from stream_app.cli.inputs import Inputs, Readings
from stream_app.cli.options import Maintenance, options_of, reads_both
from stream_app.cli.terminal import progress_bars, say
from stream_app.cli.training import Window, mines, prepare
from stream_app.engine.settings import EngineSettings
from stream_app.options import updated


@reads_both
@mines
@options_of("engine", EngineSettings, leave_out={"grace"})
def evaluate(
    logs: Inputs,
    *,
    report: Annotated[
        Path | None, typer.Option("--report", "-o", help="Also write an HTML report with charts.")
    ] = None,
    edges: Annotated[Path | None, typer.Option(help="Also write which alarm leads to which, as CSV.")] = None,
    window: Window = "auto",
    forward_only: Annotated[
        bool, typer.Option("--forward-only", help="Skip the test on folds, which takes ten times as long.")
    ] = False,
    readings: Readings = None,
    maintenance: Maintenance = None,
    engine: dict[str, Any],
    mining: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Test predictions on alarms that training never saw, beside two baselines."""
    import io

    from stream_app.evaluation import evaluation
    from stream_app.evaluation.graph import Edge
    from stream_app.files.atomic import check_destination, replacing
    from stream_app.files.export import write_columns

    for path in filter(None, (report, edges)):
        check_destination(path, [*logs, *(readings or []), *filter(None, [maintenance])])
    settings, lesson = updated(EngineSettings(), engine), prepare(logs, readings, maintenance, window, mining, reading)
    with progress_bars() as progress:
        result, model = evaluation.evaluate(lesson, settings, not forward_only, progress)
    if report:
        from stream_app.console.evaluation_report import write_report

        write_report(report, result, model, logs)
    if edges:
        with replacing(edges) as stream:
            columns = {name: [getattr(edge, name) for edge in result.graph] for name in Edge.__struct_fields__}
            write_columns(columns, text := io.StringIO())
            stream.write(text.getvalue().encode())
    if sys.stdout.isatty():
        from stream_app.cli.evaluation_tables import print_evaluation

        print_evaluation(result)
    else:
        sys.stdout.buffer.write(msgspec.json.encode(result) + b"\n")
    say(result.verdict)
