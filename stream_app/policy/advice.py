"""A policy's recommendations on health messages."""

import numpy as np

from stream_app.features.columns import Column
from stream_app.policy.model import Policy
from stream_app.records.health import Health

HEALTH_COLUMNS = frozenset({"cycle", "index", "life", "low", "high"})


def advise(policy: Policy, messages: list[Health]) -> None:
    """Fill in each message's `action` and `reason`, if the policy was fitted on health in the same unit of life.

    Without an estimate there is no advice.
    """
    if not messages or not policy.column_names or not policy.column_names <= HEALTH_COLUMNS:
        return
    columns = {
        name: Column(name, np.array([getattr(message, name) for message in messages], np.float64))
        for name in policy.column_names
    }
    for message, advice in zip(messages, policy.recommend(columns, len(messages)), strict=True):
        if message.life is not None and policy.unit in (None, message.unit):
            message.action, message.reason = advice
