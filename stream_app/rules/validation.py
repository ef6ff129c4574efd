"""Cross-validation of candidate rules without mining ten times.

Whether a rule would be mined from nine folds follows from its counts in them and those of its shorter forms.
So all of these are counted once, fold by fold, and each fold is then left out by subtraction.
"""

from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array, count_bits, kernel
from stream_app.rules.evidence import Bar, clears, evidence
from stream_app.rules.items import Kind
from stream_app.rules.pairs import Pairs
from stream_app.rules.rows import Rows, first_twins, renumber, to_bitmaps
from stream_app.threads import in_parallel

RECORD = np.dtype([("mined", "?"), ("evidence", "f8"), ("support", "i8"), ("fired", "i8"), ("hits", "i8")], align=True)
"""Whether and how strongly the whole log yields a rule; and its record in the folds whose other nine yield it."""


class Forms(NamedTuple):
    """Candidates and all their shorter forms, each once, the shortest first."""

    rules: Array  # a target, then ascending items, padded with -1
    parents: Array  # the forms a step shorter, padded with -1


def shorter_forms(candidates: Array, weaker: Array) -> Forms:
    """A step shorter is a form with one item weakened or, if it has no `weaker` one, left out."""
    steps = np.append(np.ones(len(weaker), int), 0)  # from each item down to nothing; padding reads the last place
    for _ in Kind:
        steps[:-1] = 1 + steps[weaker]
    sizes, width = steps[candidates[:, 1:]].sum(axis=1), candidates.shape[1] - 1
    levels, links, wanted = [candidates[:0]], [], candidates[:0]
    for size in range(int(sizes.max(initial=0)), -1, -1):
        listed = np.concatenate([wanted, candidates[sizes == size]])
        twins = first_twins(Rows.of_table(listed))
        is_first = twins == np.arange(len(twins))
        link = np.full((len(levels[-1]), width), -1)
        link[levels[-1][:, 1:] >= 0] = (np.cumsum(is_first) - 1)[twins[: len(wanted)]]
        links.append(link if size else np.full_like(link, -1))
        levels.append(listed[is_first] if size else listed[:0])
        form, place = np.nonzero(levels[-1][:, 1:] >= 0)
        wanted = levels[-1][form]
        wanted[np.arange(len(form)), place + 1] = weaker[wanted[np.arange(len(form)), place + 1]]
        wanted[:, 1:] = np.sort(wanted[:, 1:].astype(np.uint32), axis=1).astype(np.int32)  # -1 goes last

    starts = np.cumsum([0, *map(len, levels[::-1])])
    parents = [np.where(link >= 0, start + link, -1) for start, link in zip(starts, links[::-1], strict=False)]
    return Forms(np.concatenate(levels[::-1]), np.concatenate(parents).astype(np.int32))


def validate(forms: Forms, pairs: Pairs, base_rates: Array, bar: Bar, memory: int) -> Array:
    """The RECORD of each form. Blocks of `pairs` are folds; the last holds the pairs that straddle an edge."""
    views = base_rates.shape[1]
    counts = np.zeros((len(forms.rules), 2, views), np.int32)
    by_root = np.lexsort(forms.rules[:, :2].T)
    roots, starts = np.unique(forms.rules[by_root, 1], return_index=True)
    groups = np.split(by_root, starts[1:])

    def count_root(index: int) -> None:
        projection = pairs.project(roots[index])
        group = groups[index]
        group_targets = forms.rules[group, 0]
        for targets in projection.slices(np.unique(group_targets), memory):
            chosen = group[(targets[0] <= group_targets) & (group_targets <= targets[-1])]
            rules = forms.rules[chosen]
            items = np.unique(rules[:, 1:][rules[:, 1:] >= 0])
            rules[:, 0] = np.searchsorted(targets, rules[:, 0])
            rules[:, 1:] = np.where(rules[:, 1:] >= 0, np.searchsorted(items, rules[:, 1:]), -1)
            item_bits = to_bitmaps(renumber(projection.before, items, pairs.item_count), len(items))
            target_bits = to_bitmaps(renumber(projection.after, targets, pairs.alarm_count), len(targets))
            _count(rules, item_bits, target_bits, projection.word_blocks, chosen, counts)

    list(in_parallel(count_root, range(len(roots))))
    records = np.zeros(len(forms.rules), RECORD)
    _judge(forms, counts, base_rates, bar, np.empty((len(records), views)), records)
    return records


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
def _judge(forms: Forms, counts: Array, base_rates: Array, bar: Bar, best: Array, records: Array) -> None:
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
                record["mined"], record["evidence"] = view == whole, evidence(hits, fired, shorter)
                record["fired"] += held_fired
                record["hits"] += held_hits
