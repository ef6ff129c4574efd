from typing import Any

from stream_app.cli.options import connects, options_of
from stream_app.console.settings import WorkerConsoleSettings
from stream_app.delivery.settings import DeliverySettings
from stream_app.engine.settings import SENSOR_GROUPS, EngineSettings, RetrainingSettings
from stream_app.errors import InputError
from stream_app.kafka.settings import InputSettings, WorkerSettings


@connects
@options_of(
    "given",
    WorkerSettings,
    WorkerConsoleSettings,
    DeliverySettings,
    EngineSettings,
    RetrainingSettings,
    InputSettings,
    *SENSOR_GROUPS,
)
def worker(*, given: dict[str, Any], connection: dict[str, Any]) -> None:
    """Run the live service: alarms and readings from Kafka in; predictions, alerts and a console out."""
    import faust

    from stream_app.app import build_app

    app = build_app(given | connection)
    app.finalize()
    process = faust.Worker(app, loglevel="WARNING", quiet=True)
    process.spinner = None
    try:
        process.execute_from_commandline()
    finally:
        if isinstance(app.failure, InputError):
            raise app.failure from None
