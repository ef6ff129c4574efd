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
