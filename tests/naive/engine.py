"""The engine as docs/methods.md defines it, with dicts and sets. Times are in seconds."""

import math
from collections import defaultdict
from itertools import groupby

from stream_app.records.batch import Signal
from stream_app.rules.items import Item, Kind
from tests.naive.context import NaiveAreas, NaiveContext
from tests.support import BIAS


class NaiveEngine:
    def __init__(self, rules, window, grace, min_probability, min_lead, areas):
        self.rules = sorted(rules, key=lambda rule: (rule.horizon, rule.alarm, rule.rank()))
        self.window, self.grace, self.min_probability, self.min_lead = window, grace, min_probability, min_lead
        self.clock, self.closed_to = defaultdict(lambda: -math.inf), defaultdict(lambda: -math.inf)
        self.context, self.areas, self.pending = NaiveContext(window), NaiveAreas(areas), defaultdict(dict)
        self.out_of_service = set()
        self.outputs, self.late = [], []
        self.relayed = {item.alarm for rule in rules for item in rule.items if item.kind is Kind.IN_AREA}

    def take(self, time, source, alarm):
        if alarm == Signal.QUIET:
            for member in [source, *(self.areas.others(source) if source in self.areas.joined else ())]:
                self.close(member, time)
        elif alarm in list(Signal):
            self.maintain(time, source, alarm)
        else:
            others = self.areas.others(source)
            for hearer in [source, *others * (alarm in self.relayed)]:
                self.hear(time, hearer, alarm, is_own=hearer == source)

    def hear(self, time, source, alarm, is_own):
        if (time // self.window + 1) * self.window + self.grace <= self.closed_to[source]:
            self.late += [(time, source, alarm)] * is_own
            return
        self.clock[source] = max(self.clock[source], time)
        self.close(source, time)
        if source not in self.out_of_service:
            self.settle(time, source, alarm if is_own else None)
            self.predict(source, time // self.window, self.context.observe(time, source, alarm, is_own))

    def maintain(self, time, source, signal):
        if signal == Signal.IN_SERVICE:
            self.out_of_service.discard(source)
            return
        if signal == Signal.OUT_OF_SERVICE:
            self.out_of_service.add(source)
        for (target, _, _), pending in self.pending[source].items():
            if (
                pending["otherwise"]
                and time < (target + 1) * self.window
                and (signal == Signal.OUT_OF_SERVICE or pending["issued"] <= time)
            ):
                pending["otherwise"] = "prevented"

    def close(self, source, time):
        self.closed_to[source] = max(self.closed_to[source], time)
        for key in sorted(self.pending[source], key=lambda key: key[0]):
            if (closes := (key[0] + 1) * self.window + self.grace) <= time:
                pending = self.pending[source].pop(key)
                if pending["otherwise"]:
                    self.emit(source, key, closes, pending, result=pending["otherwise"], lead_seconds=None)

    def settle(self, time, source, alarm):
        for (last, predicted, horizon), pending in self.pending[source].items():
            has_begun = time >= pending["start"] if horizon.first else time > pending["start"]
            if predicted == alarm and pending["otherwise"] and has_begun and time < (last + 1) * self.window:
                lead = time - pending["issued"]
                self.emit(source, (last, alarm, horizon), self.clock[source], pending, result="hit", lead_seconds=lead)
                pending["otherwise"] = None

    def predict(self, source, window, added):
        seen, clock = self.context.items[source, window], self.clock[source]
        for (horizon, alarm), rules in groupby(self.rules, lambda rule: (rule.horizon, rule.alarm)):
            fired = [rule for rule in rules if seen.issuperset(rule.items)]
            probability = round(1 / (1 + math.exp(-min(8, BIAS + sum(rule.weight for rule in fired)))), 4)
            start = (window + horizon.first) * self.window if horizon.first else clock + self.min_lead
            in_time = (
                start > clock + self.min_lead if horizon.first else start < (window + horizon.last + 1) * self.window
            )
            if (
                any(added.intersection(rule.items) for rule in fired)
                and probability >= self.min_probability
                and in_time
            ):
                key = (window + horizon.last, alarm, horizon)
                new = {"issued": clock, "start": start, "probability": 0, "revision": 0, "otherwise": "miss"}
                pending = self.pending[source].setdefault(key, new)
                if probability > pending["probability"] and pending["otherwise"]:
                    pending.update(probability=probability, revision=pending["revision"] + 1)
                    because, *also = (list(rule.because) for rule in fired[:3])
                    fields = {
                        "revision": pending["revision"],
                        "repeat": Item(alarm) in seen,
                        "because": because,
                        "also": also,
                    }
                    self.emit(source, key, clock, pending, **fields)

    def emit(self, source, key, time, pending, **fields):
        target, alarm, horizon = key
        self.outputs.append(
            {
                "type": "outcome" if "result" in fields else "prediction",
                "source": source,
                "alarm": alarm,
                "probability": pending["probability"],
                "issued_at": time,
                "window_start": pending["start"],
                "window_end": (target + 1) * self.window,
                "horizon": horizon.last,
                **fields,
            }
        )
