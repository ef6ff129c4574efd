"""Names of sources, alarms and channels, and columns of codes into lists of them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from stream_app.compiled import Array

MAX_NAME_LENGTH = 256
MAX_SOURCES = 1_000_000
MAX_ALARM_TYPES = 100_000


def tidy(name: str) -> str:
    """One spelling for names that look the same: no padding, plain spaces, and accents composed."""
    return unicodedata.normalize("NFC", name.replace("\0", "").replace("\xa0", " ").strip())


def respelt(names: Sequence[str], known: Iterable[str]) -> list[str]:
    """Each sensor as `known` spells it: `Bearing Temperature` is `bearing_temperature`, unless that leaves a choice."""
    spellings: dict[tuple[str, ...], set[str]] = {}
    for name in known:
        spellings.setdefault(_sensor_key(name), set()).add(name)
    choices = (spellings.get(_sensor_key(name), ()) if spellings else () for name in names)
    return [min(found) if len(found) == 1 else name for name, found in zip(names, choices, strict=True)]


@lru_cache(maxsize=1 << 14)
def _sensor_key(name: str) -> tuple[str, ...]:
    """Letters, whole numbers and signs: `T1.1` is not `T11`, nor `V+` `V-`. A symbol keeps its case: `T` is not `t`."""
    parts = tuple(re.findall(r"\d+|[^\W\d_]|[+%]|-$", name.casefold()))
    return parts if len(parts) > 1 else (name,)


def fault_in(name: str, role: str) -> str | None:
    """Why a tidied name cannot be used, if it cannot."""
    if not name:
        return f"no {role}"
    if len(name) > MAX_NAME_LENGTH:
        return f"{role} name of more than {MAX_NAME_LENGTH} characters"
    return None


def encode(names: Sequence[str]) -> tuple[Array, list[str]]:
    """Each name's position among the distinct names, and those, sorted."""
    distinct = sorted(set(names))
    position = dict(zip(distinct, range(len(distinct)), strict=True))
    return np.fromiter(map(position.__getitem__, names), np.int32, len(names)), distinct


def compact(codes: Array, names: list[str]) -> tuple[Array, list[str]]:
    used = np.zeros(len(names), bool)
    used[codes] = True
    if used.all():
        return codes, names
    return (np.cumsum(used, dtype=np.int32) - 1)[codes], [names[code] for code in np.flatnonzero(used).tolist()]


def unite(columns: list[tuple[Array, list[str]]]) -> tuple[Array, list[str]]:
    united, distinct = encode([name for _, names in columns for name in names])
    starts = np.cumsum([0, *(len(names) for _, names in columns)])
    return np.concatenate([united[start:][codes] for start, (codes, _) in zip(starts, columns, strict=False)]), distinct


def areas_of(sources: list[str], parts: Sequence[tuple[list[str], list[str]]]) -> list[str]:
    """The first area that any part, of sources and their areas, gives for each. Empty if none has one."""
    known = {source: area for part in reversed(parts) for source, area in zip(*part, strict=False) if area}
    return [known.get(source, "") for source in sources] if known else []
