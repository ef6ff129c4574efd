"""The settings of life models and of health messages."""

from typing import Annotated, Literal

from stream_app.options import Settings, option

_LONGEST = 1e12


class LifeSettings(Settings, frozen=True):
    method: Annotated[
        Literal["network", "trend"], option("network, or trend for the reference method: a line through log wear.")
    ] = "network"
    cap: Annotated[
        Annotated[float, option("", gt=0, le=_LONGEST)] | None,
        option("The longest life to tell apart, in cycles or hours. By default, how long before failure wear shows."),
    ] = None
    settings: Annotated[
        tuple[str, ...], option("The columns that say how a unit is run, or none. By default they are found.")
    ] = ()
    seed: Annotated[int, option("Another seed gives another, equally good model.", ge=0, lt=2**31)] = 0


class EndingSettings(Settings, frozen=True):
    """What tells units that failed from those that still run."""

    failed: Annotated[
        str | None, option("The column that says whether a unit failed, if its header is not evident.")
    ] = None
    running: Annotated[tuple[str, ...], option("The units that still run, or none. All others failed.")] = ()


class HealthSettings(Settings, frozen=True):
    life_threshold: Annotated[
        Annotated[float, option("", ge=0, le=_LONGEST)] | None,
        option("Alert when a unit's life falls under so many cycles or hours. By default, a quarter of the cap."),
    ] = None

    def threshold_for(self, cap: float) -> float:
        return cap / 4 if self.life_threshold is None else self.life_threshold
