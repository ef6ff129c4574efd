"""What a run of events brought about, and running totals of that."""

from collections import Counter
from dataclasses import dataclass, field
from operator import attrgetter

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.engine.json_lines import to_json_lines
from stream_app.engine.outputs import PREDICTION, RESULTS, Outputs
from stream_app.records.batch import AlarmBatch
from stream_app.records.health import Health
from stream_app.records.messages import Anomaly, Notice
from stream_app.records.times import from_datetime


@dataclass
class Results:
    outputs: list[Outputs] = field(default_factory=list)  # the engine in use comes last
    notices: list[Notice] = field(default_factory=list)
    symptoms: AlarmBatch | None = None
    late: Array = field(default_factory=lambda: np.empty(0, int))  # rows of alarms whose window had closed
    surplus: Array = field(default_factory=lambda: np.empty(0, int))  # rows with a channel beyond the limits
    skipped: Counter[str] = field(default_factory=Counter)

    def placed_notices(self) -> tuple[list[Notice], Array]:
        """In time order, each with the place among the last outputs before which it belongs."""
        notices = sorted(self.notices, key=attrgetter("time"))
        times = np.array([from_datetime(notice.time) for notice in notices], np.int64)
        return notices, np.searchsorted(np.maximum.accumulate(self.outputs[-1].records["issued"]), times)

    def json_lines(self) -> bytes | memoryview:
        *earlier, lines = [to_json_lines(outputs) for outputs in self.outputs]
        if not self.notices and not earlier:
            return lines.content.data
        notices, places = self.placed_notices()
        parts: list[bytes | memoryview] = [part.content.data for part in earlier]
        content, start = lines.content.data, 0
        for notice, cut in zip(notices, lines.starts[places].tolist(), strict=True):
            parts += [content[start:cut], msgspec.json.encode(notice), b"\n"]
            start = cut
        return b"".join([*parts, content[start:]])

    def counts(self) -> Counter[tuple[str, str]]:
        """By kind and label, as in the metrics."""
        counts = Counter({("skipped", reason): count for reason, count in self.skipped.items()})
        for outputs in self.outputs:
            kind = outputs.records["kind"]
            issued, *outcomes = np.bincount(kind, minlength=len(RESULTS)).tolist()
            first = int(np.count_nonzero((kind == PREDICTION) & (outputs.records["revision"] == 1)))
            counts.update({("predictions", "first"): first, ("predictions", "revision"): issued - first})
            counts.update({("outcomes", str(name)): count for name, count in zip(RESULTS[1:], outcomes, strict=True)})
        for notice in self.notices:
            if isinstance(notice, Health):
                counts["health", "alert" if notice.alert else "estimate"] += 1
            else:
                counts["anomalies" if isinstance(notice, Anomaly) else "floods", notice.event] += 1
        return counts


def summarise(counts: Counter[tuple[str, str]]) -> str:
    first, revisions = counts["predictions", "first"], counts["predictions", "revision"]
    hits, misses, prevented, unknown = (counts["outcomes", str(name)] for name in RESULTS[1:])
    sentences = [
        f"{first:,} predictions and {revisions:,} revisions: {hits:,} hits, {misses:,} misses, "
        + f"{prevented:,} prevented, " * bool(prevented)
        + f"{first - hits - misses - prevented - unknown:,} still open."
    ]
    sentences += [f"Precision {hits / (hits + misses):.1%}."] if hits + misses else []
    others = {
        ("floods", "start"): "Floods: {:,}.",
        ("anomalies", "opened"): "Anomaly episodes: {:,}.",
        ("health", "alert"): "Alerts of low life: {:,}.",
        ("skipped", "out of service"): "Skipped {:,} events of sources out of service.",
    }
    return " ".join(sentences + [text.format(counts[key]) for key, text in others.items() if counts[key]])
