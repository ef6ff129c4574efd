"""A log made ready to learn from, under one window and one set of settings."""

import math
from collections.abc import Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

import numpy as np

from stream_app.compiled import Array
from stream_app.errors import InputError, shorten
from stream_app.records.batch import AlarmBatch, is_signal
from stream_app.records.durations import format_duration
from stream_app.rules.evidence import Bar, default_significance
from stream_app.rules.items import PAST, WEAKER, Item, Kind
from stream_app.rules.learning import Learner
from stream_app.rules.observations import cut_windows
from stream_app.rules.samples import Sampler
from stream_app.rules.search import Scope
from stream_app.rules.selection import choose_items
from stream_app.rules.settings import MiningSettings

MAX_RICH_ANTECEDENT = 3
"""Richer items multiply the search, so a rule that has one is kept short."""

Groups = Sequence[Sequence[str]]


class Course:
    """`log` is in time order. Alarms that are in none of the `groups` form one more."""

    def __init__(self, log: AlarmBatch, window: int, settings: MiningSettings, groups: Groups = ()) -> None:
        require_fit(log, window, settings)
        lead, targets = settings.lead, target_mask(log.alarm_names, settings.target)
        is_cut = any(horizon.first == 0 or lead > (horizon.first - 1) * window for horizon in settings.spans)
        observations = cut_windows(log, window, choose_items(log, window, settings.items == "rich"), is_cut)
        self.observation_count = len(observations.window)
        self.sampler = Sampler(observations, targets, lead, bool(settings.target))
        frequent = int(np.count_nonzero(np.bincount(log.alarm) >= settings.min_support))
        self.significance = settings.significance or default_significance(frequent)
        group_of = {alarm: number for number, group in enumerate(groups) for alarm in group}
        number: dict[tuple[str, Kind | None], int] = {item: place for place, item in enumerate(observations.items)}
        scope = Scope(
            np.array([number.get((item.alarm, WEAKER.get(item.kind)), -1) for item in observations.items]),
            np.array([_longest(item, settings.max_antecedent) for item in observations.items]),
            np.array([group_of.get(item.alarm, -1) for item in observations.items]),
            np.array([group_of.get(alarm, -1) for alarm in log.alarm_names]),
            targets,
        )
        bar = Bar(settings.min_support, float(settings.min_precision), -math.log(self.significance))
        self.learner = Learner(observations.items, log.alarm_names, scope, bar, settings)


def require_fit(log: AlarmBatch, window: int, settings: MiningSettings) -> None:
    windows = int(log.time[-1] // window - log.time[0] // window) + 1 if len(log) else 0
    furthest = max(horizon.last for horizon in settings.spans)
    if windows < (needed := settings.folds * (furthest + 1)):
        raise InputError(
            f"The log spans {windows} window(s) of {format_duration(window)}, but validating horizon {furthest} on "
            f"{settings.folds} folds takes {needed}. "
            "Give a longer log, a shorter --window, or fewer --folds or --horizons."
        )
    for horizon in settings.spans:
        if settings.lead >= (horizon.first or horizon.length) * window:
            raise InputError(
                f"Horizon {horizon} with windows of {format_duration(window)} cannot warn {settings.min_lead} ahead. "
                "Give later --horizons, a longer --window or a shorter --min-lead."
            )


def target_mask(alarms: Sequence[str], patterns: Sequence[str]) -> Array:
    """All alarms, if no pattern is given. A pattern must match some."""
    mask = np.full(len(alarms), not patterns)
    for pattern in patterns:
        if not any(found := [matches(alarm, pattern) for alarm in alarms]):
            near = ", ".join(map(shorten, get_close_matches(pattern, alarms, 5, 0)))
            raise InputError(f"No alarm in the log matches --target {shorten(pattern)}. The nearest are {near}.")
        mask |= found
    return np.asarray(mask & ~np.array(list(map(is_signal, alarms)), bool))


def matches(name: str, pattern: str) -> bool:
    """With * and ? for wildcards, in any letter case."""
    return pattern in ("*", name) or fnmatchcase(name.casefold(), pattern.casefold().replace("[", "[[]"))


def _longest(item: Item, max_antecedent: int) -> int:
    """The longest mined antecedent that the item may be in."""
    if item.kind is Kind.NOW:
        return max_antecedent
    return 0 if item.kind in PAST and item.kind is not Kind.PREVIOUS else min(max_antecedent, MAX_RICH_ANTECEDENT)
