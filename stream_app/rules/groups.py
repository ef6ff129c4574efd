"""Disjoint groups of alarms, to be mined apart."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from stream_app.errors import InputError, shorten
from stream_app.records.batch import AlarmBatch
from stream_app.rules.course import Course, matches
from stream_app.rules.mining import mine
from stream_app.rules.settings import MiningSettings


def group_by_label(labels: Mapping[str, str], patterns: Sequence[str] = ()) -> list[list[str]]:
    """A group for each label or, if there are patterns, for the labels that each is the first to match."""
    groups: dict[str, list[str]] = defaultdict(list)
    for alarm, label in sorted(labels.items()):
        groups[next((pattern for pattern in patterns if matches(label, pattern)), "") if patterns else label].append(
            alarm
        )
    if unused := [pattern for pattern in patterns if pattern not in groups]:
        raise InputError(f"The group pattern {shorten(unused[0])} matches no name, or only those of an earlier one.")
    return list(groups.values())


def find_groups(log: AlarmBatch, window: int, settings: MiningSettings) -> list[list[str]]:
    """Alarms that one-alarm rules link, directly or through others. Those linked to none share a group."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    course = Course(log, window, msgspec.structs.replace(settings, items="plain", max_antecedent=1))
    learner, links = course.learner, []
    for horizon in settings.spans:
        samples = course.sampler.sample(horizon)
        rules = mine(samples, learner.scope, learner.bar, learner.settings, lambda done: None).rules
        links.append(np.column_stack([rules[:, 0], np.argsort(samples.plain_items)[rules[:, 1]]]))
    ends, count = np.concatenate(links).T, len(log.alarm_names)
    component = connected_components(coo_array((np.ones(ends.shape[1]), tuple(ends)), (count, count)), directed=False)[
        1
    ]
    component[np.bincount(component)[component] == 1] = -1
    return group_by_label(dict(zip(log.alarm_names, map(str, component), strict=True)))
