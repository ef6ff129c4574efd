"""How long work reports on itself without knowing who watches."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, float], None]
"""Called with the step's name and the share of it that is done, from 0 to 1."""


def unwatched(step: str, done: float) -> None:
    """The progress callback of callers that show none."""


def part_of(progress: Progress, step: str, number: int, parts: int) -> Callable[[float], None]:
    """Takes the share done of one of a step's equal parts."""
    return lambda done: progress(step, (number + done) / parts)
