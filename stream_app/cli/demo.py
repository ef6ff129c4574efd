import sys
from typing import Annotated, Any

import typer

from stream_app.cli.options import Seed, options_of
from stream_app.cli.terminal import announce_console, progress_bars
from stream_app.console.settings import ConsoleSettings
from stream_app.options import updated


@options_of("given", ConsoleSettings)
def demo(
    *,
    seed: Seed = 0,
    serve: Annotated[
        bool | None, typer.Option(help="Then show the console, until Ctrl-C.  [default: on a terminal]")
    ] = None,
    given: dict[str, Any],
) -> None:
    """Train on a simulated plant and replay its later weeks. Needs no broker."""
    from stream_app.cli.demo_display import print_demo
    from stream_app.engine.plant_replay import replay_plant
    from stream_app.engine.rulebook import Rulebook
    from stream_app.engine.settings import EngineSettings, RetrainingSettings, SensorSettings
    from stream_app.engine.showcase import build_showcase

    web = updated(ConsoleSettings(), given)
    with progress_bars() as progress:
        showcase = build_showcase(seed, progress)
        rulebook, never = Rulebook(showcase.model, EngineSettings()), RetrainingSettings(retrain_every="off")
        results = list(replay_plant(showcase.future, rulebook, SensorSettings(), never, progress))
    print_demo(showcase, results)
    if sys.stdout.isatty() if serve is None else serve:
        from stream_app.console.offline import OfflineConsole

        console = OfflineConsole(showcase.model, web, showcase.future)
        for part in results:
            console.feed(part.json_lines())
        sys.stdout.flush()
        console.serve(announce_console)
