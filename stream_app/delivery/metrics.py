"""What delivery tells Prometheus, by the name of a receiver or MQTT source."""

from typing import NamedTuple

from prometheus_client import CollectorRegistry, Counter, Gauge


class Gauges(NamedTuple):
    delivered: Counter
    failed: Counter
    set_aside: Counter
    waiting: Gauge
    failing: Gauge


class DeliveryMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        self._attempts = Counter(
            "forewarn_deliveries",
            "Attempts: delivered, failed or set aside.",
            ["endpoint", "result"],
            registry=registry,
        )
        self._waiting = Gauge("forewarn_delivery_waiting", "Read and not yet taken.", ["endpoint"], registry=registry)
        self._failing = Gauge("forewarn_delivery_failing", "1 while attempts fail.", ["endpoint"], registry=registry)

    def of(self, name: str) -> Gauges:
        delivered, failed, set_aside = (
            self._attempts.labels(name, end) for end in ("delivered", "failed", "set aside")
        )
        return Gauges(delivered, failed, set_aside, self._waiting.labels(name), self._failing.labels(name))
