"""Symptoms: what a source's sensors show in a window, as events that rules can ask for."""

from collections.abc import Collection, Iterator, Sequence

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.records.batch import SYMPTOM, AlarmBatch
from stream_app.records.names import encode
from stream_app.records.readings import ReadingBatch

LOW_HEALTH = f"{SYMPTOM}health low"
_ANOMALOUS = " anomalous"


class Level(msgspec.Struct, frozen=True):
    sensor: str
    limit: float
    above: bool

    @property
    def symptom(self) -> str:
        return f"{SYMPTOM}{self.sensor} {'above' if self.above else 'below'} {self.limit:.15g}"


def sensors_in(symptoms: Sequence[str]) -> list[str]:
    """Those that are said to be anomalous."""
    return [name.removeprefix(SYMPTOM).removesuffix(_ANOMALOUS) for name in symptoms if name.endswith(_ANOMALOUS)]


def anomalous(culprits: Array, channel_names: list[str]) -> Iterator[tuple[str, Array]]:
    """Each symptom, with the rows that show it."""
    rows = np.flatnonzero(culprits >= 0)
    for channel in np.unique(culprits[rows]).tolist():
        yield f"{SYMPTOM}{channel_names[channel]}{_ANOMALOUS}", rows[culprits[rows] == channel]


def beyond(levels: Sequence[Level], readings: ReadingBatch) -> Iterator[tuple[str, Array]]:
    sensors = list(dict.fromkeys(level.sensor for level in levels))
    columns = dict(zip(sensors, readings.values.to_table(sensors).T, strict=True)) if levels else {}
    for level in levels:
        values = columns[level.sensor]
        yield level.symptom, np.flatnonzero(values > level.limit if level.above else values < level.limit)


class Shown(msgspec.Struct):
    """A symptom is an event once in a window: at the first reading that shows it."""

    window: int
    latest: dict[str, dict[str, int]] = {}  # by source and symptom, the window

    def firsts(self, readings: ReadingBatch, sightings: list[tuple[str, Array]]) -> list[tuple[int, str]]:
        """Rows and symptoms, in that order."""
        found = []
        for symptom, rows in sightings:
            rows = rows[np.argsort(readings.source[rows], kind="stable")]
            source, window = readings.source[rows], readings.time[rows] // self.window
            changes = (np.diff(source, prepend=-1) != 0) | (np.diff(window, prepend=window[:1]) != 0)
            for row, owner, number in zip(*(part[changes].tolist() for part in (rows, source, window)), strict=True):
                latest = self.latest.setdefault(readings.source_names[owner], {})
                if symptom not in latest or latest[symptom] < number:
                    latest[symptom] = number
                    found.append((row, symptom))
        return sorted(found)

    def forget(self, sources: Collection[str]) -> None:
        self.latest = {source: latest for source, latest in self.latest.items() if source not in sources}


def with_symptoms(batch: AlarmBatch, symptoms: list[tuple[int, str]]) -> tuple[AlarmBatch, Array]:
    """The batch without its values, each reading followed by its symptoms; and the row that each event comes from."""
    if not symptoms:
        return batch.without_values(), np.arange(len(batch))
    rows = np.array([row for row, _ in symptoms])
    codes, names = encode([name for _, name in symptoms])
    origins = np.insert(np.arange(len(batch)), rows + 1, rows)
    alarm = np.insert(batch.alarm, rows + 1, len(batch.alarm_names) + codes)
    events = batch.without_values().take(origins)
    return msgspec.structs.replace(events, alarm=alarm, alarm_names=[*batch.alarm_names, *names]), origins
