"""An audit's measures, straight from their definitions. An event is (time, source, alarm, clear time or None)."""

from collections import Counter, defaultdict
from itertools import combinations

DAY = 86_400


def chattering(events):
    """The positions of the events that are in a minute with three of their tag."""
    by_tag, found = defaultdict(list), set()
    for position, (time, source, alarm, _) in enumerate(events):
        by_tag[source, alarm].append((time, position))
    for own in by_tag.values():
        for start, _ in own:
            minute = {position for time, position in own if start <= time < start + 60}
            found |= minute if len(minute) >= 3 else set()
    return found


def fleeting(events, limit):
    brief = {n for n, (time, *_, cleared) in enumerate(events) if cleared is not None and cleared - time <= limit}
    return brief - chattering(events)


def flood_seconds(times, end):
    """Second by second."""
    counts, recent, flooded, total = Counter(times), 0, False, 0
    for second in range(min(times), end):
        recent -= counts[second - 600]
        flooded &= recent >= 5
        recent += counts[second]
        flooded |= recent > 10
        total += flooded
    return total


def most_stale_on_a_day(events):
    """For events that all clear."""
    days = defaultdict(set)
    for time, source, alarm, cleared in events:
        if cleared - time > DAY:
            for day in range((time + DAY) // DAY, cleared // DAY + 1):
                days[day].add((source, alarm))
    return max(map(len, days.values()), default=0)


def pairs_together(events):
    periods = defaultdict(set)
    for time, _, alarm, _ in events:
        periods[alarm].add(time // 600)
    return {
        frozenset((one, other))
        for one, other in combinations(periods, 2)
        if len(periods[one] & periods[other]) >= max(10, 0.9 * len(periods[one]), 0.9 * len(periods[other]))
    }
