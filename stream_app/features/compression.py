"""Compressions that know nothing of what the columns are for: PCA, FAMD and an autoencoder."""

import math
import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from stream_app.compiled import Array
from stream_app.features.columns import MAX_CATEGORIES, Column, centre_and_spread
from stream_app.features.transforms import Compression, Input, Layer, encode

COMPONENTS = 8
_HIDDEN_UNITS = 32
_EPOCHS = 25
_MAX_ROWS = 5000


def numeric_inputs(columns: Sequence[Column]) -> list[Input]:
    return [Input(column.name, None, *centre_and_spread(column.values)) for column in columns if not column.labels]


def mixed_inputs(columns: Sequence[Column]) -> list[Input]:
    """FAMD's scaling: a number has variance 1, and a level's indicator is divided by the root of its share."""
    inputs = numeric_inputs([column for column in columns if not column.is_categorical])
    for column in columns:
        if column.is_categorical and column.level_count <= MAX_CATEGORIES + 1:
            shares = np.bincount(column.positions_in(column.levels)) / len(column.values)
            inputs += [
                Input(column.name, level, share, math.sqrt(share))
                for level, share in zip(column.levels, shares.tolist(), strict=True)
            ]
    return inputs


def fit_compressions(columns: Sequence[Column]) -> dict[str, Compression]:
    """Those that these columns allow, by name."""
    by_name = {column.name: column for column in columns}
    numeric, mixed = numeric_inputs(columns), mixed_inputs(columns)
    found = {}
    if len(numeric) > 1:
        found["pca"] = _principal_components(numeric, _sample(encode(numeric, by_name)))
    if len({part.column for part in mixed}) > 1 and any(part.level is not None for part in mixed):
        found["famd"] = _principal_components(mixed, _sample(encode(mixed, by_name)))
    if len(mixed) > COMPONENTS:
        found["autoencoder"] = _autoencoder(mixed, _sample(encode(mixed, by_name)))
    return found


def _sample(table: Array) -> Array:
    return np.asarray(table[np.random.default_rng(0).permutation(len(table))[:_MAX_ROWS]])


def _principal_components(inputs: list[Input], table: Array) -> Compression:
    analysis = PCA(min(COMPONENTS, *table.shape), svd_solver="covariance_eigh").fit(table)
    return Compression.linear(inputs, analysis.components_[analysis.explained_variance_ > 1e-9].T)


def _autoencoder(inputs: list[Input], table: Array) -> Compression:
    shape = (_HIDDEN_UNITS, COMPONENTS, _HIDDEN_UNITS)
    network = MLPRegressor(
        hidden_layer_sizes=shape, activation="tanh", learning_rate_init=0.01, max_iter=_EPOCHS, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the epochs are a budget
        network.fit(table, table)
    return Compression(inputs, [Layer(network.coefs_[n], network.intercepts_[n], squashes=True) for n in (0, 1)])
