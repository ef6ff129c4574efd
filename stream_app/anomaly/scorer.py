"""The online scorer: each source's own micro-clusters over its sliding subsequences."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from stream_app.anomaly.calibration import MAX_RING, calibrate
from stream_app.anomaly.channels import MAX_CHANNELS, Channels
from stream_app.anomaly.dbstream import Scratch
from stream_app.anomaly.episodes import OPENED, PEAK, Events
from stream_app.anomaly.normal import Work
from stream_app.anomaly.settings import AnomalySettings
from stream_app.anomaly.state import MAX_CLUSTERS, State
from stream_app.anomaly.stored import restore, store
from stream_app.anomaly.stream import Limits, Results, Rows, interrupt, process, settle_levels
from stream_app.anomaly.summaries import FEATURES
from stream_app.compiled import Array
from stream_app.records.envelope import checksum
from stream_app.records.messages import Anomaly, Contribution
from stream_app.records.readings import ReadingBatch
from stream_app.records.times import to_datetime

_ENDINGS = (None, None, "recovered", "accepted", "interrupted")
_LEAST_SHARE = 0.05


class Scored(NamedTuple):
    results: Results
    messages: list[Anomaly]
    rows: Array  # of the messages
    surplus: Array  # the rows with a channel beyond the limits


class Scorer:
    """Gives the same results for the same readings, however they are batched and wherever it is restored."""

    def __init__(self, settings: AnomalySettings, stored: bytes | None = None) -> None:
        self.limits = Limits(settings.warmup, settings.acceptance, settings.budget)
        self.channels = restore(stored) if stored else Channels(State.empty(0, 0, 0))
        if not self.channels.sources:
            self.channels = Channels(State.empty(0, 0, min(settings.warmup, MAX_RING)))
        self.work = Work(Scratch.of(MAX_CLUSTERS), np.empty(MAX_CHANNELS * FEATURES))

    def process(self, batch: ReadingBatch) -> Scored:
        source, position = self.channels.place(batch.source_names, batch.source, batch.values)
        time, value = (np.require(column, None, ["C", "W"]) for column in (batch.time, batch.values.value))
        rows, results = Rows(time, source, batch.values.starts, position, value), Results.of(len(batch))
        events, row = Events.of(len(batch)), -1
        while (row := process(rows, row + 1, self.channels.state, self.limits, self.work, results, events)) < len(
            batch
        ):
            self.calibrate(int(source[row]))
        surplus = np.unique(np.searchsorted(batch.values.starts, np.flatnonzero(position < 0), side="right") - 1)
        return Scored(results, self._messages(events), events.written()["row"], surplus)

    def calibrate(self, source: int) -> None:
        state = self.channels.state
        calibrate(state, source, min(self.limits.warmup, state.rings.shape[1]), self.work.clusters)
        settle_levels(state, source, self.limits)

    def interrupt(self, source: str, restart: bool = False) -> list[Anomaly]:
        """Close a source's open episode. With `restart` it also warms up anew."""
        events, number = Events.of(1), self.channels.sources.get(source)
        if number is not None:
            interrupt(self.channels.state, number, events)
            if restart:
                self.channels.state.restart(number)
        return self._messages(events)

    def forget(self, sources: Collection[str]) -> list[Anomaly]:
        messages = [message for source in sorted(sources) for message in self.interrupt(source)]
        kept = [number for name, number in self.channels.sources.items() if name not in sources]
        if len(kept) < len(self.channels.sources):
            self.channels = self.channels.of_sources(np.array(kept, np.int64))
        return messages

    def cluster_counts(self) -> Array:
        """By source."""
        state, count = self.channels.state, len(self.channels.sources)
        in_use = np.arange(MAX_CLUSTERS) < state.clocks["used"][:count, None]
        return np.asarray(((state.weights[:count] > 0) & in_use).sum(axis=1))

    def to_bytes(self) -> bytes:
        return store(self.channels)

    def _messages(self, events: Events) -> list[Anomaly]:
        return [self._message(event) for event in events.written()]

    def _message(self, event: Array) -> Anomaly:
        source, kind = self.channels.source_names[event["source"]], int(event["kind"])
        return Anomaly(
            id=checksum(f"anomaly {source} {event['started']} {event['serial']}".encode())[:32],
            revision=int(event["revision"]),
            source=source,
            event="opened" if kind == OPENED else "peak" if kind == PEAK else "closed",
            time=to_datetime(int(event["time"])),
            started_at=to_datetime(int(event["started"])),
            peak_at=to_datetime(int(event["peak_time"])),
            score=round(float(event["peak"]), 3),
            threshold=round(float(event["threshold"]), 3),
            sensors=[
                Contribution(self.channels.names[name], round(share, 3))
                for name, share in zip(event["channels"].tolist(), event["shares"].tolist(), strict=True)
                if share >= _LEAST_SHARE * event["shares"][0] and name >= 0
            ],
            ending=_ENDINGS[kind],  # type: ignore[arg-type]
        )
