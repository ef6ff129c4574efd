"""Whether a unit's history is enough for an estimate, and how good it is."""

import numpy as np

from stream_app.compiled import Array
from stream_app.life.features import Features
from stream_app.life.layout import Column, Fault, Grade
from stream_app.life.model import Gauge

# Lengths of time are in typical lives.
FEWEST_STEPS, SHORTEST_SPAN = 5, 0.03
STILL_NEW, SHORT_SPAN = 0.025, 0.2
LEAST_PRESENT, LEAST_COVERAGE = 0.3, 0.1


def grades(gauge: Gauge, features: Features, fault: Array) -> Array:
    values = features.values
    still_new = STILL_NEW + gauge.interval / gauge.typical_life
    late = (values[:, Column.AGE_KNOWN] == 0) | (values[:, Column.AGE_BEFORE] > still_new)
    cases = {
        Grade.JUST_JOINED: late & (values[:, Column.SPAN] < SHORT_SPAN),
        Grade.POOR: (values[:, Column.PRESENT] < 0.7) | (values[:, Column.COVERAGE] < 0.4),
        Grade.JOINED_LATE: late,
        Grade.GAPS: features.missing.any(axis=1) | (values[:, Column.COVERAGE] < 0.7) | (fault != Fault.NONE),
    }
    return _first_that_holds(cases)


def refusals(features: Features, fault: Array) -> Array:
    """Why each row can have no estimate, or `Fault.NONE`."""
    values = features.values
    unheard = values[:, Column.PRESENT] < LEAST_PRESENT
    cases = {
        Fault.NO_CYCLE: values[:, Column.SPAN] == 0,
        Fault.FEW_SENSORS: unheard,
        Fault.SHORT_HISTORY: (values[:, Column.STEPS] < FEWEST_STEPS) | (values[:, Column.SPAN] < SHORTEST_SPAN),
        Fault.FEW_READINGS: values[:, Column.COVERAGE] < LEAST_COVERAGE,
    }
    refusal = _first_that_holds(cases)
    return np.where((refusal == Fault.FEW_SENSORS) & (fault != Fault.NONE), fault, refusal)


def _first_that_holds(cases: dict[Grade, Array] | dict[Fault, Array]) -> Array:
    return np.select(list(cases.values()), list(map(int, cases)), 0)
