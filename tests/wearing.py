"""Simulated wearing units as frames and histories, and models of them."""

from functools import cache

import msgspec
import numpy as np
import pandas as pd

from stream_app.life.runs import Histories
from stream_app.life.settings import LifeSettings
from stream_app.life.training import train_life_model
from stream_app.records.readings import Values
from stream_app.simulator.wear import SENSORS, SETTINGS, simulate_wear

LIFE, CAP = 100, 50
CHANNELS = [*SETTINGS, *SENSORS]


def fleet(units=30, seed=0, **options):
    return simulate_wear(units, seed, typical_life=LIFE, **options)


def histories_of(readings):
    """Every unit starts new and fails."""
    replaced = np.zeros(len(readings), bool)
    replaced[np.unique(readings.source, return_index=True)[1]] = np.isnan(readings.values.cycle).all()
    return Histories(readings, replaced, np.ones(len(readings), bool))


@cache
def life_model(cycles=True, method="network"):
    return train_life_model(histories_of(fleet(cycles=cycles).readings), LifeSettings(cap=CAP, method=method))


def changed(readings, **columns):
    """With these channels set to a number, an array, or NaN for none."""
    table = readings.values.to_table(CHANNELS)
    for name, values in columns.items():
        table[:, CHANNELS.index(name)] = values
    return msgspec.structs.replace(readings, values=Values.of_table(table, CHANNELS, readings.values.cycle))


def frame_of(readings):
    frame = pd.DataFrame(readings.values.to_table(CHANNELS), columns=CHANNELS)
    if np.isfinite(readings.values.cycle).any():
        frame.insert(0, "cycle", readings.values.cycle.astype(int))
    frame.insert(0, "source", np.array(readings.source_names)[readings.source])
    frame.insert(0, "time", pd.to_datetime(readings.time, unit="us"))
    return frame


def rmse(estimates, left):
    return np.sqrt(np.nanmean((estimates.life - np.minimum(left, CAP)) ** 2))


def coverage(estimates, left):
    truth, given = np.minimum(left, CAP), ~np.isnan(estimates.life)
    return np.mean(((estimates.low <= truth) & (truth <= estimates.high))[given])
