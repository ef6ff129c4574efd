"""What `train` and `evaluate` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stream_app.cli.options import options_of
from stream_app.cli.terminal import read_and_report
from stream_app.engine.settings import parse_window
from stream_app.options import updated
from stream_app.rules.settings import GroupSettings, MiningSettings

if TYPE_CHECKING:
    from stream_app.engine.lesson import Lesson

Window = Annotated[str, typer.Option(help="The length of an observation, such as 10m, 1h or 1d; auto tries several.")]
mines = options_of("mining", MiningSettings, GroupSettings)


def prepare(logs: list[Path], window: str, mining: dict[str, Any], reading: dict[str, Any]) -> "Lesson":
    from stream_app.engine.lesson import Lesson

    length, settings, grouping = (
        parse_window(window),
        updated(MiningSettings(), mining),
        updated(GroupSettings(), mining),
    )
    log, report = read_and_report(logs, reading | {"label": grouping.column})
    return Lesson(log, length, settings, grouping, report.labels)
