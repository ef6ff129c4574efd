"""Output topics for users' own Faust agents."""

from typing import Any

import faust
import msgspec
from faust.types import TopicT

from stream_app.config import configured
from stream_app.delivery.endpoints import TOPIC_OF_TYPE
from stream_app.kafka.clients import Clients
from stream_app.kafka.settings import Connection, WorkerSettings
from stream_app.kafka.topics import ensure_topics
from stream_app.options import updated
from stream_app.records.messages import Output

_TOPICS = TOPIC_OF_TYPE | {"outcome": "outcomes", "reject": "rejects", "status": "status"}


class _StructCodec(faust.Codec):
    def __init__(self, message: type[Output]) -> None:
        super().__init__()
        self._decoder = msgspec.json.Decoder(message)

    def _loads(self, content: bytes) -> Any:
        return self._decoder.decode(content)

    def _dumps(self, message: Any) -> bytes:
        return msgspec.json.encode(message)


def output_topic(app: faust.App, message: type[Output]) -> TopicT:
    """The topic that holds such messages, for `stream_app.app.app`. Its values are that struct."""
    given, role = configured("worker"), _TOPICS[str(message.__struct_config__.tag)]
    connection = updated(Connection(), given)

    def make_topic(*_: Any, **__: Any) -> None:
        """Agents start before the worker has made its topics, and Faust overlooks a missing one for minutes."""
        clients = Clients(connection)
        with clients.explaining():
            ensure_topics(clients, [role], updated(WorkerSettings(), given).partitions)

    app.on_worker_init.connect(make_topic, weak=False)
    return app.topic(connection.name(role), key_serializer="raw", value_serializer=_StructCodec(message))
