"""The reference method: total life from the two coefficients of a line through log wear."""

import importlib.util
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from stream_app.compiled import Array
from stream_app.errors import InputError
from stream_app.life.estimators import capped
from stream_app.life.layout import Column
from stream_app.life.model import Trend
from stream_app.life.samples import Samples

_CUTS = (0.2, 0.9)  # shares of a life at which runs are cut off
_LINE = ["intercept", "slope"]
_MOST_SAMPLES, _GRID = 3000, 96


def fit_trend(
    samples: Samples, fold_of_run: Array, cap: float, seed: int, progress: Callable[[float], None]
) -> tuple[Trend, list[Trend]]:
    """The best candidate, and for each fold the same without that fold's units. `samples` are of failed units."""
    total = samples.age + samples.left
    rows = np.flatnonzero((samples.age >= _CUTS[0] * total) & (samples.age <= _CUTS[1] * total))
    rows = np.random.default_rng(seed).permutation(rows)[:_MOST_SAMPLES]
    cut, total, folds = samples.take(rows), total[rows], fold_of_run[samples.run[rows]]
    if len(np.unique(folds)) < 2:
        raise InputError("The trend method needs units that were followed through most of their lives.")
    lines, candidates = pd.DataFrame(cut.values[:, [Column.INTERCEPT, Column.SLOPE]], columns=_LINE), _candidates(seed)
    fitted: dict[str, list[Any]] = {}
    errors: dict[str, float] = {}
    for name, candidate in candidates.items():
        fitted[name], predicted = [], np.empty(len(total))
        for fold in range(fold_of_run.max() + 1):
            fitted[name].append(clone(candidate).fit(lines[folds != fold], total[folds != fold]))
            if fold in folds:
                predicted[folds == fold] = fitted[name][-1].predict(lines[folds == fold])
        errors[name] = float(np.sqrt(np.mean((capped(predicted - cut.age, cap) - np.minimum(cut.left, cap)) ** 2)))
        progress(len(errors) / len(candidates))
    winner = min(errors, key=errors.__getitem__)
    intercepts, slopes = (np.unique(np.quantile(column, np.linspace(0, 1, _GRID))) for column in lines.to_numpy().T)
    grid = pd.MultiIndex.from_product([intercepts, slopes], names=_LINE).to_frame(index=False)
    best, *others = (
        Trend(intercepts, slopes, regressor.predict(grid).astype(float).reshape(-1, len(slopes)), winner, errors)
        for regressor in (candidates[winner].fit(lines, total), *fitted[winner])
    )
    return best, others


def _candidates(seed: int) -> dict[str, Any]:
    candidates = {
        "linear": LinearRegression(),
        "tree": DecisionTreeRegressor(min_samples_leaf=30, random_state=seed),
        "support vectors": TransformedTargetRegressor(
            make_pipeline(StandardScaler(), SVR()), transformer=StandardScaler()
        ),
        "forest": RandomForestRegressor(60, min_samples_leaf=15, max_features=1, random_state=seed),
        "boosted trees": LGBMRegressor(num_leaves=8, n_jobs=1, verbose=-1, random_state=seed),
    }
    if importlib.util.find_spec("cubist"):
        from cubist import Cubist

        candidates["rules"] = Cubist(n_rules=20, random_state=seed)
    return candidates
