"""cSPADE's text format: a sequence, a time, a number of items and the items, on each line."""

import re
from pathlib import Path

from stream_app.errors import InputError, shorten
from stream_app.files.limits import MAX_LINE_BYTES
from stream_app.records.batch import AlarmBatch

_LINE = re.compile(r"\s*(\S+)\s+(-?\d{1,15})\s+(\d{1,9})\s+(\S.*)")


def is_sequence_file(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as text:
        first = _LINE.match(text.read(1 << 16).lstrip())
    return bool(first and len(first[4].split()) == int(first[3]))


def read_sequence_file(path: Path) -> AlarmBatch:
    """Times stay in the file's own units."""
    times: list[int] = []
    sequences: list[str] = []
    items: list[str] = []
    with path.open(encoding="utf-8-sig", errors="backslashreplace") as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_BYTES + 1), ""), 1):
            if len(line) > MAX_LINE_BYTES:
                raise InputError(f"{path}, line {number}: it is longer than {MAX_LINE_BYTES >> 20} MiB, the limit.")
            if line.isspace():
                continue
            fields = _LINE.match(line)
            if not fields or len(term := fields[4].split()) != int(fields[3]):
                raise InputError(
                    f"{path}, line {number}: {shorten(line.strip())} is not: sequence, time, count, items."
                )
            times += [int(fields[2])] * len(term)
            sequences += [fields[1]] * len(term)
            items += term
    return AlarmBatch.from_names(times, sequences, items)
