"""Where things go on a timeline, and which points of a long series are worth drawing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from stream_app.compiled import Array
from stream_app.records.messages import Prediction

_DAY = 86_400
_STEPS = (1, 5, 10, 30, 60, 300, 600, 1800, 3600, 7200, 21_600, 43_200, *(n * _DAY for n in (1, 2, 7, 14, 28, 91, 364)))
_MOST_MARKS = 7


@dataclass(frozen=True)
class Axis:
    """Places are percentages of its length."""

    start: datetime
    end: datetime

    @classmethod
    def ahead(cls, now: datetime, predictions: Sequence[Prediction]) -> "Axis":
        """To a round length that holds all their windows, so that it seldom changes."""
        reach = max([10, *((p.window_end - min(now, p.window_start)).total_seconds() for p in predictions)])
        length = timedelta(seconds=next((n * step for step in _STEPS for n in (2, 3) if n * step >= reach), reach))
        return cls(now - length / 3, now + length)

    @classmethod
    def around(cls, start: datetime, now: datetime, predictions: Iterable[Prediction]) -> "Axis":
        past = now - start
        return cls(start, min(now + past, max([now, *(p.window_end for p in predictions)])) + past / 25)

    def at(self, moment: datetime) -> float:
        return round(min(max((moment - self.start) / ((self.end - self.start) or timedelta(1)), 0), 1) * 100, 2)

    def length(self, start: datetime, end: datetime) -> float:
        return round(self.at(end) - self.at(start), 2)

    def marks(self, zone: ZoneInfo) -> list[tuple[float, str]]:
        """Round local times, with their labels."""
        first, last = self.start.timestamp(), self.end.timestamp()
        step = next((step for step in _STEPS if (last - first) / step <= _MOST_MARKS), 3 * _STEPS[-1])
        shift = (self.end.astimezone(zone).utcoffset() or timedelta()).total_seconds()
        moments = (
            datetime.fromtimestamp(n * step - shift, zone)
            for n in range(int((first + shift) // step) + 1, int((last + shift) // step) + 1)
        )
        spelling = "%H:%M:%S" if step < 60 else "%H:%M" if step < _DAY else "%d %b" if step < 91 * _DAY else "%b %Y"
        return [(place, f"{moment:{spelling}}") for moment in moments if 3 < (place := self.at(moment)) < 97]

    def line(self, times: Sequence[float], values: Sequence[float]) -> str:
        """The points of a polyline in a box of 100 by 100, from epoch seconds."""
        x = (np.array(times) - self.start.timestamp()) / (self.end - self.start).total_seconds() * 100
        heights = np.array(values) / 2 - min(values) / 2  # halved, or the range might overflow
        y = 90 - 80 * (heights / heights.max()) if heights.max() else np.full(len(x), 50)
        points = [f"{across:.2f},{down:.1f}" for across, down in zip(x.tolist(), y.tolist(), strict=True)]
        return " ".join(points * 2 if len(points) == 1 else points)


def extremes(values: Array, most: int) -> Array:
    """The places of the ends, and of the lowest and highest of each stretch, so that thinning hides no spike."""
    if len(values) <= most:
        return np.arange(len(values))
    length = -(-len(values) // (most // 2 - 1))
    stretches = np.pad(values, (0, -len(values) % length), mode="edge").reshape(-1, length)
    starts = np.arange(len(stretches)) * length
    return np.unique([0, len(values) - 1, *(starts + stretches.argmin(axis=1)), *(starts + stretches.argmax(axis=1))])
