"""One journal partition's state. It is a pure function of the entries applied, so recovery is a re-read."""

from dataclasses import dataclass, field

import msgspec
import numpy as np

from stream_app.anomaly.channels import MAX_ALL_CHANNELS, MAX_CHANNELS
from stream_app.compiled import Array
from stream_app.engine.engine import Engine
from stream_app.engine.plant import Plant
from stream_app.engine.results import Results
from stream_app.engine.settings import SensorSettings
from stream_app.kafka.journal import Entry
from stream_app.kafka.merge import Merge, Run
from stream_app.kafka.registry import Registry
from stream_app.records.batch import Signal
from stream_app.records.durations import MINUTE, SECOND, format_duration, parse_duration
from stream_app.records.maintenance import ACTION_OF
from stream_app.records.messages import StatusEvent
from stream_app.records.packing import pack, unpack

FORMAT_VERSION = 1
_SWEEPS_TO_FORGET = 30


class Memory(msgspec.Struct):
    """All of a shard but its plant."""

    activation: int = -1
    merge: Merge = msgspec.field(default_factory=Merge)
    unticked: int = 0
    unswept: int = 0
    silence: int | None = None  # of the whole feed; None until its first message
    feed_is_dead: bool = False


class _Stored(msgspec.Struct):
    memory: Memory
    plant: bytes


@dataclass
class Effects:
    results: list[Results] = field(default_factory=list)
    refused: list[tuple[Run, str, str]] = field(default_factory=list)  # with a reason and a detail
    news: list[tuple[StatusEvent, str]] = field(default_factory=list)  # each with a detail


class Shard:
    def __init__(self, registry: Registry, stored: bytes | None = None) -> None:
        self._registry = registry
        content = unpack("shard", FORMAT_VERSION, stored, _Stored) if stored else None
        self.memory = content.memory if content else Memory()
        self.plant = Plant(None, SensorSettings())
        if content:
            self._activate(content.plant)

    def to_bytes(self) -> bytes:
        return pack("shard", FORMAT_VERSION, _Stored(self.memory, self.plant.to_bytes()))

    def apply(self, entry: Entry, now: int) -> Effects:
        """`now` is when the broker appended the entry."""
        effects, memory = Effects(), self.memory
        if entry.activation > memory.activation:
            memory.activation = entry.activation
            self._activate(self.plant.to_bytes())
            activation = self._registry.activation(entry.activation)
            effects.news.append(
                ("activation", f"{activation.reason}; the model is {activation.model or 'yet to be trained'}")
            )
        released, elapsed = memory.merge.add(entry, now, self._patience)
        if len(released.turn):
            self._process(released, effects)
        self._watch_feed(any(report.heard for report in entry.reports), elapsed, effects)
        memory.unticked += elapsed
        if memory.unticked >= SECOND:
            self._tick(effects)
        return effects

    def _activate(self, stored: bytes) -> None:
        settings = self._registry.activation(self.memory.activation).settings
        self.plant = Plant(self._registry.rulebook(self.memory.activation), settings.sensors, stored)
        self._settings, model = settings.inputs, self.plant.model
        self._patience = parse_duration(settings.inputs.topic_lag) if model.symptoms or model.life else 0

    def _process(self, run: Run, effects: Effects) -> None:
        run.batch, engine = run.batch.compact(), self.plant.engine
        if len(engine.sources) + len(run.batch.source_names) > self._settings.max_sources:
            surplus = self._surplus_rows(run, engine)
            detail = f"its journal partition already has {self._settings.max_sources:,} sources"
            effects.refused.append(
                (run.take(surplus & ~run.batch.rows_of(Signal.QUIET, *ACTION_OF)), "too many sources", detail)
            )
            run = run.take(~surplus)
            run.batch = run.batch.compact()
        results = self.plant.process(run.batch)
        effects.results.append(results)
        if len(results.late):
            detail = "its window had closed; it still counts in retraining"
            effects.refused.append((run.take(results.late), "late", detail))
        if len(results.surplus):
            detail = f"a source may have {MAX_CHANNELS}, a journal partition {MAX_ALL_CHANNELS:,}; its others were used"
            effects.refused.append((run.take(results.surplus), "too many channels", detail))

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
                self.plant.lose_feed()

    def _feed_timeout(self) -> int | None:
        if self._settings.feed_timeout == "auto" and self.plant.model.training.alarms:
            return (4 * self.plant.model.training.long_silence // MINUTE + 1) * MINUTE
        return None if self._settings.feed_timeout in ("auto", "off") else parse_duration(self._settings.feed_timeout)

    def _tick(self, effects: Effects) -> None:
        memory = self.memory
        effects.results.append(self.plant.tick(memory.unticked))
        memory.unswept, memory.unticked = memory.unswept + memory.unticked, 0
        forget_after = parse_duration(self._settings.forget_after)
        if memory.unswept >= forget_after / _SWEEPS_TO_FORGET:
            effects.results.append(self.plant.forget(memory.unswept, forget_after))
            memory.unswept = 0
