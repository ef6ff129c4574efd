"""A trained model and its stored form: a header line, then MessagePack."""

from datetime import datetime
from functools import cached_property
from typing import Annotated

import msgspec

from stream_app.audit.patterns import MAX_PATTERNS, FloodPattern
from stream_app.engine.settings import LONGEST_WINDOW, SHORTEST_WINDOW
from stream_app.engine.symptoms import Level
from stream_app.life.model import LifeModel
from stream_app.policy.model import Policy
from stream_app.records.envelope import checksum
from stream_app.records.packing import pack, unpack
from stream_app.records.times import EPOCH
from stream_app.rules.calibration import Curve
from stream_app.rules.learning import Effort
from stream_app.rules.rule import Forecast, Rule
from stream_app.rules.settings import MiningSettings

FORMAT_VERSION = 1


class Training(msgspec.Struct, frozen=True):
    """What a model was made from."""

    alarms: int
    sources: int
    alarm_types: int
    observations: int
    first: Annotated[datetime, msgspec.Meta(tz=True)]
    last: Annotated[datetime, msgspec.Meta(tz=True)]
    long_silence: int  # microseconds: one gap in a thousand between the plant's alarms was longer
    settings: MiningSettings
    significance: float
    efforts: list[Effort]
    groups: list[list[str]]


class Model(msgspec.Struct, frozen=True, dict=True):
    window: Annotated[int, msgspec.Meta(ge=SHORTEST_WINDOW, le=LONGEST_WINDOW)]  # microseconds
    training: Training
    rules: list[Rule]
    forecasts: list[Forecast]
    floods: Annotated[list[FloodPattern], msgspec.Meta(max_length=MAX_PATTERNS)] = []
    flood_curve: Curve = []  # calibrates what the patterns expect
    symptoms: list[str] = []  # those that the rules were mined with
    levels: list[Level] = []
    areas: dict[str, str] = {}  # by source, if there are symptoms: readings seldom name one, yet must meet its alarms
    life: LifeModel | None = None
    policy: Policy | None = None

    def __post_init__(self) -> None:
        biases = {forecast.horizon: forecast.biases for forecast in self.forecasts}
        if len(biases) < len(self.forecasts) or any(horizon.length < 1 for horizon in biases):
            raise ValueError("a horizon is empty, or is there twice")
        if not all(rule.alarm in biases.get(rule.horizon, ()) for rule in self.rules):
            raise ValueError("a rule has no forecast")

    @cached_property
    def id(self) -> str:
        """Follows from the content: the same log and settings give the same id."""
        return checksum(self._stored)[:12]

    @cached_property
    def _stored(self) -> bytes:
        return pack("model", FORMAT_VERSION, self)

    @classmethod
    def without_rules(cls, window: int) -> "Model":
        """Predicts nothing, but still ends the predictions of a snapshot."""
        return cls(window, Training(0, 0, 0, 0, EPOCH, EPOCH, 0, MiningSettings(), 1.0, [], []), [], [])

    def with_sensors_of(self, other: "Model") -> "Model":
        """With the parts that training rules does not make."""
        return msgspec.structs.replace(self, levels=other.levels, life=other.life, policy=other.policy)

    def to_bytes(self) -> bytes:
        return self._stored

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Model":
        """It keeps these bytes, and so its id, also in a release whose models have more fields."""
        model = unpack("model", FORMAT_VERSION, stored, cls)
        vars(model)["_stored"] = bytes(stored)
        return model
