"""Boosted trees on moving averages: what an afternoon with pandas and LightGBM gives on NASA's turbofans."""

import lightgbm
import numpy as np
import pandas as pd


def predict_last_cycles(train_file, test_file, cap):
    train, test = (pd.read_csv(path, sep=r"\s+", header=None) for path in (train_file, test_file))
    sensors = list(range(5, 26))
    by_regime = train[sensors].groupby(train[2].round().abs())
    means, spreads = by_regime.mean(), by_regime.std()
    varying = spreads.columns[(spreads > 1e-3).all()]

    def features(table):
        regime = table[2].round().abs()
        standard = ((table[sensors] - means.loc[regime].to_numpy()) / spreads.loc[regime].to_numpy())[varying]
        start = standard.where(table[1] <= 25).groupby(table[0]).expanding().mean().to_numpy()
        fast, middle, slow = (standard.groupby(table[0]).ewm(span=span).mean().to_numpy() for span in (8, 25, 70))
        return np.column_stack(
            [table[1], start, fast - start, middle - start, slow - start, fast - middle, middle - slow]
        )

    left = np.minimum(train.groupby(0)[1].transform("max") - train[1], cap)
    settings = {"num_leaves": 16, "learning_rate": 0.05, "feature_fraction": 0.3, "extra_trees": True, "verbose": -1}
    trees = lightgbm.train(settings, lightgbm.Dataset(features(train), left), 400)
    return trees.predict(features(test)[~test[0].duplicated(keep="last")]).clip(0, cap)
