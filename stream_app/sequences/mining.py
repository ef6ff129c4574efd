"""All frequent sequences of a set of timed items."""

import math
from dataclasses import dataclass

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.errors import InputError
from stream_app.records.batch import AlarmBatch
from stream_app.rules.rows import Rows
from stream_app.sequences.growth import END, OUT_OF_ROOM, PATTERN, TALLY, TOO_MANY, Limits, Terms, Work, grow
from stream_app.sequences.settings import SequenceSettings
from stream_app.threads import in_parallel

_NO_LIMIT = 1 << 60
_PARTS = 8
_MAX_ENDS = 1 << 26


@dataclass(frozen=True)
class Sequences:
    """In columns, the most frequent first."""

    sequence: list[str]  # as in {D},{B,F},{A}
    support: list[float]
    count: list[int]
    terms: list[int]


def mine_sequences(events: AlarmBatch, settings: SequenceSettings) -> Sequences:
    """A source is a sequence, and its alarms of one time are a term."""
    total = int(np.count_nonzero(np.bincount(events.source)))
    support = max(1, math.ceil(round(settings.min_support * (1 if settings.min_support > 1 else total), 9)))
    others = (
        limit or _NO_LIMIT for limit in (settings.max_gap, settings.max_span, settings.max_terms, settings.max_items)
    )
    terms, limits = _terms(events, support), Limits._make([support, settings.min_gap, *others, _PARTS, 0])
    parts, count = [], 0
    for part in in_parallel(
        lambda part: _grow(terms, limits._replace(part=part), events.alarm_names, settings.max_results), range(_PARTS)
    ):
        parts.append(part)
        count += len(part[0])
        if count > settings.max_results:
            raise _too_many(settings.max_results)
    texts, found = [text for part, _ in parts for text in part], np.concatenate([part for _, part in parts])
    order = np.lexsort([found["terms"], -found["support"]])
    counts = found["support"][order]
    shares = np.round(counts / max(total, 1), 6)
    return Sequences(
        [texts[n] for n in order.tolist()], shares.tolist(), counts.tolist(), found["terms"][order].tolist()
    )


def _grow(terms: Terms, limits: Limits, names: list[str], most: int) -> tuple[list[str], Array]:
    room, status = 8 * len(terms.items.values) + 1000, OUT_OF_ROOM
    while status == OUT_OF_ROOM:
        work = Work(
            np.zeros(most + 1, PATTERN), np.empty(most + 1, np.int64), np.empty(room, END),
            np.empty(len(terms.time), END), np.zeros(len(names), TALLY), np.empty(len(names) + 1, np.int64),
            np.zeros(3, np.int64),
        )  # fmt: skip
        status = grow(terms, limits, work)
        if status == TOO_MANY or (status == OUT_OF_ROOM and room > _MAX_ENDS):
            raise _too_many(most)
        room *= 4
    found, texts = work.patterns[1 : work.sizes[0]], [""]
    for parent, item, last_size in zip(
        *(found[name].tolist() for name in ("parent", "item", "last_size")), strict=True
    ):
        stem = f"{texts[parent][:-1]}," if last_size > 1 else f"{texts[parent]},{{" if parent else "{"
        texts.append(f"{stem}{names[item]}}}")
    return texts[1:], found


def _too_many(most: int) -> InputError:
    return InputError(
        f"There are more than {most:,} frequent sequences, or they are very long. "
        "Raise --min-support, or set --max-terms, --max-items, --max-gap or --max-span."
    )


def _terms(events: AlarmBatch, support: int) -> Terms:
    """Without the items that too few sequences have."""
    types = len(events.alarm_names)
    spread = np.bincount(np.unique(events.source.astype(np.int64) * types + events.alarm) % types, minlength=types)
    events = events.take(spread[events.alarm] >= support)
    events = events.take(np.lexsort([events.alarm, events.time, events.source]))
    opens = (np.diff(events.source, prepend=-1) != 0) | (np.diff(events.time, prepend=0) != 0)
    kept = opens | (np.diff(events.alarm, prepend=-1) != 0)
    starts = np.append(np.flatnonzero(opens[kept]), kept.sum())
    return Terms(events.source[opens], events.time[opens], Rows(starts, events.alarm[kept]))


def in_windows(log: AlarmBatch, window: int) -> AlarmBatch:
    """With times counted in windows."""
    return msgspec.structs.replace(log, time=log.time // max(window, 1))
