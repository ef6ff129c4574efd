"""Lengths of time as people write them, held as microseconds."""

import re

from stream_app.errors import InputError, shorten

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_UNITS = {"d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "ms": 1000}
_SPELLINGS = _UNITS | {"w": 7 * DAY, "week": 7 * DAY, "day": DAY, "hour": HOUR, "hr": HOUR}
_SPELLINGS |= {"minute": MINUTE, "min": MINUTE, "second": SECOND, "sec": SECOND}
_PART = re.compile(r"(\d{1,9}(?:\.\d+)?) ?([a-z]+) ?")
_LONGEST = 36_500 * DAY


def parse_duration(text: str, name: str = "duration") -> int:
    """Microseconds in `90s`, `10m`, `1h30m` or `2 days`."""
    spelt = text.strip().lower()
    parts = [
        (float(n), _SPELLINGS.get(unit) or _SPELLINGS.get(unit.removesuffix("s"), 0))
        for n, unit in _PART.findall(spelt)
    ]
    length = round(sum(n * unit for n, unit in parts))
    if spelt != "0" and (not parts or _PART.sub("", spelt) or not all(unit for _, unit in parts)):
        raise InputError(f"The {name} {shorten(text)} is not a length of time. Write it like 30s, 10m, 1h or 1d.")
    if length > _LONGEST:
        raise InputError(f"The {name} {shorten(text)} is over 100 years. Give a shorter one.")
    return length


def format_duration(length: int) -> str:
    """The length in the largest unit that divides it."""
    for name, unit in _UNITS.items():
        if length and length % unit == 0:
            return f"{length // unit}{name}"
    return f"{length / SECOND:g}s"


def describe_lead(seconds: float | None) -> str:
    """Roughly, for people."""
    if seconds is None:
        return "-"
    return (
        f"{seconds:.0f} s"
        if seconds < 120
        else f"{seconds / 60:.0f} min"
        if seconds < 7200
        else f"{seconds / 3600:.1f} h"
    )
