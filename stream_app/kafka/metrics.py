"""What a worker tells Prometheus. Counters move only when a transaction is committed."""

from collections import Counter as Counts
from collections.abc import Mapping
from typing import TypeAlias

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

Increments: TypeAlias = Counts[tuple[str, str]]
"""By counter and label."""

_COUNTERS = {
    "inputs": ("fate", "Input messages: accepted, skipped or rejected by intake."),
    "skipped": ("reason", "Inputs passed over for a stated reason."),
    "rejects": ("reason", "Messages sent to the rejects topic."),
    "predictions": ("kind", "Predictions issued: first or revision."),
    "outcomes": ("result", "Outcomes of predictions."),
    "anomalies": ("event", "Messages about anomaly episodes: opened, peak or closed."),
    "floods": ("event", "Messages about floods: start, match or end."),
    "health": ("kind", "Health messages: estimate or alert."),
    "retrainings": ("result", "Retrainings: better, kept or failed."),
}


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._counters = {
            name: Counter(f"forewarn_{name}", meaning, [label], registry=registry)
            for name, (label, meaning) in _COUNTERS.items()
        }
        self.restarts = Counter(
            "forewarn_restarts", "Returns to the last commit after a fault.", ["stage"], registry=registry
        )
        self.lag = Gauge(
            "forewarn_lag", "Offsets not yet read in this worker's partitions.", ["stage"], registry=registry
        )
        self.latency = Histogram(
            "forewarn_latency_seconds",
            "From the first message of a batch being produced to its outputs being committed.",
            buckets=(0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600),
            registry=registry,
        )

        def gauge(name: str, meaning: str) -> Gauge:
            return Gauge(f"forewarn_{name}", meaning, registry=registry)

        self.precision = gauge(
            "live_precision", "The share of hits among this worker's latest thousand or so hits and misses."
        )
        self.precision.set(float("nan"))
        self.model_age = gauge("model_age_seconds", "Since the model in use entered the registry.")
        self.sources = gauge("sources", "Sources that this worker remembers.")
        self.pending = gauge("open_predictions", "Predictions that await an outcome.")
        self.held = gauge("held_events", "Events that wait for a lagging input partition.")
        self.feed_silent = gauge("feed_silent", "1 while the alarm feed counts as dead.")
        self._recent_hits = self._recent_outcomes = 0.0

    def count(self, increments: Mapping[tuple[str, str], int]) -> None:
        for (name, label), amount in increments.items():
            self._counters[name].labels(label).inc(amount)
        hits = increments.get(("outcomes", "hit"), 0)
        if outcomes := hits + increments.get(("outcomes", "miss"), 0):
            fading = 0.999**outcomes
            self._recent_hits = self._recent_hits * fading + hits
            self._recent_outcomes = self._recent_outcomes * fading + outcomes
            self.precision.set(self._recent_hits / self._recent_outcomes)
