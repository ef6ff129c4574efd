"""What a simulated plant is made of: sources, alarms and the causes that link them."""

from dataclasses import dataclass

import numpy as np

from stream_app.errors import InputError
from stream_app.records.durations import MINUTE
from stream_app.records.names import MAX_ALARM_TYPES, MAX_SOURCES

WINDOW = 10 * MINUTE


@dataclass(frozen=True)
class Cause:
    """Whenever a source raises all of `because` in a window, `alarm` follows with this probability."""

    because: tuple[str, ...]
    alarm: str
    horizon: int
    probability: float


@dataclass(frozen=True)
class Plant:
    sources: list[str]
    symptoms: list[str]  # come in incidents, and alone as noise
    faults: list[str]  # are caused, and seldom come alone
    nuisances: list[str]  # cause nothing: they chatter and flood
    causes: list[Cause]  # each after those that raise its antecedent


_EQUIPMENT = ("pump", "compressor", "fan", "mixer", "conveyor")
_CAUSES = (
    Cause(("TEMP_HIGH", "VIB_HIGH"), "SEAL_LEAK", 1, 0.85),
    Cause(("FILTER_DP_HIGH", "FLOW_LOW"), "CAVITATION", 1, 0.8),
    Cause(("LUBE_LOW",), "BEARING_HOT", 2, 0.65),
    Cause(("COOLING_LOW", "CURRENT_HIGH", "SPEED_HIGH"), "MOTOR_OVERLOAD", 1, 0.9),
    Cause(("SEAL_LEAK",), "PRESSURE_LOW", 1, 0.7),
    Cause(("BEARING_HOT",), "SHAFT_SEIZED", 2, 0.55),
    Cause(("MOTOR_OVERLOAD",), "TRIP", 1, 0.75),
)
_NUISANCES = (
    "DOOR_OPEN", "COMMS_RETRY", "LEVEL_HIGH", "LEVEL_LOW", "VALVE_SLOW", "AIR_SUPPLY_LOW", "UPS_ON_BATTERY",
    "VOLTAGE_DIP", "SENSOR_DRIFT", "MODE_MANUAL", "HEATER_OFF", "PH_HIGH", "PH_LOW", "DRAIN_FULL", "PURGE_DUE",
)  # fmt: skip
_SYMPTOM_KINDS = ("TEMP_HIGH", "VIB_HIGH", "FLOW_LOW", "PRESSURE_HIGH", "CURRENT_HIGH")
_FAULT_KINDS = ("LEAK", "OVERLOAD", "STALL", "TRIP")
_NUISANCE_KINDS = ("DEVIATION", "BAD_SIGNAL")
MIN_ALARM_TYPES = 30


def build_plant(
    sources: int = 20, alarm_types: int = MIN_ALARM_TYPES, causes: int | None = None, seed: int = 0
) -> Plant:
    """The demo's plant, with further alarms and causes drawn at random to reach the size asked for.

    Unless given, there is one further cause for every four further alarm types.
    """
    if not (1 <= sources <= MAX_SOURCES and MIN_ALARM_TYPES <= alarm_types <= MAX_ALARM_TYPES):
        raise InputError(
            f"A plant has 1 to {MAX_SOURCES:,} sources and {MIN_ALARM_TYPES} to {MAX_ALARM_TYPES:,} alarm types."
        )
    extra = alarm_types - MIN_ALARM_TYPES
    symptoms, faults = _tags(_SYMPTOM_KINDS, extra // 2), _tags(_FAULT_KINDS, extra * 2 // 5)
    nuisances = _tags(_NUISANCE_KINDS, extra - len(symptoms) - len(faults))
    count = extra // 4 if causes is None else causes - len(_CAUSES)
    drawn = _draw_causes(symptoms, faults, count, np.random.default_rng(seed)) if len(faults) >= 4 else []
    caused = [cause.alarm for cause in _CAUSES]
    return Plant(
        sources=[f"{_EQUIPMENT[n % len(_EQUIPMENT)]}-{n // len(_EQUIPMENT) + 1}" for n in range(sources)],
        symptoms=sorted({name for cause in _CAUSES for name in cause.because} - set(caused)) + symptoms,
        faults=caused + faults,
        nuisances=[*_NUISANCES, *nuisances],
        causes=[*_CAUSES, *drawn],
    )


def _tags(kinds: tuple[str, ...], count: int) -> list[str]:
    return [f"U{101 + n // len(kinds)}_{kinds[n % len(kinds)]}" for n in range(count)]


def _draw_causes(symptoms: list[str], faults: list[str], count: int, random: np.random.Generator) -> list[Cause]:
    """Sets of symptoms lead to the first half of the faults, and some of those lead on to the second half."""
    early, late = faults[: len(faults) // 2], faults[len(faults) // 2 :]
    onward = min(count // 4, len(early))
    antecedents: dict[tuple[str, ...], list[str]] = {}
    for size in random.choice(np.arange(2, 5), size=(count - onward,), p=[0.6, 0.3, 0.1]).tolist():
        antecedents[tuple(sorted(symptoms[n] for n in random.choice(len(symptoms), size, replace=False)))] = early
    antecedents |= {(name,): late for name in early[:onward]}
    return [
        Cause(
            because,
            effects[random.integers(len(effects))],
            int(random.integers(1, 3)),
            round(random.uniform(0.6, 0.95), 2),
        )
        for because, effects in antecedents.items()
    ]
