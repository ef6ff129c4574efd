"""Noticing that predictions have stopped coming true."""

from collections.abc import Iterable

from river.drift import ADWIN

MIN_SPACING = 24
"""Drift brings retraining forward to no sooner than this fraction (1/n) of the interval after the last."""


class DriftWatch:
    """ADWIN over one model's hits and misses. A rise in the hit rate is no reason to retrain."""

    def __init__(self) -> None:
        self._detector = ADWIN()
        self.has_fallen = False

    def add(self, hits: Iterable[bool]) -> None:
        for hit in hits:
            before = self._detector.estimation
            self._detector.update(hit)
            self.has_fallen |= self._detector.drift_detected and self._detector.estimation < before

    def trigger(self, since_last: int, interval: int) -> str | None:
        """Why retraining is due, if it is."""
        if self.has_fallen and since_last >= interval / MIN_SPACING:
            return "drift"
        return "schedule" if since_last >= interval else None
