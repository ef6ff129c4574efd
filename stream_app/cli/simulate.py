import sys
from pathlib import Path
from typing import Annotated

import typer

from stream_app.cli.options import Seed
from stream_app.cli.terminal import say
from stream_app.errors import InputError


def simulate(
    csv: Annotated[Path | None, typer.Option("--csv", "-o", help="Write to this file, not standard output.")] = None,
    alarms: Annotated[int, typer.Option(help="Rows in the log.")] = 100_000,
    sources: Annotated[int, typer.Option(help="Machines in the plant.")] = 20,
    alarm_types: Annotated[int, typer.Option(help="Different alarms, 30 or more.")] = 30,
    readings: Annotated[
        Path | None, typer.Option(help="Also write sensor readings, which foretell trips, to this file.")
    ] = None,
    days: Annotated[float, typer.Option(help="With --readings, the length of both logs, in place of --alarms.")] = 30,
    seed: Seed = 0,
) -> None:
    """Write an alarm log of a simulated plant with known causes."""
    from contextlib import nullcontext

    from stream_app.files.atomic import check_destination, replacing
    from stream_app.files.export import write_log, write_readings
    from stream_app.simulator import log
    from stream_app.simulator.plant import build_plant
    from stream_app.simulator.sensors import simulate_sensors

    for path in filter(None, (csv, readings)):
        check_destination(path, [])
    if csv and readings and csv.resolve() == readings.resolve():
        raise InputError(f"The alarms and the readings cannot both go to {csv}. Give two names.")
    plant = build_plant(sources, alarm_types)
    if readings:
        run = simulate_sensors(sources, days, seed, alarm_types=alarm_types)
        with replacing(readings) as stream:
            write_readings(run.readings, stream)
        say(f"Simulated {len(run.readings):,} readings.")
    simulated = run.alarms if readings else log.simulate(plant, alarms, seed)
    with replacing(csv) if csv else nullcontext(sys.stdout.buffer) as stream:
        write_log(simulated, stream)
    say(f"Simulated {len(simulated):,} alarms of {sources:,} sources, with {len(plant.causes):,} planted causes.")
