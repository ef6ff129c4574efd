"""One reading of the output topics and the history, from a little before their ends onwards."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from datetime import datetime

import msgspec
from confluent_kafka import Message

from stream_app.console.board import Board, abridged
from stream_app.errors import InputError
from stream_app.kafka import history
from stream_app.kafka.clients import Clients, Unavailable
from stream_app.kafka.following import Follower, Tail
from stream_app.kafka.topics import OUTPUTS, partition_counts
from stream_app.records.batch import AlarmBatch, Signal
from stream_app.records.durations import MINUTE
from stream_app.records.health import Health
from stream_app.records.messages import Anomaly, Output, Prediction, Reject
from stream_app.records.times import from_datetime, to_datetime

LOOK_BACK = {"predictions": 200_000, "outcomes": 200_000, "health": 100_000, "anomalies": 40_000}
"""In offsets. Of any other output topic, `_FEW`."""

_FEW = 2000
_CHUNK = 2000
_MOST_ALARMS, _MOST_BATCHES = 1_000_000, 50
_DECODER = msgspec.json.Decoder(Output)


class PlantClock:
    """The wall clock, unless the plant's events keep another time, as when an old log is published."""

    _TOLERANCE = 5 * MINUTE

    def __init__(self) -> None:
        self._greatest_lead: int | None = None
        self._leads: deque[int] = deque(maxlen=20)

    def note(self, happened: int, written: int) -> None:
        lead = happened - written
        self._leads.append(lead)
        self._greatest_lead = lead if self._greatest_lead is None else max(self._greatest_lead, lead)

    def at(self, wall: int) -> int:
        """A backlog does not set it back, and one source's fast clock does not set it forward."""
        lead = self._greatest_lead or 0
        if lead > 0:
            lead = max(0, min(self._leads))
        return wall + lead * (abs(lead) > self._TOLERANCE)

    def now(self) -> datetime:
        return to_datetime(self.at(time.time_ns() // 1000))


class Feed:
    """Only `board` needs a lock to be read from another thread."""

    def __init__(self, clients: Clients, closers: ExitStack) -> None:
        name = clients.connection.name
        if missing := set(map(name, (*OUTPUTS, "history"))) - partition_counts(clients).keys():
            raise Unavailable(f"there is no topic {min(missing)} yet")
        self.clients, self.board, self.clock = clients, Board(), PlantClock()
        self.alarms: list[AlarmBatch] = []
        self._history = closers.enter_context(closing(Tail(clients, [name("history")], 20_000, 16 << 20)))
        self._outputs = closers.enter_context(closing(Follower(clients, OUTPUTS)))
        # A prediction whose outcome went unread would stay open for ever.
        self.since = self._outputs.move_to_last(
            {role: LOOK_BACK.get(role, _FEW) for role in OUTPUTS}, together=("predictions", "outcomes")
        )

    def past_outputs(self) -> Iterator[list[Output]]:
        """In chunks, up to what had been written at the first."""
        ends = self._outputs.ends()
        while self._outputs.left_before(ends):
            yield self.read_outputs(0.05)

    def behind(self) -> int:
        return self._outputs.left_before(self._outputs.ends())

    def read_outputs(self, seconds: float) -> list[Output]:
        outputs, dated = [], None
        for message in self._outputs.messages(_CHUNK, seconds):
            try:
                output = _DECODER.decode(message.value() or b"")
            except (msgspec.DecodeError, UnicodeError):  # written by something else
                continue
            outputs.append(abridged(output) if type(output) is Reject else output)
            if type(output) is Prediction:
                dated = output.issued_at, message
            elif type(output) is Anomaly or type(output) is Health:
                dated = output.time, message
        if dated:
            self._note(from_datetime(dated[0]), dated[1])
        return outputs

    def read_alarms(self) -> bool:
        """Whether there were any."""
        batches = []
        for message in self._history.read():
            with suppress(InputError):  # retraining reports a damaged history
                batches.append(history.history_batch(message.value() or b""))
                if len(times := batches[-1].time[~batches[-1].rows_of(Signal.QUIET)]):
                    self._note(int(times.max()), message)
        if batches:
            alarms = [*self.alarms, AlarmBatch.join(batches)]
            if len(alarms) > _MOST_BATCHES or sum(map(len, alarms)) > 2 * _MOST_ALARMS:
                alarms = [AlarmBatch.join(alarms).take(slice(-_MOST_ALARMS, None)).compact()]
            self.alarms = alarms
        return bool(batches)

    def _note(self, happened: int, message: Message) -> None:
        self.clock.note(happened, message.timestamp()[1] * 1000)
