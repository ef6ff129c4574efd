"""The recurring floods of an audit."""

from typing import Literal, NamedTuple

import numpy as np

from stream_app.audit.consoles import Consoles
from stream_app.audit.episodes import Episodes, changes, find_floods
from stream_app.audit.findings import Patterns, Recurrence
from stream_app.audit.learning import MAX_FLOODS, recurring
from stream_app.audit.patterns import FloodPattern, label
from stream_app.compiled import Array
from stream_app.records.batch import AlarmBatch
from stream_app.records.times import to_datetime

MIN_CASCADE = 3  # a flood of fewer different alarms is chatter


class Recurring(NamedTuple):
    within: Literal["console", "source"]
    floods: Episodes
    patterns: list[tuple[FloodPattern, Array]]

    def cascades(self) -> list[tuple[FloodPattern, Array]]:
        return [(pattern, floods) for pattern, floods in self.patterns if len(pattern.usual()) >= MIN_CASCADE]

    def figures(self) -> Patterns:
        found = []
        for pattern, numbers in self.patterns:
            floods, leader = self.floods.take(numbers), pattern.leader()
            alarms, last_seen = int((floods.stop - floods.first).sum()), to_datetime(floods.started.max())
            first = label(leader.source, leader.alarm), leader.first
            found.append(Recurrence(pattern.name, pattern.floods, alarms, *first, last_seen, pattern.members))
        return Patterns(self.within, min(len(self.floods.first), MAX_FLOODS), found)


def find_recurring(log: AlarmBatch, consoles: Consoles, floods: Episodes) -> Recurring:
    """Among the consoles' floods; or among single sources' own, if a busy console hides more patterns than it shows."""
    choices = [Recurring("console", floods, recurring(log, floods))]
    if len(log.source_names) > len(consoles.names):
        own = find_floods(log.time, log.source)
        choices.append(Recurring("source", own, recurring(log, own)))
    return max(choices, key=lambda choice: sum(pattern.floods for pattern, _ in choice.cascades()))


def followers(log: AlarmBatch, pattern: FloodPattern, floods: Episodes, left: Array) -> Array:
    """Of the rows left, those of the pattern's usual alarms in these floods, but for the first in each."""
    rows, flood = floods.rows()
    kinds, usual = len(log.alarm_names), pattern.usual()
    keys = log.alarm[rows] + (log.source[rows].astype(np.int64) * kinds if usual[0].source else 0)
    wanted = [
        log.alarm_names.index(member.alarm) + (log.source_names.index(member.source) * kinds if member.source else 0)
        for member in usual
    ]
    is_usual = np.isin(keys, wanted) & left[rows]
    return np.asarray(rows[is_usual][~changes(flood[is_usual])])
