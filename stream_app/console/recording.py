"""A replay's messages in a temporary file, indexed so that the board of any moment is quickly rebuilt."""

import mmap
import tempfile
from datetime import datetime
from functools import cached_property

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.console.board import Board, settled_at
from stream_app.records.floods import Flood
from stream_app.records.health import Health
from stream_app.records.messages import Anomaly, Outcome, Output, Prediction, Reject
from stream_app.records.times import EPOCH, from_datetime

STRIDE = 100_000
"""A board is built from between one and two times as many messages, and from all older ones that still hold."""

# A message replaces the one before it with the same `subject`. One that `holds` does so until then.
_ENTRY = np.dtype([("time", "i8"), ("subject", "i8"), ("holds", "?"), ("new", "?"), ("start", "i8"), ("end", "i8")])
_DECODER = msgspec.json.Decoder(Output)


class Recording:
    """First all lines are added, and then it is read."""

    def __init__(self, stride: int = STRIDE) -> None:
        self._stride = stride
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._parts = [np.empty(0, _ENTRY)]
        self.latest = EPOCH
        self._built = Board(), 0, 0

    def add(self, lines: bytes) -> None:
        """Whole lines, each with its line end."""
        ends = self._file.tell() + 1 + np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n"))
        entries = np.empty(len(ends), _ENTRY)
        if not len(ends):
            return
        entries["start"], entries["end"] = [self._file.tell(), *ends[:-1].tolist()], ends
        times, entries["subject"], entries["holds"], entries["new"] = zip(
            *map(self._describe, _DECODER.decode_lines(lines)), strict=True
        )
        entries["time"] = list(map(from_datetime, times))
        self._file.write(lines)
        self._parts.append(entries)

    def close(self) -> None:
        self._file.close()

    @cached_property
    def _entries(self) -> Array:
        entries, self._parts = np.concatenate(self._parts), []
        return entries[np.argsort(entries["time"], kind="stable")]

    @cached_property
    def times(self) -> Array:
        return np.ascontiguousarray(self._entries["time"])

    @cached_property
    def beginnings(self) -> Array:
        """The times of new predictions, anomalies, floods and low lives."""
        return np.asarray(self.times[self._entries["new"]])

    @cached_property
    def _holds_until(self) -> Array:
        """By message: the position of the one that replaces it."""
        subjects = self._entries["subject"]
        order = np.argsort(subjects, kind="stable")
        replaced = subjects[order[:-1]] == subjects[order[1:]]
        until = np.full(len(order), len(order))
        until[order[:-1][replaced]] = order[1:][replaced]
        return np.where(self._entries["holds"], until, 0)

    @cached_property
    def _content(self) -> mmap.mmap:
        self._file.flush()
        return mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)

    def busiest(self) -> int | None:
        """When the most new things were open at once."""
        new = self._entries["new"]
        if not new.any():
            return None
        ending = ~self._entries["holds"] & np.isin(self._entries["subject"], self._entries["subject"][new])
        return int(self.times[np.argmax(np.cumsum(new.astype(np.int64) - ending))])

    def position(self, time: int) -> int:
        """How many messages there are up to that time."""
        return int(np.searchsorted(self.times, time, side="right"))

    def messages(self, positions: slice | Array) -> list[Output]:
        entries = self._entries[positions]
        places = zip(entries["start"].tolist(), entries["end"].tolist(), strict=True)
        return [_DECODER.decode(self._content[start:end]) for start, end in places]

    def board_at(self, time: int) -> tuple[Board, int | None]:
        """With the time from which it has every message, unless it has all. The next call may change it."""
        end = self.position(time)
        start = max(0, end // self._stride - 1) * self._stride
        board, built_from, built_to = self._built
        if built_from != start or built_to > end:
            board, built_to = Board(), start
            board.take(self.messages(np.flatnonzero(self._holds_until[:start] >= start) if start else slice(0)))
        for first in range(built_to, end, 5000):
            board.take(self.messages(slice(first, min(first + 5000, end))))
        self._built = board, start, end
        return board, int(self.times[start]) if start else None

    def _describe(self, message: Output) -> tuple[datetime, int, bool, bool]:
        subject, holds, new = hash(message.id), False, False
        if isinstance(message, Prediction):
            time, holds, new = message.issued_at, True, message.revision == 1 and not message.repeat
        elif isinstance(message, Outcome):
            time = settled_at(message)
        elif isinstance(message, Anomaly | Flood):
            time, holds = message.time, message.event not in ("closed", "end")
            new = message.event in ("opened", "start")
        elif isinstance(message, Health):
            time, subject, holds, new = message.time, hash(("health", message.source)), True, message.alert
        else:
            time = self.latest if isinstance(message, Reject) else message.time
        self.latest = max(self.latest, time)
        return time, subject, holds, new
