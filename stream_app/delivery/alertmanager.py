"""Alerts for Prometheus Alertmanager's API, version 2."""

from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from stream_app.delivery.endpoints import Alertmanager
from stream_app.delivery.notices import Notice
from stream_app.delivery.posting import Poster
from stream_app.delivery.selection import Alert
from stream_app.records.durations import parse_duration
from stream_app.records.floods import Flood
from stream_app.records.health import Health
from stream_app.records.messages import Anomaly, Prediction

SHORTEST_FIRING = timedelta(minutes=10)
"""Alertmanager tells nobody of an alert that is over when it comes, as one delayed by an outage would be."""

_PATH = "/api/v2/alerts"
_NAMES = {
    Prediction: "ForewarnPrediction",
    Anomaly: "ForewarnAnomaly",
    Flood: "ForewarnFlood",
    Health: "ForewarnLowLife",
}


class AlertmanagerSender(Poster):
    def __init__(self, receiver: Alertmanager, prefix: str) -> None:
        super().__init__(receiver, receiver.parts.path.rstrip("/").removesuffix(_PATH) + _PATH)
        self._prefix, self._hold = prefix, timedelta(microseconds=parse_duration(receiver.hold))

    async def send(self, notice: Notice) -> None:
        await self.post(msgspec.json.encode([self._alert(notice, datetime.now(UTC))]), {})

    def _alert(self, notice: Notice, now: datetime) -> dict[str, Any]:
        """Labels are an alert's identity, so they hold nothing that a revision changes."""
        message = notice.message
        labels = {"alertname": _NAMES[type(message)], "plant": self._prefix, "source": message.source}
        end = now if notice.phase == "ends" else now + self._hold
        if isinstance(message, Prediction):
            labels |= {"alarm": message.alarm, "id": message.id}
            start, end = message.issued_at, max(message.window_end.astimezone(UTC), now + SHORTEST_FIRING)
        elif isinstance(message, Health):
            start = message.time
        else:
            labels["id"], start = message.id, message.started_at
        fields = msgspec.to_builtins(message).items()
        annotations = {name: str(value) for name, value in fields if isinstance(value, str | int | float)}
        annotations = {name: value for name, value in annotations.items() if name not in labels}
        annotations["summary"] = summary(message)
        return {
            "labels": labels,
            "annotations": annotations,
            "startsAt": min(start.astimezone(UTC), now),
            "endsAt": end,
        }


def summary(message: Alert) -> str:
    """One sentence for whoever is paged."""
    match message:
        case Prediction():
            start, end = (
                f"{time:%Y-%m-%d %H:%M:%S}".removesuffix(":00") for time in (message.window_start, message.window_end)
            )
            said = f"{message.alarm} between {start} and {end} UTC, {message.probability:.0%}"
            said += _listed(", because", message.because)
        case Anomaly():
            said = f"anomaly with a score of {message.score:.3g} against a threshold of {message.threshold:.3g}"
            said += _listed(", mostly in", [part.sensor for part in message.sensors[:3]])
        case Flood():
            said = f"flood of {message.alarms:,} alarms"
            said += _listed("; expect", [expected.alarm for expected in message.expected[:3]])
        case Health():
            said = "life unknown" if message.life is None else f"about {message.life:,.0f} {message.unit} of life left"
            said += _listed("; recommended:", [message.action] if message.action else [])
    return f"{message.source}: {said}."


def _listed(lead: str, names: list[str]) -> str:
    return f"{lead} {', '.join(names)}" if names else ""
