"""The forward test on the public logs, with default settings and only the window given."""

import numpy as np

import stream_app
from benchmarks.common import PUBLIC_DATA, show

LOGS = {
    "telecom_18V": ("Alarm.csv", "1h"),
    "telecom_24V": ("Alarm.csv", "10m"),
    "wind": ("event_data.csv", "1h"),
    "azure": ("PdM_[ef]*.csv", "1d"),
    "accelerator": ("alarms.csv", "1h"),
}


def main():
    for name, (files, window) in LOGS.items():
        folder = PUBLIC_DATA / "alarms" / name
        if not folder.is_dir():
            show(name, "skipped: the public data is absent")
            continue
        evaluation = stream_app.evaluate(sorted(folder.glob(files)), window=window, forward_only=True)
        result = evaluation["forward"][0]
        overall, new = result["overall"]["model"], result["new_alarms"]["model"]
        figures = (
            overall["average_precision"],
            new["average_precision"],
            overall["recall_at_80"],
            result["overall"]["repeat"]["average_precision"],
        )
        show(
            f"{name}, {window}, horizon 1",
            "AP {:.3f}, on new alarms {:.3f}, R80 {:.3f}; repeating has AP {:.3f}".format(*figures),
        )
        for band in ("confident", "confident_first_revisions"):
            show(f"  {band.replace('_', ' ')}", "{predictions}: stated {stated}, true {true}".format(**result[band]))
        if (folder / "DAG.npy").exists():
            truth = np.load(folder / "DAG.npy")
            right, links = (
                sum(truth[int(edge["cause"]), int(edge["effect"])] for edge in evaluation["graph"]),
                truth.sum(),
            )
            complete = 2 * links / (len(truth) * (len(truth) - 1) + links)
            show(
                "  edge F1",
                f"{2 * right / (len(evaluation['graph']) + links):.3f}; the complete graph has {complete:.3f}",
            )
