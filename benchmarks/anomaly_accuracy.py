"""The online scorer on SKAB and NAB, at default settings but for the warm-up.

Its constants were chosen on simulated signals and on every second file; the other files are shown apart.
"""

import json
import logging

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import stream_app
from benchmarks.common import PUBLIC_DATA, show

SENSORS = PUBLIC_DATA / "sensors"
FALSE_POSITIVE = 0.11  # NAB's standard profile


def skab():
    """Each series as its readings, its labels and its warm-up."""
    frames = (pd.read_csv(path, sep=";") for path in sorted(SENSORS.glob("skab/*/*.csv")))
    return [
        (f.drop(columns=["anomaly", "changepoint"]), f.anomaly.to_numpy() > 0, 400) for f in frames if "anomaly" in f
    ]


def nab(pattern):
    windows, found = json.loads((SENSORS / "nab/labels/combined_windows.json").read_text()), []
    for path in sorted(SENSORS.glob(f"nab/data/{pattern}/*.csv")):
        frame = pd.read_csv(path, parse_dates=["timestamp"])
        spans = [frame.timestamp.between(*span) for span in windows[f"{path.parent.name}/{path.name}"]]
        found.append((frame, np.any([np.zeros(len(frame), bool), *spans], axis=0), min(750, int(0.15 * len(frame)))))
    return found


def aucs(series, stretch=lambda: 1, **options):
    found = []
    for frame, labels, usual in series:
        warmup = int(usual * stretch())
        found.append(roc_auc_score(labels[warmup:], stream_app.score(frame, warmup=warmup, **options).score[warmup:]))
    return np.array(found)


def nab_score(series):
    """A detection is an episode's opening, dated at the reading that opened it."""
    total = windows = 0
    for frame, labels, warmup in series:
        episodes = stream_app.score(frame, warmup=warmup).attrs["episodes"]
        opened = np.searchsorted(frame.timestamp, [np.datetime64(e["started_at"][:-1]) for e in episodes])
        spans = np.flatnonzero(np.diff(labels, prepend=False, append=False)).reshape(-1, 2)
        spans = spans[spans[:, 1] > warmup]
        for start, end in spans:
            inside = opened[(opened >= start) & (opened < end)]
            total += _sigmoid((inside[0] - end) / (end - start)) / _sigmoid(-1) if len(inside) else -1
        for row in opened[~labels[opened]] if len(opened) else ():
            start, end = next((span for span in spans[::-1] if span[1] <= row), (None, None))
            total += FALSE_POSITIVE * (-1 if end is None else _sigmoid((row - end + 1) / (end - start - 1)))
        windows += len(spans)
    return 100 * (total + windows) / (2 * windows)


def _sigmoid(position):
    return -1 if position > 3 else 2 / (1 + np.exp(5 * position)) - 1


def main():
    logging.disable()
    labelled = {"SKAB": skab(), "NAB real": [each for each in nab("real*") if each[1][each[2] :].any()]}
    for name, series in labelled.items():
        usual, random = aucs(series), np.random.default_rng(0)
        varied = np.mean([aucs(series, lambda: random.uniform(0.6, 1.15)) for _ in range(5)])  # noqa: B023
        show(f"{name}: mean ROC-AUC of {len(series)} series", f"{usual.mean():.3f}")
        show("  of those seen in development / the others", f"{usual[::2].mean():.3f} / {usual[1::2].mean():.3f}")
        show("  with warm-ups of 0.6 to 1.15 times the length", f"{varied:.3f}")
        show("  with --method timeeval", f"{aucs(series, method='timeeval').mean():.3f}")
    flags, truth = np.concatenate(
        [[stream_app.score(frame).anomaly[400:] > 0, labels[400:]] for frame, labels, _ in labelled["SKAB"]], axis=1
    )
    f1 = 2 * (flags & truth).sum() / (flags.sum() + truth.sum())
    show("SKAB: F1, false alarms", f"{f1:.3f}, {flags[~truth].mean():.1%}")
    show(f"NAB standard profile, the {len(nab('*'))} series here", f"{nab_score(nab('*')):.1f}")
