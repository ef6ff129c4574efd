"""Channels under the names that a model knows them by."""

import re
from functools import lru_cache

import msgspec

from stream_app.records.readings import Values


def respelt(values: Values, known: list[str]) -> Values:
    """`Bearing Temperature` is `bearing_temperature`, unless that leaves a choice."""
    spellings: dict[tuple[str, ...], list[str]] = {}
    for name in known:
        spellings.setdefault(_key(name), []).append(name)
    choices = (spellings.get(_key(name), []) for name in values.channel_names)
    names = [found[0] if len(found) == 1 else name for name, found in zip(values.channel_names, choices, strict=True)]
    return msgspec.structs.replace(values, channel_names=names)


@lru_cache(maxsize=1 << 14)
def _key(name: str) -> tuple[str, ...]:
    """Letters and whole numbers, so that `T1.1` is not `T11`."""
    return tuple(re.findall(r"\d+|[^\W\d_]", name.casefold())) or (name,)
