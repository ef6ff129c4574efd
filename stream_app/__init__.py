"""Forewarn: timed, explained predictions from a plant's alarms."""

import importlib
from typing import TYPE_CHECKING, Any

from stream_app.errors import InputError

if TYPE_CHECKING:
    from stream_app.api import TrainedModel, evaluate, find_sequences, load, read_log, replay, simulate, train

__all__ = [
    "InputError",
    "TrainedModel",
    "evaluate",
    "find_sequences",
    "load",
    "read_log",
    "replay",
    "simulate",
    "train",
]


def __getattr__(name: str) -> Any:
    """The API is imported on first use, since the command line needs no pandas."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("stream_app.api"), name)
