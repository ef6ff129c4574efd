"""Messages for the rejects topic."""

import msgspec

from stream_app.kafka.clients import Record
from stream_app.records.envelope import checksum
from stream_app.records.messages import Origin, Reject
from stream_app.records.names import MAX_NAME_LENGTH

_ROOM_FOR_FIELDS = 8 << 10


class RejectWriter:
    def __init__(self, topic: str, message_limit: int) -> None:
        self._topic = topic
        self._max_content = max(0, message_limit - _ROOM_FOR_FIELDS) * 3 // 4  # base64

    def record(self, origin: Origin, source: str, reason: str, detail: str, content: bytes | None) -> Record:
        source = source[:MAX_NAME_LENGTH]
        identity = checksum(msgspec.json.encode(origin))[:32]
        kept = content and content[: self._max_content]
        reject = Reject(identity, source or None, reason, detail, origin, len(content or b""), kept)
        return Record(self._topic, msgspec.json.encode(reject), source.encode() or None)
