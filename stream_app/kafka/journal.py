"""What intake writes to the journal. The processor is a pure function of these entries."""

from collections.abc import Iterator

import msgspec
import numpy as np

from stream_app.errors import InputError
from stream_app.records.batch import AlarmBatch
from stream_app.records.packing import is_column, pack, unpack

FORMAT_VERSION = 1
MAX_ENTRY_BYTES = 800_000


class Report(msgspec.Struct, array_like=True):
    """How far intake is with one input partition."""

    input: int  # indexes the entry's `inputs`
    reached: int | None  # the earliest ranked time in its newest batch; None if it had no new events
    caught_up: bool
    waited: int  # wall time that it has been caught up since its last report
    heard: bool  # whether any alarm message came


class Entry(msgspec.Struct):
    activation: int  # the newest that intake knew
    inputs: list[tuple[str, int]]  # all input partitions, whoever reads them
    reports: list[Report]
    produced_at: float | None  # of the first message, for the latency metric alone
    batch: AlarmBatch
    input: np.ndarray  # by row, with `offset` its origin
    offset: np.ndarray

    def to_messages(self) -> Iterator[bytes]:
        """As one message if it fits. Else the rows are halved, and only the last part has the reports."""
        packed = pack("journal", FORMAT_VERSION, self)
        if len(packed) <= MAX_ENTRY_BYTES or len(self.batch) < 2:
            yield packed
            return
        half = len(self.batch) // 2
        behind = [Report(report.input, None, False, 0, False) for report in self.reports]
        for rows, reports in ((slice(half), behind), (slice(half, None), self.reports)):
            part = {"batch": self.batch.take(rows).compact(), "input": self.input[rows], "offset": self.offset[rows]}
            yield from msgspec.structs.replace(self, reports=reports, **part).to_messages()

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Entry":
        entry = unpack("journal", FORMAT_VERSION, stored, cls)
        if not (
            entry.batch.is_whole()
            and is_column(entry.input, len(entry.batch), 0, len(entry.inputs))
            and is_column(entry.offset, len(entry.batch))
            and all(0 <= report.input < len(entry.inputs) for report in entry.reports)
        ):
            raise InputError("the journal is damaged (an entry's parts do not agree)")
        return entry
