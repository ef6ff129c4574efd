"""The engine: event-time windows, matching, revisions and outcomes."""

from collections.abc import Sequence

import numpy as np

from stream_app.compiled import Array
from stream_app.engine.matching import (
    IGNORED,
    LATE,
    PASSED_OVER,
    QUIET,
    RELAYED,
    SIGNALS,
    UNMENTIONED,
    Events,
    Scratch,
    process,
)
from stream_app.engine.outputs import MISS, OUTPUT, UNKNOWN, Outputs
from stream_app.engine.predictions import Sheet
from stream_app.engine.rulebook import Rulebook
from stream_app.engine.snapshot import Snapshot
from stream_app.engine.state import State
from stream_app.engine.vocabulary import Vocabulary
from stream_app.errors import InputError
from stream_app.records.batch import AlarmBatch, is_signal
from stream_app.records.durations import format_duration
from stream_app.rules.areas import Areas
from stream_app.rules.context import NEVER


class Engine:
    """Gives the same outputs for the same alarms, however they are batched and wherever it is restored.

    A snapshot may be restored under another rulebook with the same window; its predictions still get outcomes.
    """

    def __init__(self, rulebook: Rulebook, snapshot: Snapshot | None = None) -> None:
        self.rulebook = rulebook
        self.sources = Vocabulary(snapshot.sources if snapshot else ())
        self.alarms = rulebook.alarms
        self._numbered: tuple[Sequence[str], Sequence[str], Array, Array] | None = None
        self._areas = Areas({area: list(members) for area, members in snapshot.areas.items()} if snapshot else None)
        rules = rulebook.compiled
        self._scratch = Scratch(
            np.empty(rules.items.most_at_once(), np.int32), np.empty(rules.lookup.antecedents.size + 1, np.int32)
        )
        self._state = self._restore(snapshot) if snapshot else State.empty(rulebook, 0, 0)

    def process(self, batch: AlarmBatch) -> Outputs:
        source_numbers, alarm_numbers = self._number(batch)
        time, source, alarm = batch.time, source_numbers.take(batch.source), alarm_numbers.take(batch.alarm)
        fate = np.zeros(len(batch), np.uint8)
        if batch.source_areas or self._areas.members:
            is_relayed = np.pad(self.rulebook.compiled.items.in_area >= 0, (0, len(self.alarms) - IGNORED))
            is_relayed[QUIET] = True
            given = np.where((alarm >= 0) | (alarm == UNMENTIONED), batch.source, -1)  # signals join no area
            rows, source = self._areas.relay(source, given, [*batch.areas(), ""], is_relayed[alarm])
            time, alarm, fate = time[rows], alarm[rows], (np.diff(rows, prepend=-1) == 0) * np.uint8(RELAYED)
        return self._run(Events(np.require(time, np.int64, ["C", "W"]), source, alarm, fate))

    def advance(self, time: int) -> Outputs:
        """Tell every source that nothing more came up to `time`."""
        known = self._known_sources()
        return self._close(known, np.full(len(known), time))

    def tick(self, elapsed: int) -> Outputs:
        """Move on, by `elapsed`, the clock of each source that was silent since the last tick."""
        status, known = self._state.sources, self._known_sources()
        silent = known[~status["heard"][known]]
        status["heard"] = False
        return self._close(silent, status["reckoned"][silent] + elapsed)

    def lose_feed(self) -> None:
        """The input has died: whether the pending predictions come true cannot be known."""
        otherwise = self._state.pending["otherwise"]
        otherwise[otherwise == MISS] = UNKNOWN

    def forgetting(self, silence: int) -> "Engine":
        """An engine without the sources that have been silent so long and await nothing."""
        status = self._state.sources[: len(self.sources)]
        silence = max(silence, self.rulebook.model.window + self.rulebook.grace)
        silent = (status["clock"] == NEVER) | (status["reckoned"] - status["clock"] >= silence)
        forgotten = silent & (status["pending"] == 0) & ~status["out_of_service"]
        return Engine(self.rulebook, self.snapshot().of_sources(~forgotten)) if forgotten.any() else self

    @property
    def pending(self) -> int:
        return int(self._state.sources["pending"].sum())

    def snapshot(self) -> Snapshot:
        return Snapshot.take(self._state, self.rulebook, self.sources.names, self.alarms.names, self._areas.members)

    def _known_sources(self) -> Array:
        return np.flatnonzero(self._state.sources["reckoned"] != NEVER)

    def _close(self, sources: Array, times: Array) -> Outputs:
        """Misses come in order of time and name: the numbering of sources depends on the batches."""
        outputs = self._run(
            Events(
                times,
                sources.astype(np.int32),
                np.full(len(sources), QUIET, np.int32),
                np.zeros(len(sources), np.uint8),
            )
        )
        records = outputs.records
        names = np.array([self.sources.names[source] for source in records["source"].tolist()], object)
        records[:] = records[np.lexsort([np.unique(names, return_inverse=True)[1], records["issued"]])]
        return outputs

    def _number(self, batch: AlarmBatch) -> tuple[Array, Array]:
        """The engine's numbers for a batch's names. Slices of one log share their names, and so this work."""
        known = self._numbered
        if not known or known[0] is not batch.source_names or known[1] is not batch.alarm_names:
            sources = self.sources.intern(batch.source_names)
            alarms = self.alarms.look_up(batch.alarm_names, UNMENTIONED)
            for position, name in enumerate(batch.alarm_names):
                if is_signal(name) and name not in self.rulebook.model.symptoms:
                    alarms[position] = SIGNALS.get(name, IGNORED)
            known = self._numbered = batch.source_names, batch.alarm_names, sources, alarms
            self._state = self._state.with_sources(len(self.sources), self.rulebook)
        return known[2:]

    def _run(self, events: Events) -> Outputs:
        rules, parts, position = self.rulebook.compiled, [], 0
        while position < len(events.time):
            self._state = self._state.with_spare(2 * len(rules.forecasts))
            room = len(events.time) + 2 * len(rules.forecasts) + self._state.sources["pending"][events.source[position]]
            sheet = Sheet(np.empty(room, OUTPUT), np.zeros(1, np.int64))
            position = process(events, position, self._state, rules, self._scratch, sheet)
            parts.append(sheet.outputs[: sheet.written[0]])
        records = parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, OUTPUT), *parts], dtype=OUTPUT)
        fate = events.fate[events.fate != RELAYED] if self._areas.members else events.fate
        late, passed_over = np.flatnonzero(fate == LATE), int(np.count_nonzero(fate == PASSED_OVER))
        return Outputs(records, late, passed_over, self.sources, self.alarms, self.rulebook)

    def _restore(self, snapshot: Snapshot) -> State:
        if snapshot.window != self.rulebook.model.window:
            windows = format_duration(self.rulebook.model.window), format_duration(snapshot.window)
            raise InputError(
                "A model with windows of {} cannot take over from one with windows of {}.".format(*windows)
            )
        if any(name not in self.alarms.numbers for name in snapshot.awaited()):
            self.alarms = Vocabulary([*self.alarms.names, *snapshot.awaited()])
        return snapshot.restore(self.rulebook, self.alarms)
