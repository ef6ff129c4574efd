"""The flood watcher with a Python object for everything, recounting at each step."""

import math
from dataclasses import dataclass, field

from stream_app.records.batch import Signal

PERIOD = 600


def _share(pattern, item):
    return next((m.share for m in pattern.members if (m.source, m.alarm) == item), 0.0)


def _member(pattern, item):
    """Its share, place and spread."""
    size = sum(m.share for m in pattern.members)
    for m in pattern.members:
        if (m.source, m.alarm) == item:
            sightings = m.share * pattern.floods
            return m.share, m.place, (m.spread * sightings + 2 + size / 4) / (sightings + 2) + 0.5
    return 0.0, 0.0, 1.0


def _score(pattern, patterns, items, is_whole):
    score, size = math.log(pattern.floods), sum(m.share for m in pattern.members)
    if is_whole:
        for item in {(m.source, m.alarm) for other in patterns for m in other.members} | set(items):
            chance = min(max(_share(pattern, item), 0.02), 0.98)
            score += math.log(chance if item in items else 1 - chance)
        return score
    for position, item in enumerate(items):
        share, place, spread = _member(pattern, item)
        in_place = share / (2 * spread) * math.exp(-abs(position - place) / spread)
        score += math.log(max(in_place, share * 0.2 / max(size, 1), 0.002))
    return score


def _still_to_come(pattern, item, passed):
    share, place, spread = _member(pattern, item)
    share *= pattern.floods / (pattern.floods + 1)
    overdue = (passed - 0.5 - place) / spread
    later = share * (math.exp(-overdue) / 2 if overdue > 0 else 1 - math.exp(overdue) / 2)
    return later / (1 - share + later)


def match(patterns, items, is_whole):
    """The pattern's name, the similarity, and the chance of each expected alarm."""
    patterns = [pattern for pattern in patterns if len(items) >= pattern.opening]
    if not patterns:
        return None, None, {}
    scores = [_score(pattern, patterns, items, is_whole) for pattern in patterns]
    best = patterns[scores.index(max(scores))]
    other_size = sum(m.share for m in best.members) if is_whole else len(items)
    similarity = 2 * sum(_share(best, item) for item in items) / (len(items) + other_size)
    if similarity < 0.6:
        return None, None, {}
    weights = [math.exp(score - max(scores)) for score in scores]
    chances = {
        item: sum(w * _still_to_come(p, item, len(items)) for w, p in zip(weights, patterns, strict=True))
        / sum(weights)
        for item in [(m.source, m.alarm) for m in best.members]
        if item not in items and not is_whole
    }
    return best.name, similarity, {item: chance for item, chance in chances.items() if chance >= 0.5}


@dataclass
class Area:
    clock: float = -math.inf
    reckoned: float = -math.inf
    heard: bool = False
    alarms: list = field(default_factory=list)  # time and item, in time order
    flood: list | None = None  # its items as they came
    started: float = 0
    said: list = field(default_factory=list)  # the pattern and the number of different alarms, for each message

    def end(self):
        return self.alarms[-5][0] + PERIOD


class Watcher:
    """Times are seconds. A message is (area, event, time, started, revision, alarms, pattern, similarity, expected)."""

    def __init__(self, patterns, area_of):
        self.patterns, self.area_of = patterns, area_of
        self.by_source = any(member.source for pattern in patterns for member in pattern.members)
        self.areas, self.out_of_service, self.messages = {}, set(), []

    def take(self, time, source, alarm):
        name = self.area_of.get(source) or source
        if alarm == Signal.OUT_OF_SERVICE:
            self.out_of_service.add(source)
        elif alarm == Signal.IN_SERVICE:
            self.out_of_service.discard(source)
        elif alarm == Signal.QUIET:
            self._move(name, time)
        elif not alarm.startswith("\0") and source not in self.out_of_service:
            self._move(name, time)
            self._count(name, time, (source if self.by_source else "", alarm))

    def advance(self, time):
        for name in self.areas:
            self._move(name, time)

    def tick(self, elapsed):
        for name, area in self.areas.items():
            area.reckoned += 0 if area.heard else elapsed
            area.heard = False
            self._end(name, area.reckoned)

    def _move(self, name, time):
        area = self.areas.setdefault(name, Area())
        self._end(name, time)
        area.clock = area.reckoned = max(area.clock, time)
        area.heard = True

    def _end(self, name, time):
        area = self.areas[name]
        if area.flood and area.end() <= time:
            area.clock = area.end()
            self._say(name, "end")
            area.flood = None

    def _count(self, name, time, item):
        area = self.areas[name]
        if time <= area.clock - PERIOD:
            return
        area.alarms = sorted([*area.alarms, (time, item)], key=lambda alarm: alarm[0])
        recent = [item for time, item in area.alarms if time > area.clock - PERIOD]
        if area.flood:
            is_new = item not in area.flood
            area.flood.append(item)
            if is_new and len(set(area.flood)) >= 1.25 * area.said[-1][1]:
                self._say(name, "match")
        elif len(recent) > 10:
            area.flood, area.started, area.said = recent, area.clock, []
            self._say(name, "start")

    def _say(self, name, event):
        area = self.areas[name]
        items = list(dict.fromkeys(area.flood))
        found = match(self.patterns, items, event == "end")
        if event == "match" and found[0] == area.said[-1][0] and not (found[0] and len(items) >= 2 * area.said[-1][1]):
            return
        area.said.append((found[0], len(items)))
        self.messages.append((name, event, area.clock, area.started, len(area.said), len(area.flood), *found))
