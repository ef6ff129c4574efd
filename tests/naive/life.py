"""Life features and networks, worked out from the whole history at each reading."""

import numpy as np

from stream_app.life.features import LEAST_WEAR, MEMORIES, NEW_WEAR, PRIOR, START


def ages(clocks, replaced, in_cycles):
    """One source's age at each reading."""
    result, life, origin, waiting = [], [], 0, False
    for now, fitted in zip(clocks, replaced, strict=True):
        waiting = waiting or fitted
        if not np.isnan(now):
            restarted = in_cycles and bool(life) and now < max(life) / 2
            if waiting or restarted or not life:
                origin = now if not in_cycles else max(now - 1, 0) if waiting and not restarted else 0
                life, waiting = [], False
            life.append(now)
        result.append(max(life) - origin if life and not waiting else np.nan)
    return result


def averages(gauge, age, regime, sensors):
    """The wear factors at the last reading, by a weighted regression for each average."""
    age = age / gauge.typical_life
    weights = [np.exp((age - age[-1]) / memory) for memory in MEMORIES]
    rows, columns = np.nonzero(~np.isnan(sensors))
    x, y = gauge.loadings[regime[rows], columns], sensors[rows, columns]
    return [
        np.linalg.solve(x.T * weight[rows] @ x + PRIOR * np.eye(gauge.factors), x.T * weight[rows] @ y)
        for weight in (*weights, np.ones(len(age)), np.exp((age[0] - age) / START))
    ]


def log_wear_line(gauge, age, index, sensors):
    """Its intercept and slope."""
    log_wear = np.log(np.maximum(1 + NEW_WEAR - index, LEAST_WEAR))
    return np.polyfit(age / gauge.typical_life, log_wear, 1, w=np.sqrt(~np.isnan(sensors) @ gauge.shares))[::-1]


def networks(stored, values):
    answers = []
    for member in range(len(stored.layers[0])):
        units = np.clip(values[:, : stored.limits.shape[1]], *stored.limits)
        for layer in stored.layers:
            outputs = units @ layer[member, :, :-1].T + layer[member, :, -1]
            units = np.maximum(outputs, 0)
        answers.append(outputs[:, 0])
    return np.mean(answers, axis=0)


def messages(lives, indexes, cases, threshold, cap):
    """For one unit that is read once a cycle: the rows with a message, and those with an alert."""
    told, alerts, low = [], [], False
    for row, life in enumerate(lives):
        was_low = low
        if not np.isnan(life):
            low = life < min(threshold + 0.15 * cap if low else threshold, cap)
        if low and not was_low:
            alerts.append(row)
        if (
            not told
            or low != was_low
            or cases[row] != cases[told[-1]]
            or abs(life - lives[told[-1]]) >= max(lives[told[-1]] / 10, cap / 50)
            or abs(indexes[row] - indexes[told[-1]]) >= 0.05
        ):
            told.append(row)
    return told, alerts
