"""Forewarn: timed, explained predictions from a plant's alarms and sensors."""

import importlib
from typing import TYPE_CHECKING

from stream_app.errors import InputError as InputError

if TYPE_CHECKING:
    from stream_app.api.alarms import TrainedModel as TrainedModel
    from stream_app.api.alarms import evaluate as evaluate
    from stream_app.api.alarms import find_sequences as find_sequences
    from stream_app.api.alarms import load as load
    from stream_app.api.alarms import read_log as read_log
    from stream_app.api.alarms import replay as replay
    from stream_app.api.alarms import simulate as simulate
    from stream_app.api.alarms import train as train
    from stream_app.api.anomalies import read_readings as read_readings
    from stream_app.api.anomalies import score as score
    from stream_app.api.anomalies import simulate_sensors as simulate_sensors
    from stream_app.api.audit import audit_alarms as audit_alarms
    from stream_app.api.detector import AnomalyDetector as AnomalyDetector
    from stream_app.api.exports import inspect as inspect
    from stream_app.api.itemsets import find_itemsets as find_itemsets
    from stream_app.api.life import evaluate_life as evaluate_life
    from stream_app.api.life import predict_life as predict_life
    from stream_app.api.life import train_life as train_life
    from stream_app.api.policy import fit_maintenance_policy as fit_maintenance_policy
    from stream_app.api.policy import fit_policy as fit_policy
else:
    # The same names, imported on first use, since the command line needs no pandas.
    _API = {
        "alarms": ("TrainedModel", "evaluate", "find_sequences", "load", "read_log", "replay", "simulate", "train"),
        "anomalies": ("read_readings", "score", "simulate_sensors"),
        "audit": ("audit_alarms",),
        "detector": ("AnomalyDetector",),
        "exports": ("inspect",),
        "itemsets": ("find_itemsets",),
        "life": ("evaluate_life", "predict_life", "train_life"),
        "policy": ("fit_maintenance_policy", "fit_policy"),
    }
    _MODULES = {name: module for module, names in _API.items() for name in names}
    __all__ = ["InputError", *_MODULES]

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"stream_app.api.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
