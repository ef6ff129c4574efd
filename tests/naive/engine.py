"""The engine as docs/methods.md defines it, with dicts and sets. Times are in seconds."""

import math
from collections import defaultdict

from stream_app.records.batch import Signal


class NaiveEngine:
    def __init__(self, rules, window, grace, min_probability):
        self.rules = sorted(
            (rule for rule in rules if rule.probability >= min_probability), key=lambda rule: rule.rank()
        )
        self.window, self.grace = window, grace
        self.clock, self.closed_to = defaultdict(lambda: -math.inf), defaultdict(lambda: -math.inf)
        self.seen, self.pending = defaultdict(set), defaultdict(dict)
        self.out_of_service = set()
        self.outputs, self.late = [], []

    def take(self, time, source, alarm):
        if alarm == Signal.QUIET:
            self.close(source, time)
        elif alarm in list(Signal):
            self.maintain(time, source, alarm)
        elif (time // self.window + 1) * self.window + self.grace <= self.closed_to[source]:
            self.late.append((time, source, alarm))
        else:
            self.clock[source] = max(self.clock[source], time)
            self.close(source, time)
            if source not in self.out_of_service and alarm not in self.seen[source, time // self.window]:
                self.raise_alarm(time, source, alarm)

    def maintain(self, time, source, signal):
        if signal == Signal.IN_SERVICE:
            self.out_of_service.discard(source)
            return
        if signal == Signal.OUT_OF_SERVICE:
            self.out_of_service.add(source)
        for (target, _, _), pending in self.pending[source].items():
            if time < (target + 1) * self.window and (signal == Signal.OUT_OF_SERVICE or pending["issued"] <= time):
                pending["otherwise"] = "prevented"

    def close(self, source, time):
        self.closed_to[source] = max(self.closed_to[source], time)
        for key in sorted(self.pending[source], key=lambda key: key[0]):
            if (closes := (key[0] + 1) * self.window + self.grace) <= time:
                pending = self.pending[source].pop(key)
                self.emit(source, key, closes, pending, result=pending["otherwise"], lead_seconds=None)

    def raise_alarm(self, time, source, alarm):
        window, clock = time // self.window, self.clock[source]
        seen = self.seen[source, window]
        seen.add(alarm)
        for key in [key for key in self.pending[source] if key[:2] == (window, alarm)]:
            pending = self.pending[source].pop(key)
            self.emit(source, key, clock, pending, result="hit", lead_seconds=time - pending["issued"])
        for rule in self.rules:
            key = (window + rule.horizon, rule.alarm, rule.horizon)
            if alarm in rule.because and seen.issuperset(rule.because) and key[0] * self.window > clock:
                new = {"issued": clock, "probability": 0, "revision": 0, "otherwise": "miss"}
                pending = self.pending[source].setdefault(key, new)
                if rule.probability > pending["probability"]:
                    pending.update(probability=rule.probability, revision=pending["revision"] + 1)
                    fields = {
                        "revision": pending["revision"],
                        "repeat": rule.alarm in seen,
                        "because": list(rule.because),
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
                "window_start": target * self.window,
                "window_end": (target + 1) * self.window,
                "horizon": horizon,
                **fields,
            }
        )
