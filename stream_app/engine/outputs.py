"""Predictions and outcomes as the kernel writes them."""

from dataclasses import dataclass

import numpy as np

from stream_app.compiled import Array, kernel, subkernel
from stream_app.engine.rulebook import Rulebook
from stream_app.engine.vocabulary import Vocabulary

PREDICTION, HIT, MISS, PREVENTED, UNKNOWN = range(5)
RESULTS = (None, "hit", "miss", "prevented", "unknown")
ID_LENGTH = 32

OUTPUT = np.dtype(
    [
        ("issued", "i8"),
        ("start", "i8"),
        ("window", "i8"),  # the last that it is about
        ("lead", "i8"),  # hits only
        ("source", "i4"),
        ("alarm", "i4"),
        ("first", "i4"),  # with `horizon`, the range of windows ahead
        ("horizon", "i4"),
        ("probability", "i4"),
        ("revision", "i4"),
        ("rule", "i4"),  # the most convincing that fired, or -1; predictions only, as is `repeat`
        ("second_rule", "i4"),
        ("third_rule", "i4"),
        ("repeat", "?"),
        ("kind", "u1"),
    ],
    align=True,
)


@dataclass(frozen=True)
class Outputs:
    records: Array  # OUTPUT, in the order issued
    late: Array  # the rows of the batch that came after their window had closed
    out_of_service: int  # how many of its alarms were passed over for that
    sources: Vocabulary
    alarms: Vocabulary
    rulebook: Rulebook

    def __len__(self) -> int:
        return len(self.records)

    def ids(self) -> Array:
        """Each record's id as a row of hexadecimal ASCII digits."""
        ids = np.empty((len(self), ID_LENGTH), np.uint8)
        _write_ids(self.records, self.sources.hashes, self.alarms.hashes, self.rulebook.model.window, ids)
        return ids


@dataclass
class Tally:
    """Running totals of outputs."""

    predictions: int = 0
    revisions: int = 0
    hits: int = 0
    misses: int = 0
    prevented: int = 0
    unknown: int = 0
    out_of_service: int = 0

    def add(self, outputs: Outputs) -> None:
        kind = outputs.records["kind"]
        issued, hits, misses, prevented, unknown = np.bincount(kind, minlength=len(RESULTS)).tolist()
        first = int(np.count_nonzero((kind == PREDICTION) & (outputs.records["revision"] == 1)))
        self.predictions += first
        self.revisions += issued - first
        self.hits += hits
        self.misses += misses
        self.prevented += prevented
        self.unknown += unknown
        self.out_of_service += outputs.out_of_service

    def summary(self) -> str:
        settled = self.hits + self.misses
        precision = f" Precision {self.hits / settled:.1%}." if settled else ""
        prevented = f"{self.prevented:,} prevented, " * bool(self.prevented)
        skipped = f" Skipped {self.out_of_service:,} alarms of sources out of service." * bool(self.out_of_service)
        still_open = self.predictions - settled - self.prevented - self.unknown
        return (
            f"{self.predictions:,} predictions and {self.revisions:,} revisions: {self.hits:,} hits, "
            f"{self.misses:,} misses, {prevented}{still_open:,} still open.{precision}{skipped}"
        )


@subkernel
def _stir(value: np.uint64) -> np.uint64:
    value = (value ^ value >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    value = (value ^ value >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    return value ^ value >> np.uint64(32)


@kernel
def _write_ids(records: Array, source_hashes: Array, alarm_hashes: Array, window: int, ids: Array) -> None:
    """Subscribers store ids, so this must give the same in every release."""
    for position in range(len(records)):
        record = records[position]
        for half in range(2):
            code = _stir(source_hashes[record["source"], half] + np.uint64(record["window"] * window))
            code = _stir(code + alarm_hashes[record["alarm"], half])
            code = _stir(code + np.uint64((window * 128 + record["first"]) * 128 + record["horizon"]))
            for place in range(16):
                digit = np.int64(code >> np.uint64(4 * place) & np.uint64(15))
                ids[position, 16 * half + place] = digit + (48 if digit < 10 else 87)
