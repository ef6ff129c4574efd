"""Anomalies in sensor readings, by DBSTREAM."""
