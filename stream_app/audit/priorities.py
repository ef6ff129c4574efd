"""The mix of priorities."""

import numpy as np

from stream_app.audit.findings import Level, Priorities, Priority
from stream_app.audit.settings import AuditSettings
from stream_app.compiled import Array
from stream_app.errors import InputError, shorten

ADVISED: dict[Level, float] = {"low": 0.8, "medium": 0.15, "high": 0.05}
_ABOVE_HIGH = ("urgent", "critical", "emergency", "highest")
_WORDS: dict[Level, tuple[str, ...]] = {
    "low": ("low", "lo", "l", "lowest", "minor", "advisory", "info", "information", "diagnostic"),
    "medium": ("medium", "med", "m", "moderate", "warning", "warn"),
    "high": ("high", "hi", "h", "major", *_ABOVE_HIGH),
}


def priority_mix(priority: Array, names: list[str], settings: AuditSettings) -> Priorities | None:
    """Shares are of the alarms that have a priority."""
    counts = {name: n for name, n in zip(names, np.bincount(priority).tolist(), strict=False) if name and n}
    if not counts:
        return None
    levels, total = _levels({name.casefold() for name in counts}, settings), sum(counts.values())
    values = [Priority(name, levels.get(name.casefold()), n, n / total) for name, n in counts.items()]
    values.sort(key=lambda value: -value.count)
    if not all(value.level for value in values):
        return Priorities(values, None)
    return Priorities(values, {level: sum(v.count for v in values if v.level == level) / total for level in ADVISED})


def _levels(names: set[str], settings: AuditSettings) -> dict[str, Level]:
    """Numbers say nothing by themselves: in some systems 1 is the highest, and in others the lowest."""
    levels = {word: level for level, words in _WORDS.items() for word in words}
    if names.isdisjoint(_WORDS["medium"]) and not names.isdisjoint(_ABOVE_HIGH):  # a scale like low, high, urgent
        levels |= {word: "medium" for word in _WORDS["high"] if word not in _ABOVE_HIGH}
    chosen = zip(ADVISED, (settings.low_priority, settings.medium_priority, settings.high_priority), strict=True)
    given = {name.casefold(): level for level, spellings in chosen for name in spellings}
    if given and (unknown := names - levels.keys() - given.keys()):
        raise InputError(
            f"The priority {shorten(min(unknown))} has no level. "
            "Add it to --low-priority, --medium-priority or --high-priority."
        )
    return levels | given
