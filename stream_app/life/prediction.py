"""Each unit's outlook at its last reading."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from stream_app.errors import InputError
from stream_app.life.alike import Alike, most_alike
from stream_app.life.explaining import driving_sensors, notes, rounded, some_of
from stream_app.life.model import LifeModel
from stream_app.life.runs import Histories, rows_by_source
from stream_app.life.tracker import Estimates, LifeTracker

_REMOVED = "No estimate: the unit was replaced after its last reading."


@dataclass(frozen=True)
class Outlook:
    """A row a source, in order of name."""

    model: LifeModel
    sources: list[str]
    last: Estimates
    notes: list[str | None]
    courses: list[Estimates]  # along each source's latest life

    def columns(self) -> dict[str, list[Any]]:
        lives = {name: rounded(getattr(self.last, name), self.model.digits) for name in ("life", "low", "high")}
        cycles = [
            int(cycle) if cycle is not None and cycle.is_integer() else cycle for cycle in rounded(self.last.cycle, 3)
        ]
        return {"source": self.sources, "cycle": cycles, **lives}

    def details(self) -> dict[str, list[Any]]:
        return {
            "at_least": self.last.at_least.tolist(),
            "health": rounded(self.last.index, 3),
            "sensors": list(map(tuple, driving_sensors(self.model, self.last))),
            "alike": [tuple(other.name for other in self.alike(row)) for row in range(len(self.sources))],
            "note": self.notes,
        }

    def alike(self, row: int) -> list[Alike]:
        course = self.courses[row]
        if np.isnan(self.last.life[row]):
            return []
        return most_alike(self.model.past, course.age, course.index, bool(course.age_known[-1]))

    def whole_lives(self) -> list[int]:
        """As the PHM08 challenge takes them: a number for every unit."""
        if len(refused := np.flatnonzero(np.isnan(self.last.life))):
            raise InputError(
                f"A result file needs a life for every unit, and {some_of([self.sources[row] for row in refused])} "
                f"cannot have one. {self.notes[refused[0]]}"
            )
        return [round(life) for life in self.last.life.tolist()]


def track(model: LifeModel, histories: Histories) -> Estimates:
    """What the stream gives for these readings. Refuses those that the model can say nothing of."""
    channels = histories.readings.values.spelt_as(model.gauge.channels).channel_names
    if not set(channels) & set(model.gauge.sensors):
        raise InputError(
            f"The readings have none of the model's sensors ({some_of(model.gauge.sensors)}), but {some_of(channels)}. "
            "Name the columns as they were named in training."
        )
    if model.unit == "cycles" and not histories.in_cycles:
        raise InputError("The model counts life in cycles, and the readings have none. Name their column with --cycle.")
    return LifeTracker(model).process(histories.readings, histories.replaced)


def predict(model: LifeModel, histories: Histories) -> Outlook:
    estimates, sources = track(model, histories), rows_by_source(histories.readings)
    lives = []
    for rows in sources.values():
        starts = np.flatnonzero(estimates.starts[rows])
        lives.append(rows[starts[-1] :][np.isfinite(estimates.age[rows[starts[-1] :]])] if len(starts) else rows)
    last = estimates.take(np.array([rows[-1] for rows in lives]))
    removed = np.array([name in histories.removed for name in sources])
    said = [_REMOVED if gone else note for gone, note in zip(removed, notes(model, last), strict=True)]
    last.life[removed] = last.low[removed] = last.high[removed] = last.index[removed] = np.nan
    last.at_least[removed] = False
    return Outlook(model, list(sources), last, said, [estimates.take(rows) for rows in lives])
