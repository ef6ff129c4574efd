"""One journal partition's state. It is a pure function of the entries applied, so recovery is a re-read."""

from dataclasses import dataclass, field

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.engine.engine import Engine
from stream_app.engine.model import Model
from stream_app.engine.outputs import Outputs
from stream_app.engine.rulebook import Rulebook
from stream_app.engine.settings import EngineSettings
from stream_app.engine.snapshot import Snapshot
from stream_app.kafka.journal import Entry
from stream_app.kafka.merge import Merge, Run
from stream_app.kafka.registry import Registry
from stream_app.records.batch import Signal
from stream_app.records.durations import MINUTE, SECOND, format_duration, parse_duration
from stream_app.records.messages import StatusEvent
from stream_app.records.packing import pack, unpack

FORMAT_VERSION = 1
_SWEEPS_TO_FORGET = 30


class Memory(msgspec.Struct):
    """All of a shard but its engines."""

    activation: int = -1
    merge: Merge = msgspec.field(default_factory=Merge)
    unticked: int = 0
    unswept: int = 0
    silence: int | None = None  # of the whole feed; None until its first message
    feed_is_dead: bool = False


class _Stored(msgspec.Struct):
    memory: Memory
    engines: list[bytes]


@dataclass
class Effects:
    outputs: list[Outputs] = field(default_factory=list)
    refused: list[tuple[Run, str, str]] = field(default_factory=list)  # with a reason and a detail
    news: list[tuple[StatusEvent, str]] = field(default_factory=list)  # each with a detail
    without_model: int = 0


class Shard:
    def __init__(self, registry: Registry, stored: bytes | None = None) -> None:
        self._registry = registry
        self.memory = Memory()
        self.engine: Engine | None = None
        self._retiring: list[Engine] = []  # of earlier models with other windows, until their last outcomes
        if stored:
            content = unpack("shard", FORMAT_VERSION, stored, _Stored)
            self.memory = content.memory
            self._activate([Snapshot.from_bytes(engine) for engine in content.engines])

    def to_bytes(self) -> bytes:
        return pack(
            "shard", FORMAT_VERSION, _Stored(self.memory, [engine.snapshot().to_bytes() for engine in self._engines])
        )

    def apply(self, entry: Entry, now: int) -> Effects:
        """`now` is when the broker appended the entry."""
        effects, memory = Effects(), self.memory
        if entry.activation > memory.activation:
            memory.activation = entry.activation
            self._activate([engine.snapshot() for engine in self._engines])
            activation = self._registry.activation(entry.activation)
            effects.news.append(
                ("activation", f"{activation.reason}; the model is {activation.model or 'yet to be trained'}")
            )
        released, elapsed = memory.merge.add(entry, now)
        if len(released.turn):
            self._process(released, effects)
        self._watch_feed(any(report.heard for report in entry.reports), elapsed, effects)
        memory.unticked += elapsed
        if memory.unticked >= SECOND:
            self._tick(effects)
        return effects

    @property
    def _engines(self) -> list[Engine]:
        return [*self._retiring, *filter(None, [self.engine])]

    def _activate(self, snapshots: list[Snapshot]) -> None:
        self._settings = self._registry.activation(self.memory.activation).settings.inputs
        if not (rulebook := self._registry.rulebook(self.memory.activation)):
            return
        by_window = {snapshot.window: snapshot for snapshot in snapshots}
        inherited = by_window.pop(rulebook.model.window, None) or (
            snapshots[-1].in_windows_of(rulebook.model.window) if snapshots else None
        )
        self.engine = Engine(rulebook, inherited)
        self._retiring = [
            Engine(Rulebook(Model.without_rules(window), EngineSettings()), snapshot)
            for window, snapshot in by_window.items()
        ]

    def _process(self, run: Run, effects: Effects) -> None:
        if not self.engine:
            effects.without_model = int(np.count_nonzero(~run.batch.rows_of(*Signal)))
            return
        run.batch = run.batch.compact()
        if len(self.engine.sources) + len(run.batch.source_names) > self._settings.max_sources:
            surplus = self._surplus_rows(run, self.engine)
            detail = f"its journal partition already has {self._settings.max_sources:,} sources"
            effects.refused.append((run.take(surplus & ~run.batch.rows_of(*Signal)), "too many sources", detail))
            run = run.take(~surplus)
            run.batch = run.batch.compact()
        effects.outputs += [engine.process(run.batch) for engine in self._engines]
        if len(late := effects.outputs[-1].late):
            effects.refused.append((run.take(late), "late", "its window had closed; it still counts in retraining"))

    def _surplus_rows(self, run: Run, engine: Engine) -> Array:
        """New sources are admitted in order of arrival while there is room."""
        first_rows = np.sort(np.unique(run.batch.source, return_index=True)[1])
        in_order = run.batch.source[first_rows]
        new = in_order[engine.sources.look_up(run.batch.source_names, -1)[in_order] < 0]
        return np.isin(run.batch.source, new[max(0, self._settings.max_sources - len(engine.sources)) :])

    def _watch_feed(self, heard: bool, elapsed: int, effects: Effects) -> None:
        memory = self.memory
        if heard:
            if memory.feed_is_dead:
                effects.news.append(("feed resumed", f"after {(memory.silence or 0) // SECOND:,} s without an alarm"))
            memory.silence, memory.feed_is_dead = 0, False
        elif memory.silence is not None and elapsed:
            memory.silence += elapsed
            timeout = self._feed_timeout()
            if not memory.feed_is_dead and timeout is not None and memory.silence >= timeout:
                memory.feed_is_dead = True
                effects.news.append(("feed silent", f"no alarm for {format_duration(timeout)}"))
                for engine in self._engines:
                    engine.lose_feed()

    def _feed_timeout(self) -> int | None:
        if self._settings.feed_timeout == "auto" and self.engine:
            return (4 * self.engine.rulebook.model.training.long_silence // MINUTE + 1) * MINUTE
        return None if self._settings.feed_timeout in ("auto", "off") else parse_duration(self._settings.feed_timeout)

    def _tick(self, effects: Effects) -> None:
        memory = self.memory
        effects.outputs += [engine.tick(memory.unticked) for engine in self._engines]
        self._retiring = [engine for engine in self._retiring if engine.pending]
        memory.unswept, memory.unticked = memory.unswept + memory.unticked, 0
        forget_after = parse_duration(self._settings.forget_after)
        if self.engine and memory.unswept >= forget_after / _SWEEPS_TO_FORGET:
            self.engine, memory.unswept = self.engine.forgetting(forget_after), 0
