"""Frequent sequences from a file in cSPADE's format to Python objects, beside pycspade.

pycspade 0.6.6 gives only sequences whose terms are single items, so Forewarn is asked for just those.
"""

import os

import numpy as np
from pycspade.helpers import spade

from benchmarks.common import FOLDER, best_of, show
from stream_app.files.sequences import read_sequence_file
from stream_app.records.batch import AlarmBatch
from stream_app.sequences.mining import in_windows, mine_sequences
from stream_app.sequences.settings import SequenceSettings
from stream_app.simulator.log import START, simulate
from stream_app.simulator.plant import WINDOW, build_plant

CASES = {
    "20,000 short sequences": (20_000, 300_000, SequenceSettings(max_items=1, min_support=0.005)),
    "1,000 longer ones": (1000, 40_000, SequenceSettings(max_items=1, min_support=0.05)),
    "the same, gap at most 3": (1000, 40_000, SequenceSettings(max_items=1, min_support=0.005, max_gap=3)),
}


def write(log: AlarmBatch, path):
    terms = {}
    for source, time, alarm in np.unique(
        np.column_stack([log.source, log.time - START // WINDOW, log.alarm]), axis=0
    ).tolist():
        terms.setdefault((source + 1, time + 1), []).append(alarm + 1)
    path.write_text(
        "".join(
            f"{source} {time} {len(items)} {' '.join(map(str, items))}\n" for (source, time), items in terms.items()
        )
    )


def main():
    os.chdir(FOLDER)  # pycspade leaves files where it runs
    for name, (sources, alarms, settings) in CASES.items():
        write(in_windows(simulate(build_plant(sources), alarms, 2), WINDOW), path := FOLDER / "sequences.txt")
        ours, found = best_of(
            3, lambda path=path, settings=settings: mine_sequences(read_sequence_file(path), settings)
        )
        options = {"filename": str(path), "support": settings.min_support, "maxgap": settings.max_gap}
        options |= {"maxsize": 100, "maxlen": 100}
        theirs, result = best_of(1, lambda options=options: spade(**options))
        expected = {
            ",".join("{" + ",".join(sorted(map(str, term.elements))) + "}" for term in each.items): each.noccurs
            for each in result["mined_objects"]
        }
        assert expected == dict(zip(found.sequence, found.count, strict=True))
        show(
            f"{name}: {len(found.count):,} equal",
            f"{ours:.2f} s; pycspade {theirs:.2f} s; {theirs / ours:.1f} times (target 2)",
        )
