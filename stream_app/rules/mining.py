"""From a log to validated rules. docs/methods.md gives the definitions."""

import math
from dataclasses import dataclass

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.errors import InputError
from stream_app.progress import Progress, unwatched
from stream_app.records.batch import AlarmBatch
from stream_app.records.durations import format_duration
from stream_app.rules.calibration import calibrate
from stream_app.rules.evidence import Bar, default_significance
from stream_app.rules.folds import Folds, count_items
from stream_app.rules.observations import Observations, observe
from stream_app.rules.pairs import Pairs
from stream_app.rules.rule import Rule
from stream_app.rules.search import Candidates, search
from stream_app.rules.settings import Budget, MiningSettings
from stream_app.rules.threads import MAX_THREADS
from stream_app.rules.validation import Forms, shorter_forms, validate


class Effort(msgspec.Struct, frozen=True):
    """What one horizon's search took."""

    horizon: int
    min_support: int
    raised_for: Budget | None
    work: int


@dataclass(frozen=True)
class Mined:
    rules: list[Rule]
    observations: int
    significance: float
    efforts: list[Effort]


def mine(log: AlarmBatch, window: int, settings: MiningSettings, progress: Progress = unwatched) -> Mined:
    """Mine and validate each horizon of a log that is in time order."""
    _require_enough_windows(log, window, settings)
    progress("Cutting windows", 0)
    observations = observe(log, window)
    folds = Folds.cut(observations, settings.folds)
    progress("Cutting windows", 1)
    frequent_types = int(np.count_nonzero(observations.counts >= settings.min_support))
    significance = settings.significance or default_significance(frequent_types)
    bar = Bar(settings.min_support, float(settings.min_precision), -math.log(significance))
    rules: list[Rule] = []
    efforts = []
    for horizon in sorted(set(settings.horizons)):
        miner = _HorizonMiner(observations, folds, horizon, settings)
        candidates = miner.search(bar, progress)
        rules += miner.validate(candidates, progress)
        efforts.append(Effort(horizon, candidates.bar.support, candidates.raised_for, candidates.work))
    return Mined(sorted(rules, key=Rule.rank), len(observations.window), significance, efforts)


def _require_enough_windows(log: AlarmBatch, window: int, settings: MiningSettings) -> None:
    windows = int(log.time[-1] // window - log.time[0] // window) + 1 if len(log) else 0
    needed = settings.folds * (max(settings.horizons) + 1)
    if windows < needed:
        raise InputError(
            f"The log spans {windows} window(s) of {format_duration(window)}, but validating horizon "
            f"{max(settings.horizons)} on {settings.folds} folds takes {needed}. "
            "Give a longer log, a shorter --window, or fewer --folds or --horizons."
        )


class _HorizonMiner:
    def __init__(self, observations: Observations, folds: Folds, horizon: int, settings: MiningSettings) -> None:
        self.observations, self.folds, self.horizon, self.settings = observations, folds, horizon, settings
        # What follows the log's last windows is unknown, not absent.
        known = observations.window + horizon < folds.edges[-1]
        self.windows = observations.window[known]
        self.before, self.after = observations.itemset[known], observations.later(horizon)[known]
        self.step = f"Mining horizon {horizon}"

    def search(self, bar: Bar, progress: Progress) -> Candidates:
        progress(self.step, 0)
        pairs = Pairs.merged(self.observations, self.before, self.after)
        base_rates = self.folds.base_rates[:, -1]
        return search(pairs, base_rates, bar, self.settings, lambda done: progress(self.step, 0.8 * done))

    def validate(self, candidates: Candidates, progress: Progress) -> list[Rule]:
        fold = self.folds.of(self.windows)
        blocks = np.where(fold == self.folds.of(self.windows + self.horizon), fold, self.folds.count)
        pairs = Pairs(self.observations, self.before, self.after, blocks)
        forms = shorter_forms(candidates.rules)
        memory = int(self.settings.memory_budget * 1e6) // (4 * MAX_THREADS)
        records, trained = validate(forms, pairs, self.folds.base_rates, candidates.bar, memory)
        precision = records["hits"] / np.maximum(records["fired"], 1)
        valid = (trained[:, -1] > 0) & (precision >= self.settings.min_precision)
        probability = np.zeros(len(records))
        probability[valid] = calibrate(forms.rules[valid], trained[valid, :-1], precision[valid], pairs).round(4)
        kept = (probability >= self.settings.min_precision) & (probability > _best_of_shorter(forms, probability))
        progress(self.step, 1)
        return self._describe(forms.rules[kept], records[kept], probability[kept])

    def _describe(self, rules: Array, records: Array, probability: Array) -> list[Rule]:
        windows, names = self.observations.window, self.observations.names
        came = count_items(self.observations, self.folds.of(windows) == self.folds.of(windows - self.horizon))
        precision = records["hits"] / records["fired"]
        recall = records["hits"] / came[rules[:, 0]]
        weight = self.settings.beta**2
        f_beta = (1 + weight) * precision * recall / (weight * precision + recall)
        lift = precision / self.folds.base_rates[rules[:, 0], -1]
        counts = [records[name].tolist() for name in ("support", "fired", "hits")]
        measures = np.round([precision, recall, f_beta, lift], 4).tolist()
        return [
            Rule(tuple(sorted(names[item] for item in items if item >= 0)), names[target], self.horizon, *figures)
            for (target, *items), *figures in zip(rules.tolist(), probability.tolist(), *counts, *measures, strict=True)
        ]


def _best_of_shorter(forms: Forms, probability: Array) -> Array:
    """For each form, the highest probability among its shorter forms. Each round reaches one item further."""
    best = np.zeros(len(probability))
    for _ in range(forms.parents.shape[1] - 1):
        best = np.append(np.maximum(best, probability), 0)[forms.parents].max(axis=1, initial=0)
    return best
