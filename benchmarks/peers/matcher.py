"""Forewarn's windowing and matching with dicts and sets, for alarms in time order. All peers share it.

It needs only the standard library, and a source's state is plain JSON, so that any framework can keep it.
"""

import json
from collections import defaultdict
from pathlib import Path

GRACE = 60


class Matcher:
    def __init__(self, model_file, min_probability=0.5):
        model = json.loads(Path(model_file).read_bytes().partition(b"\n")[2])
        self.window = model["window"] // 1_000_000
        self.by_alarm = defaultdict(list)
        for rule in model["rules"]:  # the most probable first
            if rule["probability"] >= min_probability:
                for alarm in rule["because"]:
                    self.by_alarm[alarm].append(
                        (frozenset(rule["because"]), rule["alarm"], rule["horizon"], rule["probability"])
                    )

    @staticmethod
    def new_state():
        return {"window": None, "seen": {}, "pending": []}

    def take(self, state, time, source, alarm):
        """Outputs as (revision or result, source, alarm, target window, horizon, probability, time)."""
        window, outputs = time // self.window, []
        if window != state["window"]:
            state["window"], state["seen"] = window, {}
        is_new = alarm not in state["seen"]
        state["seen"][alarm] = 1
        if state["pending"]:
            oldest, kept = (time - GRACE) // self.window, []
            for pending in state["pending"]:
                predicted, target, horizon, probability, _ = pending
                if target < oldest:
                    outputs.append(
                        ("miss", source, predicted, target, horizon, probability, (target + 1) * self.window + GRACE)
                    )
                elif target == window and predicted == alarm:
                    outputs.append(("hit", source, predicted, target, horizon, probability, time))
                else:
                    kept.append(pending)
            state["pending"] = kept
        if is_new and len(rules := self.by_alarm.get(alarm, ())):
            seen = set(state["seen"])
            for because, predicted, horizon, probability in rules:
                if because <= seen:
                    self._predict(
                        state["pending"], [predicted, window + horizon, horizon], probability, source, time, outputs
                    )
        return outputs

    @staticmethod
    def _predict(pendings, key, probability, source, time, outputs):
        pending = next((pending for pending in pendings if pending[:3] == key), None)
        if pending is None:
            pendings.append(pending := [*key, 0, 0])
        if probability > pending[3]:
            pending[3:] = probability, pending[4] + 1
            outputs.append((pending[4], source, *key, probability, time))
