"""One retraining, in a process of its own. It only reads Kafka, so killing it at any moment is safe.

The request comes on standard input, since it holds secrets; the answer goes to standard output.
"""

import logging
import os
import sys

import msgspec

from stream_app.kafka.settings import Connection, PlantSettings


class Request(msgspec.Struct):
    connection: Connection
    settings: PlantSettings
    incumbent: bytes | None
    history_end: int


class Answer(msgspec.Struct):
    winner: bytes | None
    reason: str


def main() -> None:
    os.nice(19)  # the stream comes first
    logging.disable()
    from stream_app.engine.model import Model
    from stream_app.engine.retraining import challenge
    from stream_app.kafka.clients import Clients
    from stream_app.kafka.history import read_history

    request = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Request)
    history = read_history(Clients(request.connection), request.history_end)
    incumbent = Model.from_bytes(request.incumbent) if request.incumbent else None
    verdict = challenge(history, incumbent, request.settings.engine, request.settings.retraining)
    sys.stdout.buffer.write(
        msgspec.msgpack.encode(Answer(verdict.winner.to_bytes() if verdict.winner else None, verdict.reason))
    )


if __name__ == "__main__":
    main()
