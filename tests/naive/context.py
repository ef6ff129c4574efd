"""Items as docs/methods.md defines them, from a plain list of each source's alarms. Times are in seconds."""

import math
from collections import defaultdict

from stream_app.rules.items import PAST, Item, Kind

QUARTERS = (Kind.FIRST_QUARTER, Kind.SECOND_QUARTER, Kind.THIRD_QUARTER, Kind.LAST_QUARTER)


class NaiveContext:
    def __init__(self, window):
        self.window, self.week = window, math.ceil(7 * 86_400 / window)
        self.items, self.first_window = {}, {}
        self.came = defaultdict(lambda: defaultdict(list))  # by source and alarm, a window for each time

    def observe(self, time, source, alarm, is_own):
        """Gives the items that this makes true."""
        window, share = int(time // self.window), time % self.window / self.window
        self.first_window.setdefault(source, window)
        true = set() if (source, window) in self.items else self.past(source, window)
        came = self.came[source][alarm]
        is_first = max(came, default=-math.inf) < window - self.week >= self.first_window[source]
        came += [window] * is_own
        kinds = {
            Kind.NOW: True,
            Kind.TWICE: came.count(window) >= 2,
            Kind.THRICE: came.count(window) >= 3,
            Kind.FIVE_TIMES: came.count(window) >= 5,
            QUARTERS[int(share * 4)]: True,
            Kind.SECOND_HALF: share >= 0.5,
            Kind.LAST_TENTH: share >= 0.9,
            Kind.FIRST_IN_A_WEEK: is_first,
        }
        true |= {Item(alarm, kind) for kind, holds in (kinds if is_own else {Kind.IN_AREA: True}).items() if holds}
        added = true - self.items.setdefault((source, window), set())
        self.items[source, window] |= added
        return added

    def past(self, source, window):
        return {
            Item(alarm, kind)
            for alarm, came in self.came[source].items()
            for kind, (least, windows) in PAST.items()
            if len({earlier for earlier in came if window - windows <= earlier < window}) >= least
        }


class NaiveAreas:
    def __init__(self, areas):
        self.areas, self.joined = areas, {}

    def others(self, source):
        area = self.joined[source] = self.areas.get(source)
        return [other for other, own in self.joined.items() if area and own == area and other != source]


def items_by_cell(events, window, areas=None):
    """For events in time order."""
    context, relay = NaiveContext(window), NaiveAreas(areas or {})
    for time, source, alarm in events:
        for hearer in [source, *relay.others(source)]:
            context.observe(time, hearer, alarm, hearer == source)
    return context.items
