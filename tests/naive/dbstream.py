"""DBSTREAM as the paper states it, with every weight faded at every step."""

import math
from itertools import combinations

import numpy as np


class PlainDbstream:
    def __init__(self, radius, fading, gap, alpha, min_weight):
        self.radius, self.factor, self.gap, self.alpha, self.min_weight = radius, 2**-fading, gap, alpha, min_weight
        self.centres, self.weights, self.shared, self.steps = {}, {}, {}, 0

    def learn(self, point):
        """Gives the cluster that the point is assigned to. A cluster is named by the step that founded it."""
        self.steps += 1
        self.weights = {name: weight * self.factor for name, weight in self.weights.items()}
        self.shared = {pair: density * self.factor for pair, density in self.shared.items()}
        distances = {name: math.dist(centre, point) for name, centre in self.centres.items()}
        near = [name for name, distance in distances.items() if distance < self.radius]
        if not near:
            self.centres[self.steps], self.weights[self.steps] = point, 1.0
        for name in near:
            self.weights[name] += 1
        for pair in combinations(near, 2):
            self.shared[pair] = self.shared.get(pair, 0) + 1
        moved = {
            name: self.centres[name]
            + math.exp(-4.5 * (distances[name] / self.radius) ** 2) * (point - self.centres[name])
            for name in near
        }
        if all(math.dist(*pair) >= 0.9 * self.radius for pair in combinations(moved.values(), 2)):
            self.centres |= moved
        if self.steps % self.gap == 0:
            weak = self.factor**self.gap
            self.weights = {name: weight for name, weight in self.weights.items() if weight > weak * (1 + 1e-9)}
            self.centres = {name: self.centres[name] for name in self.weights}
            self.shared = {
                pair: density
                for pair, density in self.shared.items()
                if density >= self.alpha * weak * (1 - 1e-9) and set(pair) <= self.weights.keys()
            }
        return min(near, key=distances.get) if near else self.steps

    def macro_weights(self):
        groups = {name: {name} for name, weight in self.weights.items() if weight >= self.min_weight}
        for (one, other), density in self.shared.items():
            if {one, other} <= groups.keys() and density / (
                (self.weights[one] + self.weights[other]) / 2
            ) >= self.alpha:
                groups |= dict.fromkeys(joined := groups[one] | groups[other], joined)
        return {name: sum(self.weights[member] for member in group) for name, group in groups.items()}


def timeeval_scores(table, length, **parameters):
    scaled, clusters = (table - table.min(axis=0)) / np.ptp(table, axis=0), PlainDbstream(**parameters)
    assigned = [clusters.learn(scaled[start : start + length].ravel()) for start in range(len(table) - length + 1)]
    weights = clusters.macro_weights()
    scores = [-weights.get(name, 0) for name in assigned]
    return [np.mean(scores[max(0, point - length + 1) : point + 1]) for point in range(len(table))]


def summary(softened, length):
    """Of the subsequence that ends with the last value."""
    whole, quarter, latest = (softened[-max(length // part, 1) :].mean() for part in (1, 4, 16))
    levels = [whole, latest - quarter, latest]
    return levels + [np.sqrt((np.diff(softened)[-max(length // part, 1) :] ** 2).mean()) for part in (1, 4)]
