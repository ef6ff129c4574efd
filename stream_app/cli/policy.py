import sys
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from stream_app.cli.options import _SPELLING_OPTIONS, option_group, options_of, text_option
from stream_app.cli.terminal import progress_bars, say
from stream_app.options import updated
from stream_app.policy.settings import PolicySettings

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
@option_group("reading", _IGNORE | _SPELLING_OPTIONS)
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
    with open_tables([episodes], options, names.count_roles) as tables:
        table = read_episodes(tables, names, options)
    for note in table.notes:
        say(note)
    with progress_bars() as progress:
        policy, report = fitting.fit(table.episodes, table.given, settings, progress)
    sys.stdout.buffer.write(msgspec.json.encode(report) + b"\n")
    say(report.verdict)
