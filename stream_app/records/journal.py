"""An alarm log with all that an audit needs."""

from dataclasses import dataclass

from stream_app.compiled import Array
from stream_app.records.batch import AlarmBatch


@dataclass(frozen=True)
class AlarmJournal:
    onsets: AlarmBatch  # in time order
    cleared: Array | None  # by onset: when it returned to normal, or NO_TIME. None if the log has no clears
    priority: Array | None  # by onset, indexing `priority_names`. None if the log has no priorities
    priority_names: list[str]  # as the log spells them; an empty name is none
    end: int  # the latest time of any row
