"""What an alarm's state says: only an onset is an alarm."""

import re
from enum import StrEnum


class State(StrEnum):
    RAISED = "raised"
    CLEARED = "cleared"
    ACKNOWLEDGED = "acknowledged"
    SHELVED = "shelved"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_CLEARED = _words("clear cleared clr rtn nr returned recovered resolved inactive normal ok")
_ACKNOWLEDGED = _words("ack acked acknowledge acknowledged")
_SHELVED = _words("shelve shelved unshelve unshelved suppressed unsuppressed")
# These mean the end of an alarm only in a column that is known to hold its state.
_OFF = _words("n no not false 0 off out end ended closed gone went reset return")
_ON = _words(
    "y yes true 1 on in active activated alarm alm raise raised onset new set start started open came come "
    "triggered firing cfn unack unacked unacknowledged hi high hihi hh lo low lolo ll"
)
_RETURN_SUFFIX = re.compile(r"\s(NR|RTN)$", re.IGNORECASE)


def read_state(text: str) -> State | None:
    """The meaning of a value such as `Y`, `Cleared` or `UNACK_ALM`; None if it has no known one."""
    words = set(re.findall(r"[^\W_]+", text.lower().removesuffix(".0")))
    # `Active, Acknowledged` reports the acknowledgement, so an onset is looked for last.
    for state, vocabulary in (
        (State.CLEARED, _CLEARED | _OFF),
        (State.ACKNOWLEDGED, _ACKNOWLEDGED),
        (State.SHELVED, _SHELVED),
        (State.RAISED, _ON),
    ):
        if words & vocabulary:
            return state
    return None


def is_return_to_normal(alarm: str) -> bool:
    """Whether a name such as `FIR123 H NR` marks the end of an alarm."""
    return _RETURN_SUFFIX.search(alarm) is not None


def is_plainly_no_onset(text: str) -> bool:
    """Whether a value says so in whatever column it stands."""
    return text.lower() in _CLEARED | _ACKNOWLEDGED | _SHELVED
