"""Cross-validation of candidate rules without mining ten times.

Whether a rule would be mined from nine folds follows from its counts in them and those of its shorter forms.
So all of these are counted once, fold by fold, and each fold is then left out by subtraction.
"""

from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array, count_bits, kernel
from stream_app.rules.evidence import Bar, clears
from stream_app.rules.pairs import Pairs
from stream_app.rules.rows import Rows, first_twins, renumber, to_bitmaps
from stream_app.rules.threads import in_parallel

RECORD = np.dtype([("support", "i8"), ("fired", "i8"), ("hits", "i8")])
"""A rule's support in the whole log, and its record in the folds whose other nine yield it."""


class Forms(NamedTuple):
    """Candidates and all their shorter forms, each once, the shortest first."""

    rules: Array  # a target, then ascending items, padded with -1
    parents: Array  # the forms with one item less, padded with -1


def shorter_forms(candidates: Array) -> Forms:
    width = candidates.shape[1] - 1
    lengths = (candidates[:, 1:] >= 0).sum(axis=1)
    levels: list[Array] = []
    parents: list[Array] = []
    wanted = np.empty((0, width + 1), np.int32)
    for length in range(width, 0, -1):
        listed = np.concatenate([wanted, candidates[lengths == length]])
        twins = first_twins(Rows.of_table(listed))
        is_first = twins == np.arange(len(twins))
        if levels:
            parents.append((np.cumsum(is_first) - 1)[twins[: len(wanted)]].reshape(length + 1, -1).T)
        levels.append(listed[is_first])
        padded = np.pad(levels[-1], ((0, 0), (0, 1)), constant_values=-1)
        wanted = np.concatenate([np.delete(padded, column + 1, axis=1) for column in range(length)])

    rules = np.concatenate(levels[::-1])
    links = np.full((len(rules), width), -1, np.int32)
    start = 0
    for shorter, linked in zip(levels[::-1], parents[::-1], strict=False):
        end = start + len(shorter)
        links[end : end + len(linked), : linked.shape[1]] = start + linked
        start = end
    return Forms(rules, links)


def validate(forms: Forms, pairs: Pairs, base_rates: Array, bar: Bar, memory: int) -> tuple[Array, Array]:
    """The RECORD of each form, and its precision in each view that yields it, else 0.

    Blocks of `pairs` are folds; the last holds the pairs that straddle an edge.
    """
    views = base_rates.shape[1]
    counts = np.zeros((len(forms.rules), 2, views), np.int32)
    by_root = np.lexsort(forms.rules[:, :2].T)
    roots, starts = np.unique(forms.rules[by_root, 1], return_index=True)
    groups = np.split(by_root, starts[1:])

    def count_root(index: int) -> None:
        projection = pairs.project(roots[index])
        group = groups[index]
        for targets in projection.slices(np.unique(forms.rules[group, 0]), memory):
            chosen = group[np.isin(forms.rules[group, 0], targets)]
            rules = forms.rules[chosen]
            items = np.unique(rules[:, 1:][rules[:, 1:] >= 0])
            rules[:, 0] = np.searchsorted(targets, rules[:, 0])
            rules[:, 1:] = np.where(rules[:, 1:] >= 0, np.searchsorted(items, rules[:, 1:]), -1)
            item_bits = to_bitmaps(renumber(projection.before, items, pairs.item_count), len(items))
            target_bits = to_bitmaps(renumber(projection.after, targets, pairs.item_count), len(targets))
            _count(rules, item_bits, target_bits, projection.word_blocks, chosen, counts)

    list(in_parallel(count_root, range(len(roots))))
    records = np.zeros(len(forms.rules), RECORD)
    trained = np.zeros((len(records), views))
    _judge(forms, counts, base_rates, bar, np.empty((len(records), views)), records, trained)
    return records, trained


@kernel
def _count(rules: Array, item_bits: Array, target_bits: Array, word_folds: Array, places: Array, counts: Array) -> None:
    for index in range(len(rules)):
        rule, rule_counts = rules[index], counts[places[index]]
        length = 1
        while length + 1 < len(rule) and rule[length + 1] >= 0:
            length += 1
        for word in range(len(word_folds)):
            bits = item_bits[rule[1], word]
            for position in range(2, length + 1):
                bits &= item_bits[rule[position], word]
            if bits:
                rule_counts[0, word_folds[word]] += count_bits(bits)
                rule_counts[1, word_folds[word]] += count_bits(bits & target_bits[rule[0], word])


@kernel
def _judge(
    forms: Forms, counts: Array, base_rates: Array, bar: Bar, best: Array, records: Array, trained: Array
) -> None:
    rules, parents = forms
    whole = base_rates.shape[1] - 1
    for form in range(len(rules)):
        record, all_fired = records[form], 0
        for fold in range(whole + 1):
            all_fired += counts[form, 0, fold]
            record["support"] += counts[form, 1, fold]
        for view in range(whole + 1):
            fired, hits, held_fired, held_hits = all_fired, record["support"], 0, 0
            if view < whole:
                held_fired, held_hits = counts[form, 0, view], counts[form, 1, view]
                fired, hits = fired - held_fired - counts[form, 0, whole], hits - held_hits - counts[form, 1, whole]
            shorter = base_rates[rules[form, 0], view]
            for parent in parents[form]:
                if parent >= 0:
                    shorter = max(shorter, best[parent, view])
            best[form, view] = max(shorter, hits / max(fired, 1))
            if clears(bar, hits, fired, shorter):
                trained[form, view] = hits / fired
                record["fired"] += held_fired
                record["hits"] += held_hits
