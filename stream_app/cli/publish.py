from typing import Annotated, Any

import typer

from stream_app.cli.options import Logs, Maintenance, connects, reads_logs
from stream_app.cli.terminal import kafka_clients, progress_bars, read_and_report, say


@connects
@reads_logs
def publish(
    logs: Logs,
    *,
    speed: Annotated[
        float | None, typer.Option(min=1e-3, help="Times faster than recorded.  [default: no pauses]")
    ] = None,
    history: Annotated[
        bool, typer.Option("--history", help="Only add the log to what retraining learns from.")
    ] = False,
    maintenance: Maintenance = None,
    reading: dict[str, Any],
    connection: dict[str, Any],
) -> None:
    """Send recorded logs to the input topics, in time order."""
    from stream_app.kafka.publishing import publish_log, seed_history

    with kafka_clients(connection) as clients:
        log, _ = read_and_report(logs, reading, maintenance)
        with progress_bars() as progress:
            if history:
                seed_history(log, clients)
            else:
                publish_log(log, clients, speed, progress)
    say(f"Published {len(log):,} events to {clients.connection.name('history' if history else 'alarms')}.")
