"""A score for every reading of a recording."""

import logging
from dataclasses import dataclass

import numpy as np

from stream_app.anomaly.channels import TOO_MANY_CHANNELS
from stream_app.anomaly.points import blamed, covering_mean
from stream_app.anomaly.scorer import Scorer
from stream_app.anomaly.settings import AnomalySettings, MethodSettings
from stream_app.anomaly.stream import Results
from stream_app.anomaly.timeeval import score_offline
from stream_app.compiled import Array
from stream_app.errors import InputError
from stream_app.progress import Progress, unwatched
from stream_app.records.messages import Anomaly
from stream_app.records.readings import ReadingBatch
from stream_app.records.rows import rows_by_code

_BATCH_SIZE = 1 << 17

logger = logging.getLogger("forewarn")


@dataclass(frozen=True)
class Scores:
    score: Array
    anomaly: Array
    messages: list[Anomaly]

    def episodes(self) -> list[Anomaly]:
        """The last message of each."""
        return list({message.id: message for message in self.messages}.values())


def score_readings(
    readings: ReadingBatch, settings: AnomalySettings, method: MethodSettings, progress: Progress = unwatched
) -> Scores:
    """`readings` are in time order."""
    if method.method == "online" and method != MethodSettings():
        raise InputError("Those parameters belong to --method timeeval. The online scorer sets its own.")
    by_source = rows_by_code(readings.source)
    if method.method == "online":
        return _online(readings, by_source, settings, progress)
    score, anomaly = np.zeros(len(readings)), np.zeros(len(readings), bool)
    for number, rows in enumerate(by_source, 1):
        values = readings.values.take(rows).compact()
        score[rows] = score_offline(values.to_table(values.channel_names), method)
        anomaly[rows] = score[rows] > np.quantile(score[rows], 0.99)
        progress("Scoring", number / len(by_source))
    return Scores(score, anomaly, [])


def _online(readings: ReadingBatch, by_source: list[Array], settings: AnomalySettings, progress: Progress) -> Scores:
    scorer, results, messages, done = Scorer(settings), Results.of(len(readings)), [], 0
    score, anomaly = np.zeros(len(readings)), np.zeros(len(readings), bool)
    for batch in readings.slices(_BATCH_SIZE):
        scored = scorer.process(batch)
        if len(scored.surplus):
            raise InputError(TOO_MANY_CHANNELS)
        openings = np.array([message.event == "opened" for message in scored.messages], bool)
        anomaly[done + scored.rows[openings]] = True
        for column, part in zip(results, scored.results, strict=True):
            column[done : done + len(batch)] = part
        done += len(batch)
        messages += scored.messages
        progress("Scoring", done / len(readings))
    scores, lengths, culprits = results
    lengths[np.isnan(scores) & (np.diff(readings.values.starts) > 0)] = 0  # the warm-up
    for rows in by_source:
        score[rows] = covering_mean(scores[rows], lengths[rows])
        anomaly[rows] |= blamed(culprits[rows] >= 0, lengths[rows])
    if unscored := sum(bool(np.isnan(scores[rows]).all()) for rows in by_source):
        logger.warning(
            f"{unscored:,} of {len(by_source):,} sources end within the warm-up of {settings.warmup:,} readings, "
            "so they score 0 throughout. A lower --warmup scores them."
        )
    return Scores(score, anomaly, messages)
