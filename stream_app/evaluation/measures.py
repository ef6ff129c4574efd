"""The figures of a trial."""

from collections.abc import Sequence

import msgspec
import numpy as np

from stream_app.compiled import Array
from stream_app.evaluation.cells import Cells, Trial
from stream_app.records.durations import SECOND

CONFIDENT = 0.8
_BANDS = (0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_CURVE_POINTS = 200


class Scores(msgspec.Struct):
    """The first five are at the minimum probability; the last two over all probabilities."""

    predictions: int
    precision: float | None
    recall: float
    f_beta: float
    false_a_day: float
    average_precision: float
    recall_at_80: float


class Comparison(msgspec.Struct):
    model: Scores
    repeat: Scores
    base_rate: float


class Band(msgspec.Struct):
    predictions: int
    stated: float | None
    true: float | None


class Warned(msgspec.Struct):
    occurrences: int
    share: float
    median_lead_seconds: float | None


class AlarmResult(Comparison):
    alarm: str
    warned: Warned


class HorizonResult(msgspec.Struct):
    horizon: str
    overall: Comparison
    new_alarms: Comparison
    warned: Warned
    confident: Band
    confident_first_revisions: Band
    calibration: list[Band]
    curve: list[tuple[float, float]]  # recall and precision
    by_alarm: list[AlarmResult]


class Measurer:
    def __init__(self, trial: Trial, min_probability: float, beta: float) -> None:
        self._trial, self._min_probability, self._beta = trial, min_probability, beta

    def result(self, horizon: str, alarms: Sequence[str], targets: Array) -> HorizonResult:
        trial, cells = self._trial, self._trial.model
        positives, total = trial.positives.sum(), trial.cells_an_alarm * int(targets.sum())
        new_positives = max(positives - trial.repeat.came.sum(), cells.came[cells.is_new].sum())
        recall, precision = _curve(cells, positives)
        points = np.unique(np.searchsorted(recall, np.linspace(0, recall.max(initial=0), _CURVE_POINTS)))[: len(recall)]
        bands = np.digitize(cells.probability, _BANDS)
        by_alarm = zip(_split(cells, len(alarms)), _split(trial.repeat, len(alarms)), strict=True)
        return HorizonResult(
            horizon=horizon,
            overall=self._compare(cells, trial.repeat, positives, total),
            new_alarms=self._compare(
                cells.take(cells.is_new),
                trial.repeat.take(trial.repeat.is_new),
                new_positives,
                total - len(trial.repeat.came),
            ),
            warned=_warned(trial.occurrences.sum(), trial.leads),
            confident=_band(cells.take(cells.probability >= CONFIDENT)),
            confident_first_revisions=_band(trial.first_revisions.take(trial.first_revisions.probability >= CONFIDENT)),
            calibration=[_band(cells.take(bands == band)) for band in np.unique(bands)],
            curve=[(_rounded(recall[point]), _rounded(precision[point])) for point in points],
            by_alarm=[
                AlarmResult(
                    **msgspec.structs.asdict(self._compare(own, repeats, trial.positives[alarm], trial.cells_an_alarm)),
                    alarm=alarms[alarm],
                    warned=_warned(trial.occurrences[alarm], trial.leads[trial.warned_alarms == alarm]),
                )
                for alarm, (own, repeats) in enumerate(by_alarm)
                if targets[alarm] and (len(own.came) or trial.occurrences[alarm])
            ],
        )

    def _compare(self, model: Cells, repeat: Cells, positives: float, total: int) -> Comparison:
        base_rate = positives / max(total, 1)
        return Comparison(
            self._score(model, positives, base_rate), self._score(repeat, positives, base_rate), _rounded(base_rate)
        )

    def _score(self, cells: Cells, positives: float, base_rate: float) -> Scores:
        issued = cells.came[cells.probability >= self._min_probability]
        hits, weight = int(issued.sum()), self._beta**2
        recall, precision = _curve(cells, positives)
        # Cells without a probability come last, all tied.
        average = np.diff(recall, prepend=0) @ precision + (1 - recall.max(initial=0)) * base_rate
        return Scores(
            predictions=len(issued),
            precision=_rounded(hits / len(issued)) if len(issued) else None,
            recall=_rounded(hits / max(positives, 1)),
            f_beta=_rounded((1 + weight) * hits / max(weight * positives + len(issued), 1e-9)),
            false_a_day=_rounded((len(issued) - hits) / self._trial.days),
            average_precision=_rounded(average),
            recall_at_80=_rounded(recall[precision >= CONFIDENT].max(initial=0)),
        )


def _curve(cells: Cells, positives: float) -> tuple[Array, Array]:
    """Recall and precision at each distinct probability, from the highest down."""
    _, level = np.unique(-cells.probability, return_inverse=True)
    hits = np.cumsum(np.bincount(level, cells.came))
    return hits / max(positives, 1), hits / np.cumsum(np.bincount(level))


def _split(cells: Cells, alarm_count: int) -> list[Cells]:
    order = np.argsort(cells.alarm, kind="stable")
    return [
        cells.take(rows) for rows in np.split(order, np.searchsorted(cells.alarm[order], np.arange(1, alarm_count)))
    ]


def _band(cells: Cells) -> Band:
    if not len(cells.came):
        return Band(0, None, None)
    return Band(len(cells.came), _rounded(cells.probability.mean()), _rounded(cells.came.mean()))


def _warned(occurrences: int, leads: Array) -> Warned:
    return Warned(
        int(occurrences),
        _rounded(len(leads) / max(occurrences, 1)),
        float(np.median(leads)) / SECOND if len(leads) else None,
    )


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
