"""Names of sources, alarms and channels, and columns of codes into lists of them."""

import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from stream_app.compiled import Array

MAX_NAME_LENGTH = 256
MAX_SOURCES = 1_000_000
MAX_ALARM_TYPES = 100_000


def tidy(name: str) -> str:
    """One spelling for names that look the same: no padding, plain spaces, and accents composed."""
    return unicodedata.normalize("NFC", name.replace("\0", "").replace("\xa0", " ").strip())


def respelt(names: Sequence[str], known: Iterable[str]) -> list[str]:
    """Each sensor as `known` spells it, if they differ only in letter case. Not so symbols: `T` is not `t`."""
    exact = dict.fromkeys(known)
    spellings = {name.casefold(): name for name in reversed(exact) if len(name) > 2}
    return [name if name in exact else spellings.get(name.casefold(), name) for name in names]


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
