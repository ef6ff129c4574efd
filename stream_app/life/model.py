"""A trained life model, as it is stored. Lengths of life are in the model's unit: cycles or hours."""

import math
from functools import cached_property
from typing import Annotated, Literal

import msgspec
import numpy as np

from stream_app.life.layout import GRADES, Column, feature_count
from stream_app.records.envelope import checksum
from stream_app.records.packing import pack

Length = Annotated[float, msgspec.Meta(ge=1e-100, le=1e100)]


def require(array: np.ndarray, *shape: int, dtype: type = np.float64) -> None:
    """Kernels check no bounds, so what is loaded must have the shape that they expect."""
    if array.dtype != dtype or array.shape != shape:
        raise ValueError("an array has the wrong shape")


class Regimes(msgspec.Struct, frozen=True, eq=False):
    """The ways in which units are run. Arrays have a row a regime and a column a setting."""

    settings: list[str]
    centres: np.ndarray
    lowest: np.ndarray  # beyond these, a regime is unseen
    highest: np.ndarray
    spreads: np.ndarray  # by setting alone, over all regimes
    needed: bool  # sensors cannot be judged without the settings

    def __post_init__(self) -> None:
        if not self.settings:  # an empty array is stored without its number of rows
            for name in ("centres", "lowest", "highest"):
                msgspec.structs.force_setattr(self, name, np.empty((1, 0)))
        for array in (self.centres, self.lowest, self.highest):
            require(array, max(len(self.centres), 1), len(self.settings))
        require(self.spreads, len(self.settings))


class Gauge(msgspec.Struct, frozen=True, eq=False):
    """How sensors show wear: each is its usual value, plus its loadings times a few wear factors, plus noise."""

    regimes: Regimes
    sensors: list[str]
    usual: np.ndarray  # by regime, term of the settings and sensor
    noise: np.ndarray  # by regime and sensor
    loadings: np.ndarray  # by regime, sensor and factor, in units of the noise
    limits: np.ndarray  # the lowest and the highest believable deviation of each sensor
    shares: np.ndarray  # of all that the sensors say, by sensor
    index: np.ndarray  # the health index: a weight for each factor, then a constant
    typical_life: Length
    interval: float  # between a unit's readings
    density: float  # whole readings in a unit of life

    def __post_init__(self) -> None:
        regimes, sensors = len(self.regimes.centres), len(self.sensors)
        require(self.index, max(self.factors, 1) + 1)
        require(self.usual, regimes, 1 + 2 * len(self.regimes.settings), sensors)
        require(self.noise, regimes, sensors)
        require(self.loadings, regimes, sensors, self.factors)
        require(self.limits, 2, sensors)
        require(self.shares, sensors)

    @property
    def factors(self) -> int:
        return len(self.index) - 1

    @property
    def channels(self) -> list[str]:
        return self.regimes.settings + self.sensors


class Networks(msgspec.Struct, frozen=True, eq=False):
    """Small neural networks of one shape, whose answers are averaged."""

    limits: np.ndarray  # the lowest and highest value of each input in training
    layers: list[np.ndarray]  # float32 by network, output and input; the last input is the bias

    def __post_init__(self) -> None:
        inputs = self.limits.shape[-1]
        require(self.limits, 2, inputs)
        for layer in self.layers:
            require(layer, len(self.layers[0]), layer.shape[1] if layer.ndim == 3 else 0, inputs + 1, dtype=np.float32)
            inputs = layer.shape[1]
        if not self.layers or inputs != 1:
            raise ValueError("a network must have one output")


class Learnt(msgspec.Struct, frozen=True, eq=False, tag="network"):
    whole: Networks  # for units followed from new with all their sensors
    partial: Networks


class Trend(msgspec.Struct, frozen=True, eq=False, tag="trend"):
    """Total life over a grid of the log-wear line's two coefficients. Any regressor can be stored so."""

    intercepts: np.ndarray
    slopes: np.ndarray
    total_life: np.ndarray
    winner: str
    errors: dict[str, float]  # each candidate's cross-validated RMSE

    def __post_init__(self) -> None:
        require(self.total_life, max(self.intercepts.size, 2), max(self.slopes.size, 2))


class Bands(msgspec.Struct, frozen=True, eq=False):
    """How far under and over an estimate the 80% interval reaches, by grade of evidence and estimate."""

    estimates: np.ndarray
    under: np.ndarray
    over: np.ndarray

    def __post_init__(self) -> None:
        require(self.estimates, self.estimates.size)
        for array in (self.under, self.over):
            require(array, GRADES, len(self.estimates))


class PastUnits(msgspec.Struct, frozen=True, eq=False):
    """The health curves of units that failed."""

    names: list[str]
    lives: np.ndarray
    step: float
    curves: np.ndarray  # a row a unit and a column a step of age; NaN where it was not seen

    def __post_init__(self) -> None:
        require(self.lives, len(self.names))
        require(self.curves, len(self.names), self.curves.shape[-1])


class LifeTraining(msgspec.Struct, frozen=True):
    """What a life model was made from."""

    failed: int
    running: int
    too_short: int
    readings: int
    unused: list[str]  # channels that are no settings and show no wear
    rmse: float  # over the lives of units held out from each network or regressor


class LifeModel(msgspec.Struct, frozen=True, eq=False, dict=True):
    unit: Literal["cycles", "hours"]
    cap: Length  # an estimate of this much means "at least"
    gauge: Gauge
    estimator: Learnt | Trend
    bands: Bands
    past: PastUnits
    training: LifeTraining

    def __post_init__(self) -> None:
        if isinstance(self.estimator, Learnt):
            inputs = max(networks.limits.shape[1] for networks in (self.estimator.whole, self.estimator.partial))
            if inputs > feature_count(self.gauge.factors) + Column.INDEX:
                raise ValueError("a network has more inputs than there are features")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LifeModel) and self.id == other.id

    def __hash__(self) -> int:
        return hash(self.id)

    @property
    def digits(self) -> int:
        """The decimals with which lives are given."""
        return max(1, 3 - math.floor(math.log10(self.cap)))

    @cached_property
    def id(self) -> str:
        return checksum(pack("life", 1, self))[:12]
