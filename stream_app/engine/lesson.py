"""A log with all that users say about how to learn from it."""

import logging
from dataclasses import dataclass

import msgspec

from stream_app.engine.levels import candidate_levels, observe_symptoms, with_measured_windows
from stream_app.engine.model import Model
from stream_app.engine.settings import SensorSettings
from stream_app.engine.symptoms import Level
from stream_app.engine.training import choose_window, train_model
from stream_app.errors import InputError
from stream_app.progress import Progress
from stream_app.records.batch import SYMPTOM, AlarmBatch, is_signal
from stream_app.records.maintenance import alarms_in_service
from stream_app.rules.course import Groups, target_mask
from stream_app.rules.groups import find_groups, group_by_label
from stream_app.rules.settings import GroupSettings, MiningSettings

logger = logging.getLogger("forewarn")


@dataclass(frozen=True)
class Lesson:
    log: AlarmBatch
    window: int | None
    settings: MiningSettings
    grouping: GroupSettings
    sensors: SensorSettings
    labels: dict[str, str]  # by alarm, its value in the grouping's column
    base: Model | None = None  # its life model and policy are kept, and its health is a symptom

    def __post_init__(self) -> None:
        if all(map(is_signal, self.log.alarm_names)):
            raise InputError(
                "These files hold sensor readings, but no alarms to learn to predict. Add an alarm log; if one of them "
                "is that, name its column with --alarm. `forewarn score` finds anomalies in readings alone."
            )

    def plan(self, log: AlarmBatch, progress: Progress) -> tuple[int, Groups]:
        """The window and the groups. What is left open is settled on this part of the log alone."""
        log = alarms_in_service(log.without_values())
        target_mask(log.alarm_names, self.settings.target)
        window = self.window or choose_window(log, self.settings, progress)
        if self.grouping.groups == "auto":
            return window, find_groups(log, window, self.settings)
        if self.grouping.column or self.grouping.group_patterns:
            labels = self.labels if self.grouping.column else {alarm: alarm for alarm in log.alarm_names}
            return window, group_by_label(labels, self.grouping.group_patterns)
        return window, ()

    def observe(self, window: int, until: int, progress: Progress) -> tuple[AlarmBatch, list[Level]]:
        """The log's alarms and symptoms, and the levels among those, drawn from the readings up to `until`."""
        if self.log.values is None:
            return alarms_in_service(self.log), []
        levels = candidate_levels(self.log.take(self.log.time <= until).readings()[0].values)
        observer = msgspec.structs.replace(
            Model.without_rules(window), levels=levels, life=self.base and self.base.life
        )
        events = observe_symptoms(self.log, observer, self.sensors, progress)
        return alarms_in_service(with_measured_windows(events, self.log, window)), levels

    def train(self, progress: Progress) -> Model:
        """With groups, it also trains without them, to say what they gained and lost."""
        window, groups = self.plan(self.log, progress)
        log, levels = self.observe(window, self.log.time[-1], progress)
        model = train_model(log, window, self.settings, progress, groups)
        if groups:
            logger.info(_compare(model, train_model(log, window, self.settings, progress), len(groups)))
        if self.log.values is not None:
            names = ", ".join(name.removeprefix(SYMPTOM) for name in model.symptoms)
            logger.info(f"Symptoms that come before alarms: {names or 'none'}.")
        model = model.with_sensors_of(self.base) if self.base else model
        return msgspec.structs.replace(model, levels=[level for level in levels if level.symptom in model.symptoms])


def _compare(apart: Model, together: Model, groups: int) -> str:
    def figures(model: Model) -> str:
        efforts = model.training.efforts
        return (
            f"{sum(effort.work for effort in efforts):,} steps of work, "
            f"support from {max(effort.min_support for effort in efforts)}, "
            f"{len(model.rules):,} rules, skill {sum(effort.skill.overall for effort in efforts) / len(efforts):.1%}"
        )

    return f"In {groups:,} groups: {figures(apart)}. Without groups: {figures(together)}."
