"""What users may say about anomalies. None of it is needed."""

from typing import Annotated, Literal, NamedTuple

from stream_app.errors import InputError
from stream_app.options import Settings, option
from stream_app.records.durations import DAY, parse_duration

_ENDLESS = 1 << 60


class Span(NamedTuple):
    """So many microseconds or so many readings, whichever comes first."""

    time: int
    readings: int

    @classmethod
    def parse(cls, text: str | int, name: str) -> "Span":
        is_count = str(text).isdecimal()
        span = cls(_ENDLESS, min(int(text), _ENDLESS)) if is_count else cls(parse_duration(str(text), name), _ENDLESS)
        if min(span) <= 0:
            raise InputError(f"--{name} takes a length of time, such as 12h, or a number of readings, above 0.")
        return span


class AnomalySettings(Settings, frozen=True):
    warmup: Annotated[
        int, option("A source's first readings, which are taken for normal and not scored.", ge=24, le=10**9)
    ] = 400
    accept_after: Annotated[
        int | str,
        option("When a lasting change becomes the new normal: a time, or readings. auto is 1d or 10,000 readings."),
    ] = "auto"
    false_alarm_every: Annotated[
        int | str, option("The budget for false episodes: one a source in this time, or in so many readings.")
    ] = "7d"

    def __post_init__(self) -> None:
        _ = self.acceptance, self.budget

    @property
    def acceptance(self) -> Span:
        return Span(DAY, 10_000) if self.accept_after == "auto" else Span.parse(self.accept_after, "accept-after")

    @property
    def budget(self) -> Span:
        return Span.parse(self.false_alarm_every, "false-alarm-every")


class MethodSettings(Settings, frozen=True):
    """The choice of `forewarn score`, with TimeEval's parameters and defaults."""

    method: Annotated[Literal["online", "timeeval"], option("timeeval is TimeEval's offline score.")] = "online"
    subsequence: Annotated[int, option("timeeval: the points in a subsequence.", ge=1, le=10_000)] = 20
    radius: Annotated[float, option("timeeval: the radius of a micro-cluster.", gt=0, le=1e9)] = 0.1
    fading: Annotated[float, option("timeeval: lambda; weights halve in 1 / lambda steps.", ge=0, le=10)] = 0.001
    alpha: Annotated[float, option("timeeval: the shared density that links two clusters.", ge=0, le=10)] = 0.1
    min_weight: Annotated[float, option("timeeval: Cm, the least weight in a macro-cluster.", ge=0, le=1e9)] = 0.0
    gap: Annotated[int, option("timeeval: steps between clean-ups.", ge=1, le=10**9)] = 1000
    max_clusters: Annotated[int, option("timeeval: the most micro-clusters.", ge=1, le=10_000)] = 2000
