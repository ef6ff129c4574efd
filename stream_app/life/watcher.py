"""Health messages: one whenever a unit's estimate has moved enough to matter, and one at each alert."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np

from stream_app.compiled import Array, kernel, subkernel
from stream_app.life.explaining import driving_sensors, notes, rounded
from stream_app.life.model import LifeModel
from stream_app.life.settings import HealthSettings
from stream_app.life.tracker import Estimates, LifeTracker
from stream_app.life.units import StoredUnits, Units
from stream_app.records.health import Health
from stream_app.records.packing import pack, unpack
from stream_app.records.readings import ReadingBatch
from stream_app.records.times import to_datetime

_FORMAT_VERSION = 1

LIFE_MOVE, CAP_MOVE, INDEX_MOVE = 0.1, 0.02, 0.05  # of the life last told, of the cap, and of the index
PAUSE = 0.004  # typical lives between messages that raise or end no alert
RECOVERY = 0.15  # of the cap: how far over the threshold life must rise to end an alert

_LIFE, _INDEX, _AGE, _CASE = range(4)  # as last told
_LOW, _MESSAGES = range(2)
_NOTHING_TOLD = np.array([np.nan, np.nan, -np.inf, -1.0])


class _Limits(NamedTuple):
    threshold: float
    cap: float
    pause: float


class _Decisions(NamedTuple):
    number: Array  # among the source's messages, from 1; 0 where there is none
    low: Array
    alert: Array


class _Stored(msgspec.Struct):
    model: str
    tracker: bytes
    units: StoredUnits


class HealthWatcher:
    """Messages depend on neither the cuts between batches, nor restores, nor the other sources."""

    def __init__(self, model: LifeModel, settings: HealthSettings, stored: bytes | None = None) -> None:
        """Under another model than the stored one, units keep their ages and alerts, and their features start again."""
        self.model = model
        self.threshold = float(settings.threshold_for(model.cap))
        self._units = Units({"told": _NOTHING_TOLD, "standing": np.zeros(2)})
        state = None if stored is None else unpack("health", _FORMAT_VERSION, stored, _Stored)
        self._tracker = LifeTracker(model, state.tracker if state else None)
        if state:
            self._units.restore(state.units, ["told", "standing"] if state.model == model.id else ["standing"])

    def process(self, batch: ReadingBatch) -> tuple[list[Health], Array, Array]:
        """The messages, the row of each, and for every row whether it is of a unit whose life is low."""
        estimates = self._tracker.process(batch)
        watched = np.flatnonzero(estimates.watched)
        if len(watched) < len(batch):
            estimates = estimates.take(watched)
        slots = self._units.slots(batch.source_names, batch.source[watched])
        decisions = _Decisions(np.zeros(len(slots), np.int64), np.empty(len(slots), bool), np.empty(len(slots), bool))
        limits = _Limits(self.threshold, self.model.cap, PAUSE * self.model.gauge.typical_life)
        _decide(limits, estimates, slots, self._units.parts["told"], self._units.parts["standing"], decisions)
        told, low = np.flatnonzero(decisions.number), np.zeros(len(batch), bool)
        low[watched] = decisions.low
        chosen = _Decisions(*(column[told] for column in decisions))
        return self._messages(batch, watched[told], estimates.take(told), chosen), watched[told], low

    def reset(self, source_name: str) -> None:
        """The unit was replaced."""
        self._tracker.reset(source_name)
        slot = self._units.slot(source_name)
        self._units.parts["told"][slot] = _NOTHING_TOLD
        self._units.parts["standing"][slot, _LOW] = 0

    def forget(self, names: Iterable[str]) -> None:
        names = list(names)
        self._tracker.forget(names)
        self._units.forget(names)

    def to_bytes(self) -> bytes:
        return pack("health", _FORMAT_VERSION, _Stored(self.model.id, self._tracker.to_bytes(), self._units.stored()))

    def _messages(self, batch: ReadingBatch, rows: Array, estimates: Estimates, decisions: _Decisions) -> list[Health]:
        if not len(rows):
            return []
        sources, times = [batch.source_names[code] for code in batch.source[rows].tolist()], batch.time[rows].tolist()
        columns = (
            map(_message_id, sources, times, decisions.number.tolist()),
            sources,
            map(to_datetime, times),
            np.nan_to_num(estimates.cycle).round(6).tolist(),
            rounded(estimates.index, 3),
            *(rounded(column, self.model.digits) for column in (estimates.life, estimates.low, estimates.high)),
            [self.model.unit] * len(rows),
            *(column.tolist() for column in (estimates.at_least, decisions.low, decisions.alert)),
            driving_sensors(self.model, estimates),
            notes(self.model, estimates),
        )
        return list(map(Health, *columns))


def _message_id(source: str, time: int, number: int) -> str:
    return hashlib.blake2b(f"health {time} {number} {source}".encode(), digest_size=16).hexdigest()


@kernel
def _decide(
    limits: _Limits, estimates: Estimates, slots: Array, all_told: Array, all_standing: Array, decisions: _Decisions
) -> None:
    for row in range(len(slots)):
        told, standing, life = all_told[slots[row]], all_standing[slots[row]], estimates.life[row]
        if estimates.starts[row]:
            told[_AGE], told[_CASE], standing[_LOW] = -np.inf, -1.0, 0.0
        was_low = standing[_LOW] > 0
        low = _is_low(limits, life, was_low)
        case = 10 * estimates.refusal[row] if estimates.refusal[row] else estimates.grade[row]
        rested = not estimates.age[row] - told[_AGE] < limits.pause
        if low != was_low or (rested and (case != told[_CASE] or _has_moved(limits, told, life, estimates.index[row]))):
            told[_LIFE], told[_INDEX], told[_AGE], told[_CASE] = life, estimates.index[row], estimates.age[row], case
            standing[_LOW] = low
            standing[_MESSAGES] += 1
            decisions.number[row] = standing[_MESSAGES]
        decisions.low[row], decisions.alert[row] = low, low and not was_low


@subkernel
def _is_low(limits: _Limits, life: float, was_low: bool) -> bool:
    """Without an estimate, an alert stands. "At least the cap" is never low."""
    if np.isnan(life):
        return was_low
    return life < min(limits.threshold + was_low * RECOVERY * limits.cap, limits.cap)


@subkernel
def _has_moved(limits: _Limits, told: Array, life: float, index: float) -> bool:
    enough = max(LIFE_MOVE * told[_LIFE], CAP_MOVE * limits.cap)
    return bool(abs(life - told[_LIFE]) >= enough or abs(index - told[_INDEX]) >= INDEX_MOVE)
