"""`forewarn life`: remaining useful life."""

import io
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from stream_app.cli.inputs import say_read
from stream_app.cli.options import Maintenance, options_of, reads_readings
from stream_app.cli.terminal import progress_bars, say
from stream_app.life.settings import EndingSettings, LifeSettings
from stream_app.options import updated

if TYPE_CHECKING:
    from stream_app.life.runs import Histories

app = typer.Typer(help="Learn how long units have left from runs to failure, and estimate it.", no_args_is_help=True)

Runs = Annotated[
    list[Path],
    typer.Argument(metavar="RUNS...", help="Units' readings: tables with named columns, or NASA's layout."),
]
Report = Annotated[Path | None, typer.Option(help="Also write an HTML report with charts.")]
FromNew = Annotated[
    bool, typer.Option("--from-new", help="Readings that have no cycle begin when their units were new.")
]


@app.command()
@reads_readings
@options_of("endings", EndingSettings)
@options_of("given", LifeSettings)
def train(
    runs: Runs,
    *,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file. Its other parts are kept.")],
    maintenance: Maintenance = None,
    given: dict[str, Any],
    endings: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Learn a health index and a life estimate from units that ran to failure."""
    from stream_app.files.atomic import check_destination
    from stream_app.files.model_parts import model_to_update, replace_parts
    from stream_app.life.explaining import describe_model

    settings = updated(LifeSettings(), given)
    check_destination(output, [*runs, *filter(None, [maintenance])])
    model_to_update(output)
    histories = _read(runs, reading, endings, maintenance, start_new=maintenance is None)
    with progress_bars() as progress:
        from stream_app.life.training import train_life_model

        life = train_life_model(histories, settings, progress)
    model, remarks = replace_parts(output, life=life)
    for line in (*describe_model(life), *remarks, f"Wrote model {model.id} to {output}."):
        say(line)


@app.command()
@reads_readings
def predict(
    runs: Runs,
    *,
    model: Annotated[Path, typer.Option(help="A model file from `forewarn life train`.")],
    maintenance: Maintenance = None,
    from_new: FromNew = False,
    details: Annotated[
        bool, typer.Option("--details", help="Add the health index, driving sensors, alike units and notes to the CSV.")
    ] = False,
    result: Annotated[Path | None, typer.Option(help="Also write the PHM08 result file: one life a line.")] = None,
    report: Report = None,
    reading: dict[str, Any],
) -> None:
    """Estimate the life that each unit has left at its last reading."""
    from stream_app.files.atomic import check_destination, replacing
    from stream_app.files.export import write_columns
    from stream_app.files.model_file import load_model
    from stream_app.files.model_parts import life_of
    from stream_app.life import prediction

    for path in filter(None, (result, report)):
        check_destination(path, [*runs, model, *filter(None, [maintenance])])
    life = life_of(load_model(model), str(model))
    outlook = prediction.predict(life, _read(runs, reading, None, maintenance, from_new))
    if result:
        lines = "".join(f"{left}\n" for left in outlook.whole_lives())
        with replacing(result) as stream:
            stream.write(lines.encode())
    if report:
        from stream_app.console.life_report import write_outlook

        write_outlook(report, outlook, runs)
    if sys.stdout.isatty():
        from stream_app.cli.display import print_table
        from stream_app.console.life_tables import MOST_ROWS, OUTLOOK_HEADINGS, OUTLOOK_TEXT_COLUMNS, outlook_cells

        print_table(OUTLOOK_HEADINGS, outlook_cells(outlook), OUTLOOK_TEXT_COLUMNS)
        if len(outlook.sources) > MOST_ROWS:
            say(f"These are the {MOST_ROWS} most urgent. Pipe the output to get all.")
    else:
        write_columns(outlook.columns() | (outlook.details() if details else {}), text := io.StringIO())
        sys.stdout.buffer.write(text.getvalue().encode())
    capped = f"{outlook.last.at_least.sum():,} of {len(outlook.sources):,} units have at least {life.cap:,.5g}"
    say(f"Life is in {life.unit}; low and high bound it 8 times in 10. {capped}, the model's cap.")
    for note, count in Counter(filter(None, outlook.notes)).most_common(10):
        say(f"{outlook.sources[outlook.notes.index(note)]}{f' and {count - 1:,} more' * (count > 1)}: {note}")
    if not outlook.last.age_known.all() and life.unit == "hours":
        say("If the readings begin when the units were new, --from-new gives closer estimates.")


@app.command()
@reads_readings
@options_of("endings", EndingSettings)
@options_of("given", LifeSettings)
def evaluate(
    runs: Runs,
    *,
    test: Annotated[Path | None, typer.Option(help="Train on RUNS, and test on these units.")] = None,
    model: Annotated[Path | None, typer.Option(help="Train nothing, and test this model on RUNS.")] = None,
    truth: Annotated[
        Path | None, typer.Option(help="The life that each tested unit had left, a line each in order of name.")
    ] = None,
    maintenance: Maintenance = None,
    from_new: FromNew = False,
    report: Annotated[
        Path | None, typer.Option("--report", "-o", help="Also write an HTML report with charts.")
    ] = None,
    given: dict[str, Any],
    endings: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Test life estimates on units that training never saw. By default, by cross-validation."""
    from stream_app.files.atomic import check_destination
    from stream_app.files.model_file import load_model
    from stream_app.files.model_parts import life_of
    from stream_app.files.nasa import read_true_lives
    from stream_app.life import evaluation

    if report:
        check_destination(report, [*runs, *filter(None, (test, model, truth, maintenance))])
    settings, life = updated(LifeSettings(), given), life_of(load_model(model), str(model)) if model else None
    lives = read_true_lives(truth) if truth else None
    told = None if model and truth else endings
    histories = _read(runs, reading, told, maintenance, from_new or not (model or maintenance))
    tested = _read([test], reading, None if truth else {}, None, from_new) if test else None
    with progress_bars() as progress:
        result = evaluation.evaluate(histories, tested, lives, life, settings, progress)
    if report:
        from stream_app.console.life_report import write_evaluation

        write_evaluation(report, result, [test] if test else runs)
    if sys.stdout.isatty():
        from stream_app.cli.display import print_table
        from stream_app.console.life_tables import score_cells

        print_table([f"Tested {result.scores.test}", ""], score_cells(result.scores), text_columns=1)
    else:
        sys.stdout.buffer.write(msgspec.json.encode(result.scores) + b"\n")


def _read(
    paths: list[Path], reading: dict[str, Any], endings: dict[str, Any] | None, log: Path | None, start_new: bool
) -> "Histories":
    """`endings` is None where it does not matter which units failed."""
    from stream_app.files.log import read_files
    from stream_app.files.maintenance import maintenance_options
    from stream_app.files.opening import open_tables
    from stream_app.files.options import ReadOptions
    from stream_app.files.reading_columns import role_counter
    from stream_app.files.runs import read_histories

    options, settings, actions = ReadOptions(**reading), updated(EndingSettings(), endings or {}), None
    if log:
        actions, report = read_files([log], maintenance_options(options))
        for line in (*report.bad_row_lines(), f"Read {len(actions):,} maintenance actions."):
            say(line)
    with progress_bars() as progress, open_tables(paths, options, role_counter(options)) as tables:
        histories, report, basis = read_histories(tables, options, settings, actions, start_new, progress)
    say_read(report)
    if endings is not None:
        say(f"  failures: {basis}")
    return histories
