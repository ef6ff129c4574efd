"""Clears and overlaps, a row at a time."""

from collections import Counter


def onsets_with_clears(rows):
    """From (time, source, alarm, is_clear) in time order: each onset with the time of its next clear, or None."""
    return [
        (time, source, alarm, next((t for t, *later in rows[n:] if later == [source, alarm, True]), None))
        for n, (time, source, alarm, is_clear) in enumerate(rows)
        if not is_clear
    ]


def united(files):
    """Each row as often as the file that has it most often."""
    rows = Counter()
    for file in files:
        rows |= Counter(file)
    return sorted(rows.elements())
