"""Estimates in words: the sensors that drive them, and why they are wide or withheld."""

import numpy as np

from stream_app.compiled import Array
from stream_app.life.layout import Fault, Grade
from stream_app.life.model import LifeModel, Trend
from stream_app.life.tracker import Estimates

_MOST_NAMED = 3
_VISIBLE = 1.0  # a sensor has moved by its own noise

_FAULTS = {
    Fault.NO_CYCLE: "the model counts cycles, and the readings have no cycle",
    Fault.NO_SETTINGS: "the readings do not give all of the settings {settings}",
    Fault.UNSEEN_REGIME: "the unit runs in a regime that training never saw",
    Fault.OUT_OF_RANGE: "sensor values lie far outside those of training",
    Fault.FEW_SENSORS: "no recent values of {missing}",
    Fault.SHORT_HISTORY: "the history is too short",
    Fault.FEW_READINGS: "readings are much rarer than in training",
}


def driving_sensors(model: LifeModel, estimates: Estimates) -> list[list[str]]:
    """For each row, the sensors in which the unit's wear stands out most from their noise."""
    loadings = model.gauge.loadings.mean(axis=0)
    moved = np.abs(sum(wear[:, None] * loading for wear, loading in zip(estimates.wear.T, loadings.T, strict=True)))
    moved[estimates.missing | (estimates.refusal != Fault.NONE)[:, None]] = 0
    order = np.argsort(-moved, axis=1, kind="stable")[:, :_MOST_NAMED]
    names, counts = np.array(model.gauge.sensors, object)[order].tolist(), (moved >= _VISIBLE).sum(axis=1).tolist()
    return [row[:count] for row, count in zip(names, counts, strict=True)]


def notes(model: LifeModel, estimates: Estimates) -> list[str | None]:
    """None for rows with a whole history."""
    said: list[str | None] = [None] * len(estimates.life)
    rows = np.flatnonzero((estimates.refusal != Fault.NONE) | (estimates.grade != Grade.WHOLE))
    cases = np.column_stack([estimates.refusal, estimates.fault, estimates.grade])[rows].tolist()
    known: dict[tuple[object, ...], str] = {}
    for row, case in zip(rows.tolist(), cases, strict=True):
        key = (*case, estimates.missing[row].tobytes())
        if key not in known:
            known[key] = _note(model, *case, [model.gauge.sensors[at] for at in np.flatnonzero(estimates.missing[row])])  # type: ignore[call-arg]
        said[row] = known[key]
    return said


def _note(model: LifeModel, refusal: int, fault: int, grade: int, missing: list[str]) -> str:
    if cause := refusal or fault or (Fault.FEW_SENSORS if missing else Fault.NONE):
        why = _FAULTS[Fault(cause)].format(settings=some_of(model.gauge.regimes.settings), missing=some_of(missing))
    elif grade in (Grade.JOINED_LATE, Grade.JUST_JOINED):
        why = "the unit was not followed from new"
    else:
        why = "readings are rarer than in training"
    return f"No estimate: {why}." if refusal else f"Less certain: {why}."


def describe_model(model: LifeModel) -> list[str]:
    gauge, training, regimes = model.gauge, model.training, len(model.gauge.regimes.centres)
    lines = [
        f"Learnt from {training.failed:,} units that failed and {training.running:,} that still run. "
        f"A typical life is {gauge.typical_life:,.5g} {model.unit}.",
        f"Settings: {some_of(gauge.regimes.settings) or 'none'}, in {regimes} regime{'s' * (regimes > 1)}.",
        f"Sensors that show wear: {some_of(gauge.sensors, 20)}. Left out: {some_of(training.unused, 20) or 'none'}.",
        f"Life is capped at {model.cap:,.5g} {model.unit}: an estimate of that much means at least that much.",
    ]
    if training.too_short:
        lines.insert(1, f"Left out {training.too_short:,} units with too few readings.")
    if isinstance(model.estimator, Trend):
        errors = sorted(model.estimator.errors.items(), key=lambda pair: pair[1])
        lines.append(f"RMSE of the candidates: {', '.join(f'{name} {error:.3g}' for name, error in errors)}.")
    return [*lines, f"RMSE along the lives of held-out units: {training.rmse:,.3g} {model.unit}."]


def rounded(column: Array, digits: int) -> list[float | None]:
    """None for NaN."""
    return list(np.where(np.isnan(column), None, column.round(digits)))  # type: ignore[call-overload]


def some_of(names: list[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
