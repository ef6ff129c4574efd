"""What `train` and `evaluate` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stream_app.cli.inputs import read_and_report
from stream_app.cli.options import options_of
from stream_app.engine.settings import SENSOR_GROUPS, LessonSettings
from stream_app.rules.settings import GroupSettings, MiningSettings

if TYPE_CHECKING:
    from stream_app.engine.lesson import Lesson
    from stream_app.engine.model import Model

Window = Annotated[str, typer.Option(help="The length of an observation, such as 10m, 1h or 1d; auto tries several.")]
mines = options_of("mining", MiningSettings, GroupSettings, *SENSOR_GROUPS)


def prepare(
    logs: list[Path], readings: list[Path] | None, maintenance: Path | None, window: str, mining: dict[str, Any],
    reading: dict[str, Any], base: "Model | None" = None,
) -> "Lesson":  # fmt: skip
    from stream_app.engine.lesson import Lesson

    settings = LessonSettings.of(window, mining)
    events = read_and_report(logs, reading | {"label": settings.grouping.column}, maintenance, readings)
    return Lesson(events.log, *settings, events.labels, base)
