"""A log with all that users say about how to learn from it."""

import logging
from dataclasses import dataclass

from stream_app.engine.model import Model
from stream_app.engine.training import choose_window, train_model
from stream_app.progress import Progress
from stream_app.records.batch import AlarmBatch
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
    labels: dict[str, str]  # by alarm, its value in the grouping's column

    def plan(self, log: AlarmBatch, progress: Progress) -> tuple[int, Groups]:
        """The window and the groups. What is left open is settled on this part of the log alone."""
        target_mask(log.alarm_names, self.settings.target)
        window = self.window or choose_window(log, self.settings, progress)
        if self.grouping.groups == "auto":
            return window, find_groups(log, window, self.settings)
        if self.grouping.column or self.grouping.group_patterns:
            labels = self.labels if self.grouping.column else {alarm: alarm for alarm in log.alarm_names}
            return window, group_by_label(labels, self.grouping.group_patterns)
        return window, ()

    def train(self, progress: Progress) -> Model:
        """With groups, it also trains without them, to say what they gained and lost."""
        window, groups = self.plan(self.log, progress)
        model = train_model(self.log, window, self.settings, progress, groups)
        if groups:
            logger.info(_compare(model, train_model(self.log, window, self.settings, progress), len(groups)))
        return model


def _compare(apart: Model, together: Model, groups: int) -> str:
    def figures(model: Model) -> str:
        efforts = model.training.efforts
        return (
            f"{sum(effort.work for effort in efforts):,} steps of work, "
            f"support from {max(effort.min_support for effort in efforts)}, "
            f"{len(model.rules):,} rules, skill {sum(effort.skill.overall for effort in efforts) / len(efforts):.1%}"
        )

    return f"In {groups:,} groups: {figures(apart)}. Without groups: {figures(together)}."
