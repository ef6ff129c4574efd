"""From a log to a model."""

import logging

import numpy as np

from stream_app.engine.model import Model, Training
from stream_app.progress import Progress, unwatched
from stream_app.records.batch import AlarmBatch
from stream_app.records.times import to_datetime
from stream_app.rules.mining import mine
from stream_app.rules.settings import MiningSettings

logger = logging.getLogger("forewarn")


def train_model(log: AlarmBatch, window: int, settings: MiningSettings, progress: Progress = unwatched) -> Model:
    """Mine a log that is in time order."""
    mined = mine(log, window, settings, progress)
    for effort in mined.efforts:
        if effort.raised_for:
            logger.warning(
                f"Horizon {effort.horizon}: raised the minimum support from {settings.min_support} to "
                f"{effort.min_support} windows to stay inside the {effort.raised_for} budget. "
                f"A larger --{effort.raised_for}-budget or a smaller --max-antecedent keeps rarer rules."
            )
    training = Training(
        alarms=len(log),
        sources=int(np.count_nonzero(np.bincount(log.source))),
        alarm_types=int(np.count_nonzero(np.bincount(log.alarm))),
        observations=mined.observations,
        first=to_datetime(log.time[0]),
        last=to_datetime(log.time[-1]),
        long_silence=int(np.quantile(np.diff(log.time), 0.999, method="higher")),
        settings=settings,
        significance=mined.significance,
        efforts=mined.efforts,
    )
    return Model(window, training, mined.rules)
