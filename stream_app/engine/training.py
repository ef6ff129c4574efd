"""From a log to a model."""

import logging
from collections.abc import Collection
from contextlib import suppress

import msgspec
import numpy as np

from stream_app.audit.calibration import learn_floods
from stream_app.engine.model import Model, Training
from stream_app.errors import InputError
from stream_app.progress import Progress, part_of, unwatched
from stream_app.records.batch import AlarmBatch, is_symptom
from stream_app.records.durations import DAY, HOUR, MINUTE, SECOND, format_duration
from stream_app.records.times import to_datetime
from stream_app.rules.course import Course, Groups, require_fit
from stream_app.rules.rule import Rule
from stream_app.rules.screening import telling_symptoms
from stream_app.rules.settings import MiningSettings

WINDOWS = (10 * SECOND, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY)
USUAL_WINDOW = 10 * MINUTE
_ALARMS_TO_CHOOSE_ON = 300_000
MIN_SKILL = 0.02
_LIKELY = 0.5

logger = logging.getLogger("forewarn")


def train_model(
    log: AlarmBatch, window: int, settings: MiningSettings, progress: Progress = unwatched,
    groups: Groups = (), left_out: range = range(0),
) -> Model:  # fmt: skip
    """`log` is in time order. It may hold symptoms. No sample touches the windows `left_out`."""
    alarms, symptoms = without_symptoms(log), telling_symptoms(log, window, settings)
    require_fit(alarms, window, settings)
    log = without_symptoms(log, keep=symptoms) if symptoms else alarms
    progress("Cutting windows", 0)
    course = Course(log, window, settings, groups)
    progress("Cutting windows", 1)
    rules, forecasts, efforts = [], [], []
    for number, horizon in enumerate(settings.spans):
        samples = course.sampler.sample(horizon)
        if left_out:
            samples = samples.take((samples.window + horizon.last < left_out.start) | (samples.window >= left_out.stop))
            if not len(samples.window):
                raise InputError("The log has too few alarms for a test on folds. Give --forward-only.")
        found, forecast, effort = course.learner.learn(
            samples, part_of(progress, "Mining", number, len(settings.spans))
        )
        rules += found
        forecasts.append(forecast)
        efforts.append(effort)
        if effort.raised_for:
            logger.warning(
                f"Horizon {horizon}: raised the minimum support from {settings.min_support} to "
                f"{effort.min_support} windows to stay inside the {effort.raised_for} budget. "
                f"A larger --{effort.raised_for}-budget or a smaller --max-antecedent keeps rarer rules."
            )
    training = Training(
        alarms=len(alarms),
        sources=int(np.count_nonzero(np.bincount(log.source))),
        alarm_types=int(np.count_nonzero(np.bincount(alarms.alarm))),
        observations=course.observation_count,
        first=to_datetime(log.time[0]),
        last=to_datetime(log.time[-1]),
        long_silence=int(np.quantile(np.diff(alarms.time), 0.999, method="higher")),
        settings=settings,
        significance=course.significance,
        efforts=efforts,
        groups=[list(group) for group in groups],
    )
    areas = {source: area for source, area in zip(log.source_names, log.areas(), strict=True) if area and symptoms}
    return Model(
        window, training, sorted(rules, key=Rule.rank), forecasts, *learn_floods(alarms), symptoms, areas=areas
    )


def without_symptoms(log: AlarmBatch, keep: Collection[str] = ()) -> AlarmBatch:
    if not any(map(is_symptom, log.alarm_names)):
        return log
    return log.take(log.rows_where(lambda name: not is_symptom(name) or name in keep)).compact()


def choose_window(log: AlarmBatch, settings: MiningSettings, progress: Progress = unwatched) -> int:
    """The one under which a quick model best foresees new alarms in the log's newest part.

    Repeats do not count, or the longest window would always win.
    """
    log = without_symptoms(log)
    newest, skills = log.take(slice(-_ALARMS_TO_CHOOSE_ON, None)), {}
    quick = msgspec.structs.replace(settings, max_antecedent=min(3, settings.max_antecedent), items="plain")
    for number, window in enumerate(WINDOWS):
        with suppress(InputError):  # too long for this log, or too short for the lead
            require_fit(log, window, settings)
            skills[window] = 0.0
            course = Course(newest, window, quick)
            samples = course.sampler.sample(settings.spans[0])
            _, skill = course.learner.test_forward(samples, lambda done: None)
            skills[window] = skill.on_new
        progress("Choosing the window", (number + 1) / len(WINDOWS))
    if not skills:
        return WINDOWS[0]  # training says what is wrong
    best = max(skills, key=lambda window: (max(skills[window], MIN_SKILL / 4), -abs(np.log(window / USUAL_WINDOW))))
    tried = ", ".join(f"{format_duration(window)} {skill:.1%}" for window, skill in skills.items())
    logger.info(f"Chose windows of {format_duration(best)}. Skill on new alarms: {tried}.")
    return best


def verdict(model: Model) -> str:
    """What the forward test within training showed, in words."""
    efforts = model.training.efforts
    skills = "; ".join(
        f"horizon {e.horizon} {e.skill.overall:.0%}, on new alarms {e.skill.on_new:.0%}" for e in efforts
    )
    best = max(effort.skill.surest for effort in efforts)
    if model.rules and best >= _LIKELY and max(effort.skill.overall for effort in efforts) >= MIN_SKILL:
        only_repeats = max(effort.skill.on_new for effort in efforts) < MIN_SKILL / 4
        warning = " Of new alarms this log shows little to learn: only repeats were foreseen." * only_repeats
        return f"Skill on the newest quarter, trained without it: {skills}.{warning}"
    return (
        "This log shows little to learn, so expect no confident predictions. Trained without its newest quarter, even "
        f"the surest rules came true there only about {best:.0%} of the time (skill: {skills}). "
        "A longer log or another --window may help."
    )
