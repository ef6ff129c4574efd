"""Finding which channels are settings, and the regimes that they fall into."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances, silhouette_score

from stream_app.compiled import Array
from stream_app.errors import InputError, shorten
from stream_app.life.fleet import Fleet
from stream_app.life.model import Regimes

MOST_REGIMES, FEWEST_ROWS = 12, 30
_DISTINCT = 0.75  # the silhouette from which clusters are regimes, and not slices of one cloud
_SAMPLE = 1500
_SETTING = re.compile(r"(op(erational|erating)?[\W_]*)?(setting|regime|mode)[\W_]*\d*", re.IGNORECASE)


def choose_settings(fleet: Fleet, given: Sequence[str]) -> list[str]:
    """Those given; else those named as settings; else the channels that show no wear and that others follow."""
    if list(given) == ["none"]:
        return []
    spelt = {name.casefold(): name for name in fleet.channels}
    if unknown := [name for name in given if name.casefold() not in spelt]:
        raise InputError(f"--settings names {shorten(unknown[0])}, which is no column of numbers.")
    chosen = [spelt[name.casefold()] for name in given] or list(filter(_SETTING.fullmatch, fleet.channels))
    return list(dict.fromkeys(chosen)) or _find_settings(fleet)


def fit_regimes(names: list[str], settings: Array) -> Regimes:
    """`settings` has no gaps."""
    spreads = np.where(settings.std(axis=0) > 0, settings.std(axis=0), 1.0)
    labels = _cluster(settings / spreads)
    sizes = np.bincount(labels)
    groups = [settings[labels == label] for label in np.flatnonzero(sizes >= min(FEWEST_ROWS, sizes.max()))]
    centres, lowest, highest = (np.array([of(group, axis=0) for group in groups]) for of in (np.mean, np.min, np.max))
    margin = (highest - lowest) / 2 + 0.02 * settings.std(axis=0) + 0.002 * np.abs(centres) + 1e-9
    return Regimes(names, centres, lowest - margin, highest + margin, spreads, needed=bool(names))


def within_regimes(table: Array, labels: Array) -> Array:
    """Each column standardised by regime; 0 where it does not vary."""
    standard = np.zeros_like(table)
    for label in np.unique(labels):
        part = np.ma.masked_invalid(table[labels == label])
        varies = part.std(axis=0) > 1e-9 * np.abs(part.mean(axis=0))
        standard[labels == label] = ((part - part.mean(axis=0)) / part.std(axis=0) * varies).filled(0)
    return np.where(np.isnan(table), np.nan, standard)


def _find_settings(fleet: Fleet) -> list[str]:
    """Regimes can hide a sensor's wear, so those that seem to show none are tested again within the regimes."""
    table = fleet.held(fleet.table)
    overall = np.nan_to_num(within_regimes(table, np.zeros(len(table))))
    candidates = ~fleet.wears(overall) & _moves_with(fleet, overall, np.ones(len(fleet.channels), bool))
    labels = _cluster(overall[:, candidates])
    standard = np.nan_to_num(within_regimes(table, labels))
    between = sum(np.mean(labels == label) * overall[labels == label].mean(axis=0) ** 2 for label in np.unique(labels))
    wearing, trend = fleet.wears(standard), np.concatenate([run.phase**3 for run in fleet.runs]) @ standard
    chosen: list[int] = []
    for column in sorted(np.flatnonzero(candidates & ~wearing), key=lambda column: abs(trend[column])):
        known, own = standard[:, chosen], standard[:, [column]]
        wearing[column] = fleet.wears(own - known @ np.linalg.lstsq(known, own)[0])[0]
        chosen += [int(column)] * (not wearing[column])
    matters = (between > 0.9) | _moves_with(fleet, standard, wearing)
    return [fleet.channels[column] for column in sorted(chosen) if matters[column]]


def _moves_with(fleet: Fleet, table: Array, others: Array) -> Array:
    """Which columns go up and down with one of the others, apart from their trends."""
    residue = table - fleet.smoothed(table)
    residue /= np.linalg.norm(residue, axis=0) + 1e-6
    correlations = np.abs(residue.T @ residue) * ~np.eye(len(others), dtype=bool)
    return np.asarray(correlations[:, others].max(axis=1, initial=0) > 0.3)


def _cluster(points: Array) -> Array:
    """The k-means labels with the best silhouette, or all 0 if no clusters stand apart."""
    best, labels = _DISTINCT, np.zeros(len(points), np.int64)
    if not points.shape[1]:
        return labels
    sample = points[np.random.default_rng(0).permutation(len(points))[:_SAMPLE]]
    distances = pairwise_distances(sample)
    for count in range(2, min(MOST_REGIMES, len(np.unique(sample, axis=0)), len(sample) // FEWEST_ROWS) + 1):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            means = KMeans(count, n_init=3, random_state=0).fit(sample)
        if (score := silhouette_score(distances, means.labels_, metric="precomputed")) > best:
            best, labels = score, means.predict(points).astype(np.int64)
    return labels
