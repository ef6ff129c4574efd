"""Which rules get weighed, mined and own, and which keep a weight."""

from dataclasses import dataclass

import numpy as np

from stream_app.compiled import Array
from stream_app.rules.calibration import SCALE
from stream_app.rules.cells import find_patterns
from stream_app.rules.mining import Mined
from stream_app.rules.samples import Samples
from stream_app.rules.validation import RECORD
from stream_app.rules.weights import fit

_MAX_COVER = 25  # mined rules that fire, on average, before an occurrence of their target
_MIN_WEIGHT = 5  # hundredths


@dataclass(frozen=True)
class Fitted:
    mined: Mined
    rules: Array
    records: Array
    weights: Array  # hundredths, as are the biases
    biases: Array


def weigh(mined: Mined, samples: Samples, own_targets: Array, item_kinds: Array, min_precision: float) -> Fitted:
    """Each item is also a rule for its own alarm, `own_targets`, unless that is -1.

    Own rules need no support, since all alarms vouch for them.
    """
    positives, own = samples.followed(), np.flatnonzero(own_targets >= 0)
    chosen = _strongest(mined, positives, own_targets, min_precision)
    rules = np.concatenate([one_item_rules(own_targets[own], own, mined.rules.shape[1]), mined.rules[chosen]])
    kinds = np.append(item_kinds[own], np.full(len(chosen), -1))
    records = np.concatenate([np.zeros(len(own), RECORD), mined.records[chosen]], dtype=RECORD)
    order = np.argsort(rules[:, 0], kind="stable")
    rules, kinds, records = rules[order], kinds[order], records[order]

    patterns = find_patterns(rules, samples)
    fired, hits = patterns.by_rule(len(rules))
    # Own rules are not picked for their record, so all of it counts as held out.
    for name, counts in (("support", hits), ("fired", fired), ("hits", hits)):
        records[name][kinds >= 0] = counts[kinds >= 0]
    weights, biases = fit(patterns, rules[:, 0], kinds, len(samples.window), positives)
    weights, biases = np.round(SCALE * weights), np.round(SCALE * biases)
    kept = weights >= _MIN_WEIGHT
    return Fitted(mined, rules[kept], records[kept], weights[kept], biases)


def one_item_rules(targets: Array, items: Array, width: int) -> Array:
    rules = np.full((len(items), width), -1, np.int32)
    rules[:, 0], rules[:, 1] = targets, items
    return rules


def _strongest(mined: Mined, positives: Array, own_targets: Array, min_precision: float) -> Array:
    """Of the rules that held up in validation, each target's with the most evidence."""
    rules, records = mined.rules, mined.records
    is_own = (own_targets[rules[:, 1]] == rules[:, 0]) & (rules[:, 2:] < 0).all(axis=1)
    valid = np.flatnonzero(~is_own & (records["hits"] >= min_precision * np.maximum(records["fired"], 1)))
    valid = valid[np.lexsort([-records["evidence"][valid], rules[valid, 0]])]
    target, covered = rules[valid, 0], np.cumsum(records["support"][valid])
    covered -= np.append(0, covered)[np.searchsorted(target, target)]
    return np.asarray(valid[covered <= _MAX_COVER * positives[target]])
