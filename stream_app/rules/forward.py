"""What fitted rules are worth on later samples."""

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.rules.calibration import Curve, calibrate, sigmoid
from stream_app.rules.cells import find_patterns
from stream_app.rules.fitting import Fitted, one_item_rules
from stream_app.rules.samples import Samples

_DOUBT = 10  # further misses, so that a handful of hits proves little


class Skill(msgspec.Struct, frozen=True):
    """Skill is the share of the base rate's squared error that the rules remove."""

    overall: float = 0.0
    on_new: float = 0.0  # without alarms that had already come in the observed window
    surest: float = 0.0  # the best hit rate of the highest scores


def measure_forward(fitted: Fitted, future: Samples, targets: Array) -> tuple[Curve, Skill]:
    # A rule of no weight for each alarm marks the cells in which it would be a repeat.
    markers = one_item_rules(np.arange(future.alarm_count), future.plain_items, fitted.rules.shape[1])
    rules, weights = np.concatenate([fitted.rules, markers]), np.append(fitted.weights, np.zeros(len(markers)))
    order = np.argsort(rules[:, 0], kind="stable")
    patterns = find_patterns(rules[order], future.settled())
    target, added = rules[order][patterns.first_rules(), 0], patterns.sums(weights[order])
    is_repeat, spoke = patterns.sums((order >= len(fitted.rules)).astype(int)) > 0, added > 0
    scores = fitted.biases[target] + added

    base = fitted.mined.folds.base_rates[:, -1]
    stated = np.where(spoke, sigmoid(scores), base[target])
    gains = 2 * patterns.hits * (stated - base[target]) - patterns.cells * (stated**2 - base[target] ** 2)
    came = np.maximum(future.raised(), future.followed()) * targets
    new = np.maximum(came - np.bincount(target, patterns.hits * is_repeat, len(came)), 0)
    highest = np.flatnonzero(spoke)[np.argsort(-scores[spoke], kind="stable")]
    figures = (
        gains.sum() / (came @ (1 - base) + _DOUBT),
        gains[~is_repeat].sum() / (new @ (1 - base) + _DOUBT),
        (np.cumsum(patterns.hits[highest]) / (np.cumsum(patterns.cells[highest]) + _DOUBT)).max(initial=0),
    )
    curve = calibrate(scores[spoke], patterns.cells[spoke], patterns.hits[spoke])
    return curve, Skill(*np.round(figures, 4).tolist())
