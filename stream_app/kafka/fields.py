"""Picking named fields, nested ones too, out of JSON and Avro messages."""

import json
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, TypeAlias

import msgspec

from stream_app.kafka.avro import AvroReader

Scalar: TypeAlias = str | int | float | bool | None

MAX_INPUT_BYTES = 64 << 10
_UNDECODABLE = (ValueError, RecursionError)  # msgspec's and Unicode's errors are ValueErrors


class Unusable(Exception):
    def __init__(self, reason: str, detail: str) -> None:
        self.reason, self.detail = reason, detail


class FieldReader:
    """Decodes straight into a struct of just the wanted fields, so that the rest costs next to nothing."""

    def __init__(self, paths: Sequence[str], avro: AvroReader | None, mapping: str | None = None) -> None:
        """All `paths` lead to single values, but for that of a `mapping`."""
        self._avro, self._mapping = avro, mapping
        self._getters: dict[str, attrgetter[Scalar]] = {}
        self._shape = self._struct([(path, path.split(".")) for path in dict.fromkeys(paths)], "")
        self._decode = msgspec.json.Decoder(self._shape).decode

    def read(self, values: list[bytes | None]) -> tuple[list[Any], dict[int, Unusable]]:
        """A struct for each message, blank for the unusable ones; and why those are unusable."""
        try:
            if max(map(len, values), default=0) <= MAX_INPUT_BYTES:  # type: ignore[arg-type]
                return list(map(self._decode, values)), {}  # type: ignore[arg-type]
        except (TypeError, *_UNDECODABLE):
            pass
        structs, faults = [], {}
        for position, value in enumerate(values):
            try:
                structs.append(self._read_one(value))
            except Unusable as fault:
                structs.append(self._shape())
                faults[position] = fault
        return structs, faults

    def column(self, structs: list[Any], path: str) -> list[Any]:
        return list(map(self._getters[path], structs))

    def _read_one(self, value: bytes | None) -> Any:
        if not value or value.isspace():
            raise Unusable("empty", "the message has no value")
        if len(value) > MAX_INPUT_BYTES:
            raise Unusable("oversized", f"{len(value):,} bytes; the limit is {MAX_INPUT_BYTES:,}")
        try:
            if value[0] != 0 and self._mapping and (b"NaN" in value or b"Infinity" in value):
                # No JSON, but what many programs write for a failed sensor.
                return self._decode(msgspec.json.encode(json.loads(value)))
            if value[0] != 0:
                return self._decode(value)
            if not self._avro:
                raise ValueError("it starts like Avro, but the worker has no --schema-registry")
            return self._decode(self._avro.to_json(value))
        except _UNDECODABLE as error:
            raise Unusable("undecodable", str(error)[:300]) from None

    def _struct(self, paths: list[tuple[str, list[str]]], reached_by: str) -> type[msgspec.Struct]:
        fields: list[tuple[str, Any, Any]] = []
        for number, key in enumerate(dict.fromkeys(keys[0] for _, keys in paths)):
            name, inner = f"field{number}", [(path, keys[1:]) for path, keys in paths if keys[0] == key]
            if inner[0][1]:
                nested = self._struct(inner, f"{reached_by}{name}.")
                fields.append((name, nested, msgspec.field(default_factory=nested, name=key)))
            else:
                self._getters[inner[0][0]] = attrgetter(reached_by + name)
                kind = dict[str, Any] | None if inner[0][0] == self._mapping else Scalar
                fields.append((name, kind, msgspec.field(default=None, name=key)))
        return msgspec.defstruct("Message", fields, gc=False)
