"""What the output messages add up to, in bounded memory.

Each topic's messages about a source come in order, but the topics may overtake each other.
"""

from array import array
from collections import Counter, OrderedDict, deque
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple, TypeVar

import msgspec

from stream_app.records.floods import Flood
from stream_app.records.health import Health
from stream_app.records.messages import Anomaly, Outcome, Output, Prediction, Reject, Status

Kept = TypeVar("Kept")
_SCALE = 10_000
_REJECT_BYTES = 500


class Limits(NamedTuple):
    """Past each, the oldest is forgotten."""

    predictions: int = 200_000
    outcomes: int = 50_000
    episodes: int = 20_000
    sources: int = 100_000
    rules: int = 50_000
    notes: int = 1000


class Record:
    """Hits among the latest hits and misses, and what their stated probabilities add up to."""

    __slots__ = ("_latest", "_length", "_stated", "hits")

    def __init__(self, length: int) -> None:
        self._latest, self._length = array("h"), length
        self.hits = self._stated = 0

    def __len__(self) -> int:
        return len(self._latest)

    @property
    def stated(self) -> float:
        return self._stated / _SCALE

    def add(self, probability: float, hit: bool) -> None:
        stated = round(probability * _SCALE)
        self._latest.append(2 * stated + hit)
        self._stated += stated
        self.hits += hit
        if len(self._latest) > self._length:
            stated, was_hit = divmod(self._latest.pop(0), 2)
            self._stated -= stated
            self.hits -= was_hit


class Board:
    PLANT_RECORD, RULE_RECORD = 1000, 200

    def __init__(self, limits: Limits = Limits()) -> None:  # noqa: B008
        self._limits = limits
        self.open: OrderedDict[str, Prediction] = OrderedDict()
        self.outcomes: deque[Outcome] = deque(maxlen=limits.outcomes)
        self.record = Record(self.PLANT_RECORD)
        self.rule_records: OrderedDict[str, Record] = OrderedDict()
        self.open_anomalies: OrderedDict[str, Anomaly] = OrderedDict()
        self.past_anomalies: deque[Anomaly] = deque(maxlen=limits.episodes)
        self.open_floods: OrderedDict[str, Flood] = OrderedDict()
        self.past_floods: deque[Flood] = deque(maxlen=limits.notes)
        self.health: OrderedDict[str, Health] = OrderedDict()
        self.rejects: deque[Reject] = deque(maxlen=limits.notes)
        self.reject_reasons: Counter[str] = Counter()
        self.news: deque[Status] = deque(maxlen=limits.notes)
        self.silent_since: datetime | None = None
        self._early: OrderedDict[str, Outcome] = OrderedDict()

    def take(self, messages: Iterable[Output]) -> None:
        limits = self._limits
        for message in messages:
            if type(message) is Prediction:
                self._predict(message)
            elif type(message) is Outcome:
                self._settle(message)
            elif type(message) is Health:
                _keep(self.health, message.source, message, limits.sources)
            elif type(message) is Anomaly:
                _follow(self.open_anomalies, self.past_anomalies, message, message.event == "closed", limits.sources)
            elif type(message) is Flood:
                _follow(self.open_floods, self.past_floods, message, message.event == "end", limits.episodes)
            elif type(message) is Reject:
                self.rejects.append(abridged(message))
                self.reject_reasons[message.reason] += 1
            elif type(message) is Status:
                self.news.append(message)
                if message.event in ("feed silent", "feed resumed"):
                    self.silent_since = message.time if message.event == "feed silent" else None

    def _predict(self, prediction: Prediction) -> None:
        if (outcome := self._early.get(prediction.id)) is None:
            _keep(self.open, prediction.id, prediction, self._limits.predictions)
        elif _is_last_revision(prediction, outcome):
            del self._early[prediction.id]
            self._credit(prediction.rule, outcome)

    def _settle(self, outcome: Outcome) -> None:
        self.outcomes.append(outcome)
        if outcome.result in ("hit", "miss"):
            self.record.add(outcome.probability, outcome.result == "hit")
        prediction = self.open.pop(outcome.id, None)
        if prediction and _is_last_revision(prediction, outcome):
            self._credit(prediction.rule, outcome)
        else:
            _keep(self._early, outcome.id, outcome, self._limits.predictions)

    def _credit(self, rule: str, outcome: Outcome) -> None:
        if outcome.result in ("hit", "miss"):
            record = self.rule_records.get(rule) or Record(self.RULE_RECORD)
            record.add(outcome.probability, outcome.result == "hit")
            _keep(self.rule_records, rule, record, self._limits.rules)


def abridged(reject: Reject) -> Reject:
    return msgspec.structs.replace(reject, content=reject.content and reject.content[:_REJECT_BYTES])


def settled_at(outcome: Outcome) -> datetime:
    """A replay learns of a miss only with the source's next alarm, where a worker's ticks tell it at once."""
    return min(outcome.issued_at, outcome.window_end)


def _is_last_revision(prediction: Prediction, outcome: Outcome) -> bool:
    """Each revision is more probable than the one before, and the outcome repeats the last probability."""
    return prediction.probability >= outcome.probability


def _keep(table: OrderedDict[str, Kept], key: str, value: Kept, limit: int) -> None:
    table[key] = value
    table.move_to_end(key)
    if len(table) > limit:
        table.popitem(last=False)


Episode = TypeVar("Episode", Anomaly, Flood)


def _follow(current: OrderedDict[str, Episode], past: deque[Episode], news: Episode, ended: bool, limit: int) -> None:
    if ended:
        current.pop(news.id, None)
        past.append(news)
    else:
        _keep(current, news.id, news, limit)
