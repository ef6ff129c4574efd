"""Forewarn's windowing and matching with dicts and sets, for plain items in time order. All peers share it.

It needs only the standard library, and a source's state is plain JSON, so that any framework can keep it.
"""

import json
import math
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

GRACE = 60


def _probabilities(curve):
    """By score, worked out once."""
    knots = [(score, 100 * math.log(rate / (1 - rate))) for score, rate in curve]

    def calibrated(score):
        if score <= knots[0][0] or score >= knots[-1][0]:
            (at, value), slope = (knots[0], 1) if score <= knots[0][0] else (knots[-1], 1 / 4)
        else:
            (at, value), (end, top) = next(pair for pair in pairwise(knots) if pair[1][0] > score)
            slope = (top - value) / (end - at)
        return min(score, value + slope * (score - at))

    return {score: round(1e4 / (1 + math.exp(-calibrated(score) / 100))) / 1e4 for score in range(-1200, 801)}


class Matcher:
    def __init__(self, model_file, min_probability=0.5):
        model = json.loads(Path(model_file).with_suffix(".json").read_bytes())
        self.window = model["window"] // 1_000_000
        self.min_probability = min_probability
        self.by_alarm, self.forecasts = defaultdict(list), {}
        curves = {tuple(forecast["horizon"]): forecast for forecast in model["forecasts"]}
        for rule in model["rules"]:
            assert all(kind == "now" for _, kind in rule["items"]) and rule["horizon"][0] == rule["horizon"][1]
            because, key = frozenset(alarm for alarm, _ in rule["items"]), (rule["alarm"], rule["horizon"][0])
            bias = round(curves[tuple(rule["horizon"])]["biases"][rule["alarm"]] * 100)
            self.forecasts.setdefault(key, (bias, []))[1].append((because, round(rule["weight"] * 100)))
            for alarm in because:
                self.by_alarm[alarm].append((because, key))
        self.probability = {horizon[0]: _probabilities(forecast["curve"]) for horizon, forecast in curves.items()}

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
            for predicted, horizon in {key for because, key in rules if because <= seen}:
                bias, weighted = self.forecasts[predicted, horizon]
                score = bias + sum(weight for because, weight in weighted if because <= seen)
                probability = self.probability[horizon][min(max(score, -1200), 800)]
                if probability >= self.min_probability:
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
