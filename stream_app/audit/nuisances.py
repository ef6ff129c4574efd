"""Alarms that come too often, too briefly or for too long."""

from dataclasses import dataclass

import numpy as np

from stream_app.audit.consoles import Consoles
from stream_app.audit.episodes import changes, grouped, within
from stream_app.audit.findings import LISTED, Named, Nuisance, Offender, Stale, Standing
from stream_app.compiled import Array
from stream_app.records.durations import DAY, HOUR, MINUTE
from stream_app.records.journal import AlarmJournal
from stream_app.records.times import NO_TIME, to_datetime

CHATTERS_AT = 3  # times in a minute


class Tags:
    """A log's onsets tag by tag. A tag is one alarm of one source.

    Findings are listed by subject: a tag, or where each source is a console, an alarm's name in all of them.
    """

    def __init__(self, journal: AlarmJournal, consoles: Consoles) -> None:
        self.log = log = journal.onsets
        by_source = grouped(log.source)
        self.order = by_source[grouped(log.alarm[by_source])]
        source, alarm = log.source[self.order], log.alarm[self.order]
        self.time, self.console = log.time[self.order], consoles.of_row[self.order]
        self.cleared = None if journal.cleared is None else journal.cleared[self.order]
        self.tag = np.cumsum(changes(alarm, source), dtype=np.int32) - 1
        self._by_name = consoles.kind == "source"
        self.subject = np.cumsum(changes(alarm), dtype=np.int32) - 1 if self._by_name else self.tag
        self.starts = np.append(np.flatnonzero(changes(self.subject)), len(log))  # by subject

    def named(self, subject: int) -> Named:
        source, alarm = self.names_at(self.starts[subject])
        return Named(None if self._by_name else source, alarm)

    def names_at(self, position: int) -> tuple[str, str]:
        row = self.order[position]
        return self.log.source_names[self.log.source[row]], self.log.alarm_names[self.log.alarm[row]]

    def of(self, subject: int) -> slice:
        return slice(self.starts[subject], self.starts[subject + 1])

    def worst(self, chosen: Array | slice) -> list[tuple[int, int]]:
        """The subjects with the most of these onsets, and how many."""
        counts = np.bincount(self.subject[chosen])
        subjects = np.flatnonzero(counts)
        subjects = subjects[np.argsort(-counts[subjects], kind="stable")[:LISTED]]
        return list(zip(subjects.tolist(), counts[subjects].tolist(), strict=True))

    def offenders(self, chosen: Array | slice) -> list[Offender]:
        named = [(self.named(subject), count) for subject, count in self.worst(chosen)]
        return [Offender(name.source, name.alarm, count, count / len(self.log)) for name, count in named]

    def nuisance(self, chosen: Array) -> Nuisance:
        subjects = self.subject[chosen]
        distinct = int(np.count_nonzero(changes(subjects)))
        return Nuisance(distinct, len(subjects), len(subjects) / len(self.log), self.offenders(chosen))


@dataclass(frozen=True)
class Chatter:
    onsets: Array  # each is one of three of its tag in a minute
    repeats: Array  # those but the first of each bout


def find_chatter(tags: Tags) -> Chatter:
    third = within(tags.time, tags.tag, CHATTERS_AT, MINUTE)
    repeats = third | np.roll(third, -1)
    return Chatter(repeats | np.roll(repeats, -1), repeats)


def find_fleeting(tags: Tags, cleared: Array, chatter: Chatter, limit: int) -> Array:
    return np.asarray((cleared >= tags.time) & (cleared <= tags.time + limit) & ~chatter.onsets)


def find_stale(tags: Tags, cleared: Array, consoles: Consoles) -> Stale:
    """An alarm with no clear is still active only if it never came again, and is not of a tag that never clears."""
    is_first, is_open = changes(tags.tag), cleared == NO_TIME
    ever_clears = np.bincount(tags.tag, ~is_open)[tags.tag] > 0
    still_active = is_open & np.roll(is_first, -1) & (is_first | ever_clears)
    until = np.where(still_active, consoles.end[tags.console], cleared)
    # Onsets that one clear ends are one spell.
    rows = np.flatnonzero((until > tags.time + DAY) & changes(tags.tag, until))
    since, until = tags.time[rows], until[rows]
    longest = [
        Standing(
            *tags.names_at(rows[n]), to_datetime(since[n]), float(until[n] - since[n]) / HOUR, bool(is_open[rows[n]])
        )
        for n in np.argsort(since - until, kind="stable")[:LISTED]
    ]
    days, steps = np.append(until // DAY + 1, since // DAY + 1), np.repeat([-1, 1], len(rows))
    at_once = np.cumsum(steps[np.lexsort([days, np.tile(tags.console[rows], 2)])])
    return Stale(len(rows), int(at_once.max(initial=0)), longest)
