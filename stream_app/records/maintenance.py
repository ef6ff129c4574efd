"""Maintenance actions, and what they mean for a log."""

import re

import numpy as np

from stream_app.records.batch import AlarmBatch, Signal

ACTIONS = {
    "replaced": Signal.REPLACED,
    "inspected": Signal.INSPECTED,
    "failed": Signal.FAILED,
    "out of service": Signal.OUT_OF_SERVICE,
    "in service": Signal.IN_SERVICE,
}
ACTION_OF = {signal.value: action for action, signal in ACTIONS.items()}


def read_action(text: str) -> str | None:
    """The signal for an action such as `Out_Of_Service`; None for an unknown one."""
    signal = ACTIONS.get(re.sub(r"[\s_-]+", " ", text.strip().lower()))
    return signal.value if signal else None


def alarms_in_service(log: AlarmBatch) -> AlarmBatch:
    """What training may learn from: no signals, and no alarms of a source while it was out of service."""
    usable = ~log.rows_of(*Signal)
    if usable.all():
        return log
    goes_out = log.rows_of(Signal.OUT_OF_SERVICE)
    rows = np.flatnonzero(np.isin(log.source, log.source[goes_out]))
    rows = rows[np.argsort(log.source[rows], kind="stable")]
    switches = log.rows_of(Signal.OUT_OF_SERVICE, Signal.IN_SERVICE)[rows] | (
        np.diff(log.source[rows], prepend=-1) != 0
    )
    last_switch = np.maximum.accumulate(np.where(switches, np.arange(len(rows)), 0))
    usable[rows] &= ~goes_out[rows[last_switch]]
    return log.take(usable).compact()
