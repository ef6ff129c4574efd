"""Floods as they happen: the start, the pattern that each resembles so far, and the end."""

import hashlib
from collections.abc import Sequence
from typing import Literal

import numpy as np

from stream_app.audit.counting import CALM, COMES_BACK, GOES_OUT, IGNORED, QUIET, Notes, Rows, watch
from stream_app.audit.episodes import LASTS_WHILE, PERIOD, own_areas
from stream_app.audit.matching import NO_PATTERN, Library
from stream_app.audit.memory import Memory, Stored
from stream_app.audit.patterns import FloodPattern
from stream_app.compiled import Array
from stream_app.records.batch import AlarmBatch, Signal, is_signal
from stream_app.records.floods import Expected, Flood
from stream_app.records.packing import pack, unpack
from stream_app.records.times import to_datetime
from stream_app.rules.calibration import Curve, probabilities, scores_of

FORMAT_VERSION = 1
_CHANCES = np.clip(np.arange(1001), 1, 999) / 1000  # by thousandths
_EVENTS: tuple[Literal["start", "match", "end"], ...] = ("start", "match", "end")
_SIGNALS: dict[str, int] = {Signal.QUIET: QUIET, Signal.OUT_OF_SERVICE: GOES_OUT, Signal.IN_SERVICE: COMES_BACK}


class FloodWatcher:
    """Gives an area the same messages however its alarms are batched, wherever it is restored and whoever shares it.

    What was stored under some patterns may be restored under others: open floods keep their ids.
    """

    def __init__(
        self, patterns: Sequence[FloodPattern], stored: bytes | None = None, curve: Curve | None = None
    ) -> None:
        self.patterns = patterns
        self._calibrated = probabilities(curve or [], scores_of(_CHANCES)).round(3).tolist()
        self._names = [pattern.name for pattern in patterns]
        self._leaders = [pattern.led_by() for pattern in patterns]
        self._out = Notes.blank()
        self._begin(unpack("floods", FORMAT_VERSION, stored, Stored) if stored else None)

    def process(self, batch: AlarmBatch) -> list[Flood]:
        time = np.require(batch.time, np.int64, ["C", "W"])
        source, alarm = (np.require(codes, np.int32, ["C", "W"]) for codes in (batch.source, batch.alarm))
        return self._run(Rows(time, source, alarm, *self._number(batch)))

    def advance(self, time: int) -> list[Flood]:
        """Tell every area that nothing more came up to `time`."""
        known = self._memory.known_areas()
        return self._quieten(known, np.full(len(known), time, np.int64))

    def tick(self, elapsed: int) -> list[Flood]:
        """Move on, by `elapsed`, each area that was silent since the last tick.

        That only ends floods. Alarms that were held up on their way still count when they come.
        """
        areas = self._memory.board.areas
        reckoned = areas["reckoned"] + elapsed * (areas["heard"] == 0)
        ends = areas["times"][:, -LASTS_WHILE] + PERIOD
        over = np.flatnonzero((areas["slot"] != CALM) & (ends <= reckoned))
        messages = self._quieten(over, ends[over])
        areas = self._memory.board.areas[: len(reckoned)]
        areas["reckoned"], areas["heard"] = reckoned, 0
        return messages

    def forget(self, silence: int) -> None:
        """Drop the areas that ticks have found silent for so long, and the names that nothing needs any more."""
        known = self._memory.known_areas()
        areas = self._memory.board.areas[known]
        self._begin(self._memory.store(known[areas["reckoned"] - areas["clock"] < max(silence, PERIOD)], self._names))

    def to_bytes(self) -> bytes:
        return pack("floods", FORMAT_VERSION, self._memory.store(self._memory.known_areas(), self._names))

    def _begin(self, stored: Stored | None) -> None:
        self._memory = Memory()
        self._library = Library.of(self.patterns, lambda member: self._memory.key(member.source, member.alarm))
        self._numbered: tuple[AlarmBatch, tuple[Array, Array, Array]] | None = None
        if stored:
            self._memory.restore(stored, self._names, self._library.mask)

    def _number(self, batch: AlarmBatch) -> tuple[Array, Array, Array]:
        """The watcher's numbers for a batch's names. Slices of one log share their names, and so this work."""
        if self._numbered:
            last, numbers = self._numbered
            same_names = last.source_names is batch.source_names and last.alarm_names is batch.alarm_names
            if same_names and last.source_areas == batch.source_areas:
                return numbers
        memory = self._memory
        alarms = memory.alarms.numbers(batch.alarm_names)
        for position, name in enumerate(batch.alarm_names):
            if is_signal(name):
                alarms[position] = _SIGNALS.get(name, IGNORED)
        numbers = memory.sources.numbers(batch.source_names), memory.areas.numbers(own_areas(batch)), alarms
        self._numbered = batch, numbers
        return numbers

    def _quieten(self, areas: Array, times: Array) -> list[Flood]:
        """Ends come in order of time and name: the numbering of areas depends on the batches."""
        each, zeros = np.arange(len(areas), dtype=np.int32), np.zeros(len(areas), np.int32)
        ends = self._run(Rows(times, each, zeros, zeros.astype(np.int64), areas, np.array([QUIET], np.int64)))
        return sorted(ends, key=lambda end: (end.time, end.source))

    def _run(self, rows: Rows) -> list[Flood]:
        messages, position = [], 0
        while position < len(rows.time):
            self._out.written[0] = 0
            position = watch(rows, position, self._memory.make_room(), self._library, self._out)
            messages += self._messages()
        return messages

    def _messages(self) -> list[Flood]:
        messages, out = [], self._out
        for row, note in enumerate(out.notes[: out.written[0]].tolist()):
            area, event, time, started, alarms, revision, pattern, count, similarity = note
            name = self._memory.areas.names[area]
            # Subscribers store ids, so this must give the same in every release.
            flood_id = hashlib.blake2b(f"flood {started} {name}".encode(), digest_size=16).hexdigest()
            times = to_datetime(time), to_datetime(started)
            message = Flood(flood_id, revision, name, _EVENTS[event], *times, alarms, None, None, [])
            if pattern != NO_PATTERN:
                message.pattern, message.led_by = self._names[pattern], self._leaders[pattern]
                message.similarity = round(similarity, 3)
            if count:
                members = self.patterns[pattern].members
                likely = zip(out.members[row, :count].tolist(), out.chances[row, :count].tolist(), strict=True)
                message.expected = [
                    Expected(members[n].alarm, self._calibrated[round(1000 * chance)], members[n].source or None)
                    for n, chance in likely
                ]
            messages.append(message)
        return messages
