import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from stream_app.cli.options import SPELLING_OPTIONS, Maintenance, option_group, options_of, reads_readings, text_option
from stream_app.cli.terminal import progress_bars, say
from stream_app.life.settings import EndingSettings, LifeSettings
from stream_app.options import updated
from stream_app.policy.settings import MaintenanceSettings, PolicySettings

if TYPE_CHECKING:
    from stream_app.engine.model import Model
    from stream_app.policy.model import Policy
    from stream_app.policy.report import MaintenanceReport, PolicyReport

app = typer.Typer(help="Learn which action to take when.", no_args_is_help=True, rich_markup_mode=None)

Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="The model file to put the policy in. One that exists keeps its other parts."),
]
_EPISODE_COLUMNS = {
    "episode": text_option("The columns that tell episodes apart.", "COLUMNS"),
    "action": text_option("The column with the action that led to each row.", "COLUMN"),
    "reward": text_option("The column with that action's reward.", "COLUMN"),
    "features": text_option("Take these columns as they are for the state, and search for none.", "COLUMNS"),
    "order": text_option("The column to sort an episode's rows by; none to keep the file's order.", "COLUMN"),
}
_IGNORE = {"ignore": text_option("Columns that the search must not use.", "COLUMNS")}


@app.command()
@option_group("reading", _IGNORE | SPELLING_OPTIONS)
@options_of("given", PolicySettings)
@option_group("columns", _EPISODE_COLUMNS)
def fit(
    episodes: Annotated[Path, typer.Argument(metavar="EPISODES", help="A table with a row for each step.")],
    *,
    output: Output = None,
    columns: dict[str, Any],
    given: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Find state features and a policy in logged episodes, and value it on episodes that it never saw."""
    from stream_app.files.episodes import EpisodeColumns, read_episodes
    from stream_app.files.opening import open_tables
    from stream_app.files.options import ReadOptions
    from stream_app.policy import fitting

    settings, names, options = updated(PolicySettings(), given), EpisodeColumns(**columns), ReadOptions(**reading)
    _model_at(output, [episodes])
    with open_tables([episodes], options, names.count_roles) as tables:
        table = read_episodes(tables, names, options)
    for note in table.notes:
        say(note)
    with progress_bars() as progress:
        policy, report = fitting.fit(table.episodes, table.given, settings, progress)
    _finish(policy, report, output)


@app.command()
@reads_readings
@options_of("given", MaintenanceSettings, EndingSettings, LifeSettings)
def maintain(
    histories: Annotated[
        list[Path],
        typer.Argument(
            metavar="HISTORIES...", help="Health messages or tables with a column life; or units' readings."
        ),
    ],
    *,
    costs: Annotated[str, typer.Option(metavar="TABLE", help="A table of costs, or as in replace=1,failure=10.")],
    maintenance: Maintenance = None,
    output: Output = None,
    given: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Learn when to run on, inspect or replace, at the least cost a cycle."""
    from stream_app.files.costs import count_cost_roles, is_spelt_out, parse_costs, read_costs
    from stream_app.files.lives import read_lives
    from stream_app.files.log import read_files
    from stream_app.files.maintenance import maintenance_options
    from stream_app.files.opening import open_tables
    from stream_app.files.options import ReadOptions
    from stream_app.files.readings import count_reading_roles
    from stream_app.policy.maintenance import fit_maintenance

    settings, options = updated(MaintenanceSettings(), given), ReadOptions(**reading)
    endings, life = updated(EndingSettings(), given), updated(LifeSettings(), given)
    old = _model_at(output, [*histories, Path(costs), *filter(None, [maintenance])])
    if is_spelt_out(costs):
        prices = parse_costs(costs)
    else:
        with open_tables([Path(costs)], ReadOptions(decimal=options.decimal), count_cost_roles) as tables:
            prices = read_costs(tables)
    log, log_report = read_files([maintenance], maintenance_options(options)) if maintenance else (None, None)
    with progress_bars() as progress:
        with open_tables(histories, options, lambda cells: count_reading_roles(cells, options)) as tables:
            plant = read_lives(tables, options, log, endings, life, old.life if old else None, progress)
        for line in (*(log_report.bad_row_lines() if log_report else ()), *plant.bad_rows, *plant.notes):
            say(line)
        policy, report = fit_maintenance(plant.lives, plant.unit, prices, settings, progress)
    _finish(policy, report, output)
    if output and not (old and old.life):
        say(f"It has no life model yet, so it gives no advice. `forewarn life train -o {output}` adds one.")


def _model_at(output: Path | None, inputs: list[Path]) -> "Model | None":
    """Refuses an output that cannot be written, before the work."""
    if not output:
        return None
    from stream_app.files.atomic import check_destination
    from stream_app.files.model_parts import model_to_update

    check_destination(output, inputs)
    return model_to_update(output)


def _finish(policy: "Policy", report: "PolicyReport | MaintenanceReport", output: Path | None) -> None:
    remarks = [report.verdict]
    if output:
        from stream_app.files.model_parts import replace_parts

        model, kept = replace_parts(output, policy=policy)
        remarks += [*kept, f"Wrote model {model.id} to {output}."]
    if sys.stdout.isatty():
        from stream_app.cli.policy_display import print_report

        print_report(report)
    else:
        sys.stdout.buffer.write(msgspec.json.encode(report) + b"\n")
    for remark in remarks:
        say(remark)
