from typing import Annotated, Any

import typer

from stream_app.cli.inputs import Inputs, Readings, read_and_report
from stream_app.cli.options import Maintenance, connects, reads_both
from stream_app.cli.terminal import kafka_clients, progress_bars, say


@connects
@reads_both
def publish(
    logs: Inputs,
    *,
    speed: Annotated[
        float | None, typer.Option(min=1e-3, help="Times faster than recorded.  [default: no pauses]")
    ] = None,
    history: Annotated[
        bool, typer.Option("--history", help="Only add the log to what retraining learns from.")
    ] = False,
    readings: Readings = None,
    maintenance: Maintenance = None,
    reading: dict[str, Any],
    connection: dict[str, Any],
) -> None:
    """Send recorded logs and readings to the input topics, in time order."""
    from stream_app.kafka.publishing import publish_log, role_of, seed_history

    with kafka_clients(connection) as clients:
        log = read_and_report(logs, reading, maintenance, readings).log
        with progress_bars() as progress:
            if history:
                seed_history(log, clients)
            else:
                publish_log(log, clients, speed, progress)
    roles = ["history"] if history else sorted(set(map(role_of, log.alarm_names)))
    say(f"Published {len(log):,} events to {' and '.join(map(clients.connection.name, roles))}.")
