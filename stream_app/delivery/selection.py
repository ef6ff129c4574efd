"""Which messages of one partition a receiver is told of."""

import hashlib
import re
from collections import OrderedDict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from fnmatch import translate
from typing import Literal, TypeAlias

import msgspec

from stream_app.delivery.endpoints import Receiver
from stream_app.records.floods import Flood
from stream_app.records.health import Health
from stream_app.records.messages import Anomaly, Prediction

Alert: TypeAlias = Prediction | Anomaly | Flood | Health
Phase: TypeAlias = Literal["begins", "continues", "ends"]

REACH = 500_000
"""The most offsets that a partition's memory spans, and so the most that a restart reads again."""

_SWEEP_SECONDS = 3600
_LOW_LIFE_LASTS = timedelta(days=1)
_LONG_AGO = datetime.min.replace(tzinfo=UTC)
_PHASES: dict[str, Phase] = {"opened": "begins", "start": "begins", "closed": "ends", "end": "ends"}


class Selection:
    """Remembers what has been announced and may still be revised.

    Shown the partition again from `oldest`, a new selection remembers at least as much. So nothing else is stored.
    """

    def __init__(self, receiver: Receiver) -> None:
        self._receiver = receiver
        self._wants_source, self._wants_alarm = _matcher(receiver.source), _matcher(receiver.alarm)
        self._announced: OrderedDict[str, tuple[int, datetime]] = OrderedDict()  # its offset and end, by offset
        self._clock = self._clock_at_sweep = _LONG_AGO
        self._swept_at = 0.0

    @property
    def oldest(self) -> int | None:
        return next(iter(self._announced.values()))[0] if self._announced else None

    def phase(self, message: Alert, offset: int, written_at: float) -> Phase | None:
        """What the message is to this receiver; None if it is not to be sent."""
        self._forget(offset, written_at)
        if not self._wants_source(message.source):
            return None
        if isinstance(message, Prediction):
            phase = self._of_prediction(message, offset)
        elif isinstance(message, Health):
            phase = self._of_health(message, offset)
        else:
            phase = _PHASES.get(message.event, "continues")
        return phase if phase == "begins" or self._receiver.follow else None

    def _of_prediction(self, prediction: Prediction, offset: int) -> Phase | None:
        self._clock = max(self._clock, prediction.issued_at)
        if prediction.id in self._announced:
            return "continues"
        if (
            prediction.probability < self._receiver.min_probability
            or self._receiver.repeat not in (None, prediction.repeat)
            or not self._wants_alarm(prediction.alarm)
        ):
            return None
        self._announced[prediction.id] = offset, prediction.window_end
        return "begins"

    def _of_health(self, health: Health, offset: int) -> Phase | None:
        self._clock = max(self._clock, health.time)
        was_low = self._announced.pop(health.source, None)
        if not health.low_life:
            return "ends" if was_low else None
        if self._receiver.follow:
            self._announced[health.source] = offset, health.time + _LOW_LIFE_LASTS
        return "begins" if health.alert else "continues"

    def _forget(self, offset: int, written_at: float) -> None:
        while (oldest := self.oldest) is not None and oldest < offset - REACH:
            self._announced.popitem(last=False)
        # Each source has its own clock, so those that lag get an hour to catch up with the foremost.
        if written_at >= self._swept_at + _SWEEP_SECONDS:
            passed = self._clock_at_sweep
            self._announced = OrderedDict(item for item in self._announced.items() if item[1][1] >= passed)
            self._clock_at_sweep, self._swept_at = self._clock, written_at


def fingerprint(receiver: Receiver) -> str:
    """Of the filters. Under others, reading again would not show what was announced."""
    filters = receiver.min_probability, receiver.repeat, sorted(receiver.source), sorted(receiver.alarm)
    return hashlib.sha256(msgspec.json.encode(filters)).hexdigest()[:16]


def _matcher(patterns: Sequence[str]) -> Callable[[str], object]:
    """Only * and ? are special: brackets are common in tags."""
    return re.compile("|".join(translate(pattern.replace("[", "[[]")) for pattern in patterns), re.IGNORECASE).match
