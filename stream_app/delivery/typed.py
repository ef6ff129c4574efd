"""Output topics for users' own Faust agents."""

from typing import Any

import faust
import msgspec
from faust.types import TopicT

from stream_app.delivery.endpoints import TOPIC_OF_TYPE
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
    """The topic of Forewarn's app that holds such messages. Its values are that struct, and its keys the sources."""
    prefix, tag = app.conf.id.removesuffix(".agents"), str(message.__struct_config__.tag)
    name = f"{prefix}.{_TOPICS[tag]}"
    return app.topic(name, key_type=str, key_serializer="raw", value_serializer=_StructCodec(message))
