"""Measurements against the targets. docs/performance.md has the figures."""
