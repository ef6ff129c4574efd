"""The health of an alarm system, and its recurring floods."""
