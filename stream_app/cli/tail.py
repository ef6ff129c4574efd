from typing import Annotated, Any

import typer

from stream_app.cli.options import connects
from stream_app.cli.sinks import open_sink
from stream_app.cli.terminal import kafka_clients
from stream_app.errors import InputError


@connects
def tail(
    *,
    topics: Annotated[
        str, typer.Option(help="Which outputs: those of the default, and status.")
    ] = "predictions,outcomes,anomalies,floods,health,rejects",
    new: Annotated[bool, typer.Option("--new", help="Skip what the topics already hold.")] = False,
    idle: Annotated[str | None, typer.Option(help="End when nothing has come for so long, such as 5s.")] = None,
    connection: dict[str, Any],
) -> None:
    """Follow the committed outputs, from their start."""
    import math
    import time
    from contextlib import closing

    from stream_app.kafka.following import Follower
    from stream_app.kafka.topics import OUTPUTS, ensure_topics
    from stream_app.records.durations import SECOND, parse_duration

    roles = [role.strip() for role in topics.split(",")]
    if not set(roles) <= set(OUTPUTS):
        raise InputError(f"--topics takes some of {','.join(OUTPUTS)}, not {topics}.")
    patience = parse_duration(idle, "idle time") / SECOND if idle else math.inf
    with kafka_clients(connection) as clients, open_sink(None) as write:
        ensure_topics(clients, roles)
        with closing(Follower(clients, roles)) as follower:
            if new:
                follower.move_to_end()
            deadline = time.monotonic() + patience
            while time.monotonic() < deadline:
                if values := follower.read(0.05):
                    write(b"\n".join([*values, b""]))
                    deadline = time.monotonic() + patience
