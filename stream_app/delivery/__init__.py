"""Alerts out to receivers, and MQTT in."""
