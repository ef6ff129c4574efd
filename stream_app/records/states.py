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


_CLEARED = _words("clear cleared clr rtn nr returned recover recovered resolved inactive inact deactivated normal ok")
_ACKNOWLEDGED = _words("ack acked acknowledge acknowledged acknowledgement acknowledgment")
_SHELVED = _words("shelve shelved unshelve unshelved suppress suppressed unsuppress unsuppressed")
# These mean the end of an alarm only in a column that is known to hold its state.
_OFF = _words("n no not false 0 off out end ended closed gone went going outgoing reset return")
_ON = _words(
    "y yes true 1 on in act active activated alarm alm raise raised onset new set start started open came come coming "
    "incoming triggered firing cfn unack unacked unacknowledged hi high hihi hh lo low lolo ll"
)
_FILLERS = _words("alarm alm event to by operator return unack unacked")
_NOT_ACKNOWLEDGED = re.compile(r"\b(not|un)[\s_-]+(?=ack)")
_RETURN_SUFFIX = re.compile(
    r"(?<!\bnot)(?<![\s:-])[:\s-]*\s(NR|RTN|recover(ed)?|cleared|return(ed)? to normal)$", re.IGNORECASE
)
_OTHER_EVENT = re.compile(
    r"(operator|user|opr?) ?(action|change|event|message|comment|entry|input|command)s?"
    r"|((set ?point|sp|mode|output|op|parameter|value|config(uration)?) ?)?changed?"
    r"|log ?(in|on|out|off)|comment|system (event|message)"
)
# These could be classes of alarm, except in a column that calls alarms alarms.
_BESIDE_ALARMS = _words("operator user op event message info information status enable enabled disable disabled")


def read_state(text: str) -> State | None:
    """The meaning of a value such as `Y`, `Cleared` or `UNACK_ALM`; None if it has no known one."""
    words = _words_in(text)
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


def alarm_ended_by(name: str) -> str:
    """`FIR123 H` for `FIR123 H NR`; any other name as it is."""
    return _RETURN_SUFFIX.sub("", name)


def is_plainly_no_onset(text: str) -> bool:
    """Whether a value such as `RTN` or `Alarm acknowledged` says so in whatever column it stands."""
    words = _words_in(text) - _FILLERS
    return bool(words) and words <= _CLEARED | _ACKNOWLEDGED | _SHELVED


def is_other_event(kind: str, beside_alarms: bool) -> bool:
    """Whether a kind of row, such as `Operator action` or `CHANGE`, is about no alarm at all."""
    kind = kind.lower().replace("_", " ").replace("-", " ")
    return _OTHER_EVENT.fullmatch(kind) is not None or (beside_alarms and kind in _BESIDE_ALARMS)


def _words_in(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", _NOT_ACKNOWLEDGED.sub("un", text.lower().removesuffix(".0"))))
