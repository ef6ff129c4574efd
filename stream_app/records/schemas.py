"""JSON Schemas of the messages, made from the structs that Forewarn itself uses."""

from datetime import datetime
from typing import Any, get_args

import msgspec

from stream_app.records.inputs import Alarm, Maintenance, Reading
from stream_app.records.messages import Output

MESSAGES: dict[str, Any] = {
    message.__name__.lower(): message for message in (Alarm, Reading, Maintenance, *get_args(Output))
}


def schemas() -> dict[str, dict[str, Any]]:
    """A JSON Schema (draft 2020-12) for each kind of message, in and out. Each stands alone."""
    return {name: _schema_of(message) for name, message in MESSAGES.items()}


def _schema_of(message: type[msgspec.Struct]) -> dict[str, Any]:
    parts = msgspec.json.schema(message)["$defs"]
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **parts.pop(message.__name__)}
    for field in msgspec.structs.fields(message):
        if field.type is datetime:  # msgspec says so only of those that must have a zone
            schema["properties"][field.encode_name]["format"] = "date-time"
    if message is Reading:
        schema["anyOf"] = [{"required": ["values"]}, {"required": ["channel", "value"]}]
    return schema | ({"$defs": parts} if parts else {})
