"""How far each sensor is from what is usual for the way its unit is run."""

from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array, kernel
from stream_app.life.layout import Fault
from stream_app.life.model import Gauge, Regimes


class Deviations(NamedTuple):
    """A row a reading."""

    regime: Array
    sensors: Array  # in units of each sensor's noise; NaN where there is no value to go by
    fault: Array


def deviations(gauge: Gauge, table: Array, slots: Array, held: Array) -> Deviations:
    """`table` has the gauge's channels. `held` has each slot's latest settings, which hold until others come."""
    count = len(gauge.regimes.settings)
    settings = hold_settings(table[:, :count], slots, held)
    regime, fault = find_regimes(gauge.regimes, settings)
    sensors = table[:, count:].copy()
    with np.errstate(over="ignore", invalid="ignore"):
        for number, term in enumerate(setting_terms(gauge.regimes, settings, regime).T):
            sensors -= term[:, None] * gauge.usual[regime, number]
        sensors /= gauge.noise[regime]
    sensors[fault != Fault.NONE] = np.nan
    unbelievable = (sensors < gauge.limits[0]) | (sensors > gauge.limits[1])
    sensors[unbelievable] = np.nan
    fault[unbelievable.any(axis=1)] = Fault.OUT_OF_RANGE
    return Deviations(regime, sensors, fault)


def hold_settings(settings: Array, slots: Array, held: Array) -> Array:
    filled = settings.copy()
    _hold(filled, slots, held)
    return filled


def find_regimes(regimes: Regimes, settings: Array) -> tuple[Array, Array]:
    """Each row's nearest regime, and the fault if it cannot be said to be in it."""
    distances = np.zeros((len(settings), len(regimes.centres)))
    with np.errstate(over="ignore"):
        for column, centres, spread in zip(settings.T, regimes.centres.T, regimes.spreads, strict=True):
            distances += ((column[:, None] - centres) / spread) ** 2
    regime = distances.argmin(axis=1)
    fault = np.zeros(len(settings), np.int64)
    fault[((settings < regimes.lowest[regime]) | (settings > regimes.highest[regime])).any(axis=1)] = (
        Fault.UNSEEN_REGIME
    )
    fault[np.isnan(settings).any(axis=1) & regimes.needed] = Fault.NO_SETTINGS
    return regime, fault


def setting_terms(regimes: Regimes, settings: Array, regime: Array) -> Array:
    """A constant, each setting's place within its regime, and their squares."""
    places = np.nan_to_num((settings - regimes.centres[regime]) / (regimes.highest - regimes.lowest)[regime])
    return np.column_stack([np.ones(len(settings)), places, places**2])


@kernel
def _hold(settings: Array, slots: Array, held: Array) -> None:
    for row in range(len(slots)):
        for setting in range(settings.shape[1]):
            if np.isnan(settings[row, setting]):
                settings[row, setting] = held[slots[row], setting]
            held[slots[row], setting] = settings[row, setting]
