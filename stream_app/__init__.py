"""Forewarn: timed, explained predictions from a plant's alarms and sensors."""

import importlib
from typing import TYPE_CHECKING, Any

from stream_app.errors import InputError as InputError

if TYPE_CHECKING:
    from stream_app.api.alarms import *  # noqa: F403

_API = {
    "alarms": ("TrainedModel", "evaluate", "find_sequences", "load", "read_log", "replay", "simulate", "train"),
    "anomalies": ("read_readings", "score", "simulate_sensors"),
    "detector": ("AnomalyDetector",),
    "audit": ("audit_alarms",),
    "exports": ("inspect",),
    "itemsets": ("find_itemsets",),
    "life": ("evaluate_life", "predict_life", "train_life"),
    "policy": ("fit_policy", "fit_maintenance_policy"),
}
_MODULES = {name: module for module, names in _API.items() for name in names}
__all__ = ["InputError", *_MODULES]


def __getattr__(name: str) -> Any:
    """The API is imported on first use, since the command line needs no pandas."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"stream_app.api.{_MODULES[name]}"), name)
