import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from stream_app.anomaly.settings import AnomalySettings, MethodSettings
from stream_app.cli.inputs import say_read
from stream_app.cli.options import options_of, reads_readings
from stream_app.cli.terminal import progress_bars, say
from stream_app.options import updated

_SHOWN = 30


@reads_readings
@options_of("given", AnomalySettings, MethodSettings)
def score(
    files: Annotated[list[Path], typer.Argument(metavar="READINGS...", help="Sensor tables, wide or long; or -.")],
    *,
    report: Annotated[
        Path | None, typer.Option("--report", "-o", help="Also write an HTML report; or, named *.csv, the scores.")
    ] = None,
    given: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Give each row of sensor readings an anomaly score."""
    from stream_app.anomaly.scoring import score_readings
    from stream_app.cli.display import print_episodes
    from stream_app.files.atomic import check_destination, replacing
    from stream_app.files.opening import open_tables
    from stream_app.files.options import ReadOptions
    from stream_app.files.reading_columns import role_counter
    from stream_app.files.readings import read_reading_rows
    from stream_app.files.score_export import score_table, write_scores

    settings, method, options = (
        updated(AnomalySettings(), given),
        updated(MethodSettings(), given),
        ReadOptions(**reading),
    )
    if report:
        check_destination(report, files)
    with progress_bars() as progress, open_tables(files, options, role_counter(options)) as tables:
        rows = read_reading_rows(tables, options, progress)
    say_read(rows.report)
    with progress_bars() as progress:
        scores = score_readings(rows.readings, settings, method, progress)
    if report and report.suffix.lower() == ".csv":
        with replacing(report) as stream:
            write_scores(score_table(rows, scores), stream)
    elif report:
        from stream_app.console.score_report import write_report

        write_report(report, rows.readings, scores, rows.timed, files)
    episodes = scores.episodes()
    if not sys.stdout.isatty():
        write_scores(score_table(rows, scores), sys.stdout.buffer)
    elif episodes:
        print_episodes(sorted(episodes, key=lambda episode: -episode.score)[:_SHOWN])
    found = f"{len(episodes):,} episodes; " if method.method == "online" else ""
    hint = " Pipe the output, or give -o scores.csv, for the score of each row." * (sys.stdout.isatty() and not report)
    say(f"{found}{int(scores.anomaly.sum()):,} of {len(rows.readings):,} readings are anomalous.{hint}")
