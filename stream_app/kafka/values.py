"""The values of reading messages."""

from itertools import chain
from typing import Any

import numpy as np

from stream_app.kafka.fields import Scalar
from stream_app.records.names import encode, fault_in, tidy
from stream_app.records.readings import Values, to_cycles, to_numbers


def gather_values(
    mappings: list[dict[str, Any] | None], channels: list[Scalar], singles: list[Scalar], cycles: list[Scalar]
) -> tuple[Values, dict[int, str]]:
    """A message has a mapping, or a channel and a single value. Also gives what is wrong with any, by its row."""
    problems, rows = {}, [mapping or {} for mapping in mappings]
    for row in range(len(rows)) if None in mappings else ():
        if channels[row] is not None:
            rows[row] = rows[row] | {str(channels[row]): singles[row]}
        elif mappings[row] is None:
            problems[row] = "no values"
    given, spellings = encode(list(chain.from_iterable(rows)))
    codes, names = encode([tidy(name) for name in spellings])
    channel, value = codes[given], to_numbers(list(chain.from_iterable(map(dict.values, rows))))
    owner = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    faults = [fault_in(name, "channel") for name in names]
    for cell in np.flatnonzero(np.array(list(map(bool, faults)), bool)[channel]).tolist():
        problems[int(owner[cell])] = faults[channel[cell]] or ""
    finite, cycle = np.isfinite(value), to_cycles(to_numbers(cycles))
    starts = np.searchsorted(owner[finite], np.arange(len(rows) + 1))
    return Values(starts, channel[finite], value[finite], cycle, names), problems
