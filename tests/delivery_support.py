"""Output messages for delivery's tests."""

from datetime import UTC, datetime, timedelta

from stream_app.records.floods import Expected, Flood
from stream_app.records.health import Health
from stream_app.records.messages import Anomaly, Contribution, Prediction

START = datetime(2026, 3, 1, 13, tzinfo=UTC)
HOUR = timedelta(hours=1)


def prediction(id, probability=0.9, revision=1, source="pump-3", alarm="SEAL_LEAK", repeat=False, time=START):
    window = time + HOUR, time + 2 * HOUR
    return Prediction(id, revision, source, alarm, probability, time, *window, 1, repeat, ["VIB_HIGH x3"], "r", "m", [])


def anomaly(id, event="opened", revision=1, source="pump-3"):
    return Anomaly(id, revision, source, event, START, START, START, 7.5, 3.0, [Contribution("vibration", 1.0)], None)


def flood(id, event="start", revision=1, source="north"):
    return Flood(id, revision, source, event, START, START, 12, None, None, [Expected("TRIP", 0.8)])


def health(id, low_life=True, alert=False, source="pump-3"):
    return Health(id, source, START, 190, 0.1, 12.0, 8.0, 20.0, "cycles", False, low_life, alert, ["vibration"])
