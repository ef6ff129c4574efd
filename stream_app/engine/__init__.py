"""Batches of alarms in, predictions and outcomes out. Deterministic: it knows no file, socket or wall clock."""
