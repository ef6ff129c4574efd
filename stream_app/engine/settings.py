"""The settings of the engine and of retraining."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

from stream_app.anomaly.settings import AnomalySettings
from stream_app.errors import InputError
from stream_app.life.settings import HealthSettings
from stream_app.options import Settings, option, updated
from stream_app.records.durations import DAY, MINUTE, SECOND, format_duration, parse_duration
from stream_app.rules.settings import GroupSettings, MiningSettings

MAX_GRACE_WINDOWS = 100
SHORTEST_WINDOW, LONGEST_WINDOW = SECOND, 366 * DAY


def parse_window(text: str) -> int | None:
    """None for auto."""
    if text == "auto":
        return None
    window = parse_duration(text, "window")
    if not SHORTEST_WINDOW <= window <= LONGEST_WINDOW:
        raise InputError(f"The window must lie between 1s and 366d, not {text}.")
    return window


class EngineSettings(Settings, frozen=True):
    """With the model and the input, these decide every prediction and outcome."""

    min_probability: Annotated[float, option("Issue no prediction below this probability.", ge=0, le=1)] = 0.5
    grace: Annotated[str, option("How long a window stays open after its end; auto is 1m, or one window if less.")] = (
        "auto"
    )
    block: Annotated[tuple[str, ...], option("The ids of rules that must not fire, in any model.")] = ()

    def __post_init__(self) -> None:
        self.grace_for(LONGEST_WINDOW)

    def grace_for(self, window: int) -> int:
        grace = min(MINUTE, window) if self.grace == "auto" else parse_duration(self.grace, "grace")
        if grace > MAX_GRACE_WINDOWS * window:
            longest = format_duration(MAX_GRACE_WINDOWS * window)
            raise InputError(f"--grace may be at most {MAX_GRACE_WINDOWS} windows, which is {longest} with this model.")
        return grace


class SensorSettings(NamedTuple):
    anomalies: AnomalySettings = AnomalySettings()
    health: HealthSettings = HealthSettings()

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "SensorSettings":
        return cls(updated(AnomalySettings(), given), updated(HealthSettings(), given))


SENSOR_GROUPS = (AnomalySettings, HealthSettings)


class LessonSettings(NamedTuple):
    window: int | None
    mining: MiningSettings
    grouping: GroupSettings
    sensors: SensorSettings

    @classmethod
    def of(cls, window: str, given: Mapping[str, Any]) -> "LessonSettings":
        groups = updated(MiningSettings(), given), updated(GroupSettings(), given)
        return cls(parse_window(window), *groups, SensorSettings.of(given))


class RetrainingSettings(Settings, frozen=True):
    retrain_every: Annotated[str, option("How often to retrain, or off. A falling hit rate brings it forward.")] = "1d"
    target: Annotated[tuple[str, ...], option("Alarms on which a new model must be no worse.")] = ()
    activation: Annotated[Literal["auto", "manual"], option("With manual, a better model waits to be activated.")] = (
        "auto"
    )
    retrain_timeout: Annotated[str, option("Give up a retraining that takes longer.")] = "30m"
    window: Annotated[str, option("The window of a first model, when there is none.")] = "auto"

    def __post_init__(self) -> None:
        parse_window(self.window)
        parse_duration(self.retrain_timeout, "retraining timeout")
        if self.interval == 0:
            raise InputError("--retrain-every takes a length of time above 0, or off.")

    @property
    def interval(self) -> int | None:
        return None if self.retrain_every == "off" else parse_duration(self.retrain_every, "retraining interval")
