"""Rules and predictions from alarm logs.

>>> import stream_app
>>> log = stream_app.simulate(alarms=20_000)
>>> model = stream_app.train(log, window="10m")
>>> rules = model.rules()
>>> rules[rules.alarm == "SEAL_LEAK"].because.iloc[0]
('TEMP_HIGH', 'VIB_HIGH')
>>> sorted(stream_app.replay(log, model).type.unique())
['flood', 'outcome', 'prediction']
"""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from stream_app.api.inputs import FilePath, Log, as_duration, destination, paths_of, read_alarms, read_all, read_options
from stream_app.engine.frames import log_frame, results_frame
from stream_app.engine.lesson import Lesson
from stream_app.engine.model import Model
from stream_app.engine.plant_replay import model_for, replay_plant
from stream_app.engine.rulebook import Rulebook
from stream_app.engine.settings import SENSOR_GROUPS, EngineSettings, LessonSettings, RetrainingSettings, SensorSettings
from stream_app.evaluation import evaluation
from stream_app.files.export import rule_columns
from stream_app.files.model_file import load_model, save_model
from stream_app.files.sequences import is_sequence_file, read_sequence_file
from stream_app.options import Settings, updated
from stream_app.progress import unwatched
from stream_app.records.durations import format_duration, parse_duration
from stream_app.rules.settings import GroupSettings, MiningSettings
from stream_app.sequences.mining import in_windows, mine_sequences
from stream_app.sequences.settings import SequenceSettings
from stream_app.simulator import log as simulator
from stream_app.simulator.plant import MIN_ALARM_TYPES, build_plant


class TrainedModel:
    """What `train` and `load` give."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def __repr__(self) -> str:
        return (
            f"<TrainedModel {self.id}: {len(self._model.rules):,} rules, window {format_duration(self._model.window)}>"
        )

    @property
    def id(self) -> str:
        return self._model.id

    @property
    def window(self) -> pd.Timedelta:
        return pd.Timedelta(microseconds=self._model.window)

    def rules(self) -> pd.DataFrame:
        """One row a rule, the most convincing first, with the columns of `forewarn rules`."""
        return pd.DataFrame(rule_columns(self._model.rules))

    def save(self, path: FilePath) -> None:
        save_model(self._model, Path(path))


def train(
    log: Log, *, window: str | timedelta = "auto", base: TrainedModel | None = None, **options: Any
) -> TrainedModel:
    """Mine, validate and calibrate rules. `options` are those of `forewarn train`, with underscores for hyphens.

    The life model and the policy of a `base` are kept.
    """
    return TrainedModel(_lesson(log, window, options, base).train(unwatched))


def evaluate(
    log: Log,
    *,
    window: str | timedelta = "auto",
    forward_only: bool = False,
    report: FilePath | None = None,
    **options: Any,
) -> dict[str, Any]:
    """What `forewarn evaluate` prints, as dicts and lists. `options` are that command's too."""
    engine = updated(EngineSettings(), options)
    page = destination(report, log, options.get("readings"), options.get("maintenance"))
    result, model = evaluation.evaluate(_lesson(log, window, options, None, EngineSettings), engine, not forward_only)
    if page:
        from stream_app.console.evaluation_report import write_report

        write_report(page, result, model, paths_of(log))
    return dict(msgspec.to_builtins(result))


def find_sequences(log: Log, *, window: str | timedelta = "10m", **options: Any) -> pd.DataFrame:
    """The frequent sequences of `forewarn sequences`. `options` are that command's too."""
    settings, reading = updated(SequenceSettings(), options), read_options(options, SequenceSettings)
    paths, length = paths_of(log), parse_duration(as_duration(window), "window")
    is_ready = len(paths) == 1 and is_sequence_file(paths[0])
    events = read_sequence_file(paths[0]) if is_ready else in_windows(read_alarms(log, reading)[0], length)
    return pd.DataFrame(vars(mine_sequences(events, settings)))


def replay(
    log: Log,
    model: TrainedModel | FilePath | None = None,
    *,
    readings: Log | None = None,
    maintenance: Log | None = None,
    retrain_every: str = "off",
    target: Sequence[str] = (),
    **options: Any,
) -> pd.DataFrame:
    """The messages of `forewarn replay`, a row each. `options` are that command's too."""
    trained = model if model is None or isinstance(model, TrainedModel) else load(model)
    settings, sensors = updated(EngineSettings(), options), SensorSettings.of(options)
    retraining = updated(RetrainingSettings(), {"retrain_every": retrain_every, "target": target})
    events = read_all(log, readings, maintenance, read_options(options, EngineSettings, *SENSOR_GROUPS)).log
    rulebook = Rulebook(trained._model if trained else model_for(events), settings)
    return results_frame(list(replay_plant(events, rulebook, sensors, retraining)))


def load(path: FilePath) -> TrainedModel:
    """A model that `forewarn train` or `TrainedModel.save` wrote."""
    return TrainedModel(load_model(Path(path)))


def read_log(log: Log, **columns: Any) -> pd.DataFrame:
    """A log's onsets in time order, as `time`, `source` and `alarm`. `attrs` counts the rows left out.

    `columns` are the options with which commands read logs, such as `time`, `alarm` and `timezone`.
    """
    batch, report = read_alarms(log, read_options(columns))
    frame = log_frame(batch)
    frame.attrs = {"rows": report.rows, "skipped": dict(report.skipped), "bad": dict(report.bad)}
    return frame


def simulate(
    alarms: int = 100_000, *, sources: int = 20, alarm_types: int = MIN_ALARM_TYPES, seed: int = 0
) -> pd.DataFrame:
    """A log of the simulated plant. Another seed gives another log of the same plant."""
    return log_frame(simulator.simulate(build_plant(sources, alarm_types), alarms, seed))


def _lesson(
    log: Log, window: str | timedelta, options: dict[str, Any], base: TrainedModel | None, *other_groups: type[Settings]
) -> Lesson:
    settings = LessonSettings.of(as_duration(window), options)
    others = options.pop("readings", None), options.pop("maintenance", None)
    groups: tuple[type[Settings], ...] = MiningSettings, GroupSettings, *SENSOR_GROUPS, *other_groups
    events = read_all(log, *others, read_options(options | {"label": settings.grouping.column}, *groups))
    return Lesson(events.log, *settings, events.labels, base._model if base else None)
