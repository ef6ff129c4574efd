"""Settings are structs whose fields carry their help and limits; commands and the API both fill them from here."""

import re
import typing
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from stream_app.errors import InputError

Group = TypeVar("Group", bound=msgspec.Struct)


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """A group of options."""


def option(help_text: str, **limits: Any) -> msgspec.Meta:
    return msgspec.Meta(description=help_text, **limits)


def updated(settings: Group, given: Mapping[str, Any]) -> Group:
    """A copy with those of the given values that belong to this group. They may be text, as typed."""
    values = msgspec.structs.asdict(settings)
    values |= {name: _plain(given[name], values[name]) for name in values if given.get(name) is not None}
    try:
        return msgspec.convert(values, type(settings), strict=False)
    except msgspec.ValidationError as error:
        if isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        problem, _, place = str(error).partition(" - at `$.")
        name = re.split(r"\W", place)[0]
        problem = (
            re.sub(r", got .*| \| null|`", "", problem).replace("int", "a whole number").replace("float", "a number")
        )
        raise InputError(f"Bad --{name.replace('_', '-')}. {problem}. {describe(type(settings))[name]}") from None


def describe(group: type[msgspec.Struct]) -> dict[str, str]:
    """Each option's help."""
    return {field.name: typing.get_args(field.type)[1].description for field in msgspec.structs.fields(group)}


def _plain(value: Any, default: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(default, tuple):
        return f"0{value}" if isinstance(value, str) and re.fullmatch(r"\.\d+", value) else value
    if isinstance(value, str | int):
        return [part.strip() for part in str(value).split(",") if part.strip()]
    return [_plain(part, None) for part in value]
