"""Learning how sensors show wear: the gauge."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression

from stream_app.compiled import Array
from stream_app.errors import InputError
from stream_app.life.deviations import find_regimes, setting_terms
from stream_app.life.features import PRIOR
from stream_app.life.fleet import Fleet
from stream_app.life.layout import Fault
from stream_app.life.model import Gauge, Regimes
from stream_app.life.regimes import choose_settings, fit_regimes, within_regimes

MOST_FACTORS, _REFINEMENTS = 4, 2
_WEAKEST_FACTOR = 0.5  # its variance, in units of a sensor's noise
_LEAST_NOISE = 0.03  # of a sensor's spread, so that no clean counter outweighs all else
_SETTINGS_MATTER = 0.05  # the share of a sensor's variance that they explain


class _Conditions(NamedTuple):
    """How each row's unit was run."""

    regimes: Regimes
    regime: Array
    terms: Array
    usable: Array


class _Responses(NamedTuple):
    """As in the gauge. Each regime has its own response to wear."""

    usual: Array
    noise: Array
    loadings: Array
    limits: Array
    errors: Array  # by row: what its sensors say of the factors beyond their smooth curves


def fit_gauge(fleet: Fleet, settings: Sequence[str]) -> tuple[Gauge, Array]:
    """The gauge, and each row's smoothed wear factors."""
    conditions = _conditions(fleet, choose_settings(fleet, settings))
    others = [name for name in fleet.channels if name not in conditions.regimes.settings]
    table = np.where(conditions.usable[:, None], fleet.columns(others), np.nan)
    residue = _regress(table, conditions.terms, conditions.regime)[1]
    standard = within_regimes(residue, conditions.regime)
    if not (wearing := fleet.wears(standard)).any():
        raise InputError(
            "No sensor changes as units near their failure, so life cannot be told from them. "
            "Check that the runs end in failure, and name with --settings the columns that say how units are run."
        )
    table, sensors = table[:, wearing], [others[column] for column in np.flatnonzero(wearing)]
    explained = 1 - np.nanvar(residue[:, wearing], axis=0) / np.nanvar(table, axis=0)
    regimes = msgspec.structs.replace(conditions.regimes, needed=bool(explained.max() > _SETTINGS_MATTER))
    factors, (usual, noise, loadings, limits, _) = _refined(
        fleet, table, conditions, _factors(fleet, standard[:, wearing])
    )
    information = (loadings**2).sum(axis=(0, 2))
    shares = information / information.sum()
    spans = [run.span for run in fleet.runs]
    # An age far beyond the record is more likely a counter that was never set back.
    lives = [min(run.ages.age[-1], 2 * run.span) for run in fleet.runs if run.failed]
    steps = np.concatenate([np.diff(np.unique(run.ages.age)) for run in fleet.runs])
    gauge = Gauge(
        regimes, sensors, usual, noise, loadings, limits, shares, _health_index(fleet, factors),
        typical_life=float(np.median(lives)),
        interval=float(np.median(steps)),
        density=float((~np.isnan(table) @ shares).sum() / sum(spans)),
    )  # fmt: skip
    return gauge, factors


def _conditions(fleet: Fleet, names: list[str]) -> _Conditions:
    settings = fleet.held(fleet.columns(names))
    if not (given := ~np.isnan(settings).any(axis=1)).any():
        raise InputError(f"No unit has all of the settings {', '.join(names)}. Name the right ones with --settings.")
    regimes = fit_regimes(names, settings[given])
    regime, fault = find_regimes(regimes, settings)
    return _Conditions(regimes, regime, setting_terms(regimes, settings, regime), fault == Fault.NONE)


def _regress(table: Array, inputs: Array, regime: Array) -> tuple[Array, Array]:
    """Least squares for each regime and column: the coefficients by regime, input and column, and what is left."""
    coefficients = np.zeros((regime.max() + 1, inputs.shape[1], table.shape[1]))
    residue = np.full_like(table, np.nan)
    ridge = np.diag([0.0] + [1e-3] * (inputs.shape[1] - 1))
    for label in np.unique(regime):
        rows = np.flatnonzero(regime == label)
        for column, values in enumerate(table[rows].T):
            if (present := ~np.isnan(values)).sum() > inputs.shape[1]:
                x, y = inputs[rows[present]], values[present]
                fitted = coefficients[label, :, column] = np.linalg.solve(x.T @ x + ridge, x.T @ (y - y[0]))
                residue[rows[present], column] = y - y[0] - x @ fitted
                coefficients[label, 0, column] += y[0]
    return coefficients, residue


def _factors(fleet: Fleet, standard: Array) -> Array:
    """The principal components of the runs' smooth curves, with unit variance."""
    smooth = fleet.smoothed(standard)
    smooth /= np.maximum(np.nanstd(standard - smooth, axis=0), _LEAST_NOISE)
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(smooth.T)))
    count = np.clip((variances > _WEAKEST_FACTOR).sum(), 1, MOST_FACTORS)
    return np.asarray(smooth @ (directions[:, -count:] / np.sqrt(variances[-count:]))[:, ::-1])


def _refined(fleet: Fleet, table: Array, conditions: _Conditions, factors: Array) -> tuple[Array, _Responses]:
    """Factors and responses are fitted to each other in turn. A typical new unit's factors are 0."""
    for _ in range(_REFINEMENTS):
        factors = factors + fleet.smoothed(_responses(table, conditions, factors).errors)
    factors = factors + fleet.detail(_responses(table, conditions, factors).errors)
    factors = factors - np.median(fleet.ends(factors)[0], axis=0)
    return factors, _responses(table, conditions, factors)


def _responses(table: Array, conditions: _Conditions, factors: Array) -> _Responses:
    regime, terms = conditions.regime, conditions.terms.shape[1]
    coefficients, residue = _regress(table, np.column_stack([conditions.terms, factors]), regime)
    usual, responses = coefficients[:, :terms].copy(), coefficients[:, terms:].transpose(0, 2, 1)
    noise = np.array([np.ma.masked_invalid(residue[regime == n]).std(axis=0).filled(0) for n in range(len(usual))])
    noise = np.maximum(noise, _LEAST_NOISE * np.linalg.norm(responses, axis=2))
    noise[noise == 0] = np.inf  # in this regime the sensor is stuck or absent: it says nothing
    loadings = np.ascontiguousarray(responses / noise[..., None])
    deviation, errors = residue / noise[regime], np.empty_like(factors)
    for label, its_loadings in enumerate(loadings):
        rows, information = regime == label, its_loadings.T @ its_loadings + PRIOR * np.eye(factors.shape[1])
        errors[rows] = np.nan_to_num(deviation[rows]) @ its_loadings @ np.linalg.inv(information)
        deviation[rows] += factors[rows] @ its_loadings.T
    low, high = np.nanmin(deviation, axis=0), np.nanmax(deviation, axis=0)
    return _Responses(usual, noise, loadings, np.array([low - (high - low), high + (high - low)]), errors)


def _health_index(fleet: Fleet, factors: Array) -> Array:
    """From 1 for new units to 0 for failed ones.

    The factors' independent components are the ways of wearing out. Each counts, the right way up, as far as it
    tells failed units from new ones: one alone would miss the units that fail in another way.
    """
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        components = FastICA(random_state=0).fit(factors[:: max(1, len(factors) // 10_000)]).components_
    new, failed = (ends @ components.T for ends in fleet.ends(factors))
    upright = np.sign(failed.mean(axis=0) - new.mean(axis=0))
    wear = np.repeat([0.0, 1.0], [len(new), len(failed)])
    weights = upright * LinearRegression(positive=True).fit(np.vstack([new, failed]) * upright, wear).coef_
    at_start, at_failure = np.median(new @ weights), np.median(failed @ weights)
    return np.asarray(np.append(weights @ components, -at_failure) / (at_start - at_failure))
