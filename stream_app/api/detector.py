"""The river anomaly detector, apart from the rest, since river is slow to import."""

from stream_app.anomaly.detector import AnomalyDetector as AnomalyDetector
