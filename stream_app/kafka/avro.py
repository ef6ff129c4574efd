"""Messages in the schema registry's framing: a zero byte, a schema's id, the payload."""

import time

import msgspec

from stream_app.kafka.clients import PATIENCE, Unavailable
from stream_app.kafka.settings import Connection, WorkerSettings

_FRAME = 5
_ASK_AGAIN_SECONDS = 60


class AvroReader:
    def __init__(self, worker: WorkerSettings, connection: Connection) -> None:
        from confluent_kafka.schema_registry import SchemaRegistryClient
        from confluent_kafka.schema_registry.avro import AvroDeserializer

        settings = {"basic.auth.user.info": worker.schema_registry_login, "ssl.ca.location": connection.tls_ca}
        self._client = SchemaRegistryClient(
            {"url": worker.schema_registry, "timeout": PATIENCE, "max.retries": 0}
            | {k: v for k, v in settings.items() if v}
        )
        self._deserialize = AvroDeserializer(self._client)
        self._kinds: dict[int, str] = {}
        self._ask_again_at: dict[int, float] = {}

    def to_json(self, framed: bytes) -> bytes:
        """Raises ValueError for a bad message, and Unavailable if the registry cannot say whether it is one."""
        if len(framed) <= _FRAME:
            raise ValueError("too short for a schema id and a payload")
        kind = self._kind(int.from_bytes(framed[1:_FRAME]))
        if kind == "JSON":
            return framed[_FRAME:]
        if kind != "AVRO":
            raise ValueError(f"its schema is {kind}; Forewarn reads Avro and JSON")
        try:
            return msgspec.json.encode(self._deserialize(framed))
        except Exception as error:  # the Avro library fails on bad bytes in many ways
            raise ValueError(f"not Avro of its schema: {type(error).__name__} {error}") from None

    def _kind(self, schema_id: int) -> str:
        if schema_id not in self._kinds and time.monotonic() > self._ask_again_at.get(schema_id, 0):
            self._fetch(schema_id)
        if schema_id not in self._kinds:
            raise ValueError(f"the schema registry has no schema {schema_id}")
        return self._kinds[schema_id]

    def _fetch(self, schema_id: int) -> None:
        """With the schemas that it refers to, so that decoding needs the registry no more."""
        try:
            schema = self._client.get_schema(schema_id)
            references = list(schema.references or ())
            while references:
                reference = references.pop()
                references += (
                    self._client.get_version(
                        reference.subject or "", reference.version or "latest", True
                    ).schema.references
                    or ()
                )
            self._kinds[schema_id] = schema.schema_type or "AVRO"
        except Exception as error:  # whatever its HTTP client raises
            # A 404 without the registry's own code comes from a wrong URL, and says nothing of the message.
            if getattr(error, "error_code", None) != 40403:
                raise Unavailable(f"the schema registry failed: {error}") from None
            if len(self._ask_again_at) > 10_000:
                self._ask_again_at.clear()
            self._ask_again_at[schema_id] = time.monotonic() + _ASK_AGAIN_SECONDS
