"""The default method: small neural networks, one for each fold of units."""

import warnings
from collections.abc import Callable

import msgspec
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from stream_app.compiled import Array
from stream_app.life.layout import Column, Grade
from stream_app.life.model import Learnt, Networks
from stream_app.life.samples import Samples

HIDDEN = (32, 16)
PENALTY = 0.1
_EPOCHS = ((0.01, 8), (0.001, 4))  # at each learning rate
_FEWEST_BATCHES, _LARGEST_BATCH = 100, 256  # in an epoch


def fit_networks(
    samples: Samples, fold_of_run: Array, cap: float, seed: int, progress: Callable[[float], None]
) -> tuple[Learnt, list[Learnt]]:
    """The estimator, and for each fold the part of it that has not seen that fold's units."""
    whole, width = samples.grade == Grade.WHOLE, samples.values.shape[1]
    folds = fold_of_run[samples.run]
    is_usual = whole.mean() > 0.1 and len(np.unique(folds[whole])) > 2

    def fit(rows: Array, inputs: int, step: int) -> Networks:
        values, life = samples.values[rows, :inputs], np.minimum(samples.left[rows], cap)
        members = []
        for fold in range(fold_of_run.max() + 1):
            members.append(_fit_one(values[folds[rows] != fold], life[folds[rows] != fold], seed + fold))
            progress((step + len(members) / (fold_of_run.max() + 1)) / (1 + is_usual))
        layers = [np.array(layer, np.float32) for layer in zip(*members, strict=True)]
        return Networks(np.array([values.min(axis=0), values.max(axis=0)]), layers)

    partial = fit(~(whole & is_usual), width + Column.INDEX, 0)
    learnt = Learnt(fit(whole, width + Column.AGE_BEFORE, 1) if is_usual else partial, partial)
    return learnt, [Learnt(_member(learnt.whole, fold), _member(partial, fold)) for fold in np.unique(fold_of_run)]


def _fit_one(values: Array, life: Array, seed: int) -> list[Array]:
    """The layers, with the scaling of inputs and output folded in."""
    centre, spread = values.mean(axis=0), np.where(values.std(axis=0) > 1e-6, values.std(axis=0), np.inf)
    scale = life.std() or 1.0
    inputs, target = ((values - centre) / spread).astype(np.float32), ((life - life.mean()) / scale).astype(np.float32)
    batch = int(np.clip(len(life) // _FEWEST_BATCHES, 1, _LARGEST_BATCH))
    network = MLPRegressor(
        hidden_layer_sizes=HIDDEN,
        alpha=PENALTY * batch / _LARGEST_BATCH,  # scikit-learn divides it by the size of a batch
        batch_size=batch,
        warm_start=True,
        random_state=np.random.RandomState(seed),
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for rate, epochs in _EPOCHS:
            network.set_params(learning_rate_init=rate, max_iter=epochs).fit(inputs, target)
    layers = [
        np.column_stack([weights.T, biases]).astype(np.float64)
        for weights, biases in zip(network.coefs_, network.intercepts_, strict=True)
    ]
    for layer in layers:
        layer[np.abs(layer) < 1e-9] = 0  # the penalty leaves weights so small that they slow the processor
    layers[0][:, :-1] /= spread
    layers[0][:, -1] -= layers[0][:, :-1] @ centre
    layers[-1] *= scale
    layers[-1][:, -1] += life.mean()
    return layers


def _member(networks: Networks, fold: int) -> Networks:
    return msgspec.structs.replace(networks, layers=[layer[fold : fold + 1] for layer in networks.layers])
