"""Maintenance logs: a time, a source and an action a row."""

import msgspec

from stream_app.errors import InputError, shorten
from stream_app.files.options import NO_STATE, ReadOptions
from stream_app.records.batch import AlarmBatch
from stream_app.records.maintenance import ACTIONS, read_action


def maintenance_options(options: ReadOptions) -> ReadOptions:
    """The reader takes the action for the alarm. Other columns are known by their header."""
    return ReadOptions(
        alarm="action",
        state=NO_STATE,
        time_format=options.time_format,
        timezone=options.timezone,
        encoding=options.encoding,
    )


def with_maintenance(log: AlarmBatch, maintenance: AlarmBatch) -> AlarmBatch:
    """One log in time order. At equal times maintenance comes first."""
    signals = [read_action(action) or "" for action in maintenance.alarm_names]
    if "" in signals:
        unknown = shorten(maintenance.alarm_names[signals.index("")])
        raise InputError(f"The maintenance log has the action {unknown}. Actions are: {', '.join(ACTIONS)}.")
    return AlarmBatch.join([msgspec.structs.replace(maintenance, alarm_names=signals), log]).in_time_order()
