"""The plant as a whole, and the lists of its messages."""

import math
from collections.abc import Iterable
from datetime import datetime
from operator import attrgetter
from typing import TypeVar

import msgspec

from stream_app.console.board import Record, settled_at
from stream_app.console.plant import Extent, Lag, Scene
from stream_app.console.query import Listing, Query
from stream_app.records.floods import Flood
from stream_app.records.health import Health
from stream_app.records.messages import Anomaly, Outcome, Prediction, Reject

About = TypeVar("About", Prediction, Outcome, Anomaly, Flood, Health, Reject)


class Precision(msgspec.Struct):
    """Of the latest hits and misses."""

    outcomes: int = 0
    hits: int = 0
    live: float | None = None
    expected: float | None = None  # the mean of their stated probabilities
    short: bool = False  # too few hits for chance to explain

    @classmethod
    def of(cls, record: Record | None) -> "Precision":
        if not record:
            return cls()
        count, expected = len(record), record.stated / len(record)
        shortfall = expected - record.hits / count
        short = count >= 20 and shortfall > max(0.05, 3 * math.sqrt(expected * (1 - expected) / count))
        return cls(count, record.hits, round(record.hits / count, 4), round(expected, 4), short)


class Overview(msgspec.Struct):
    now: datetime
    since: datetime | None
    model: str | None
    predictions: int
    new_alarms: int  # each source, alarm and window once
    anomalies: int
    floods: int
    low_life: int
    rejects: dict[str, int]
    precision: Precision
    feed_silent_since: datetime | None
    problems: list[str]
    lag: Lag | None
    recording: Extent | None


def overview(scene: Scene, query: Query) -> Overview:
    board, model = scene.board, scene.catalogue.model
    return Overview(
        scene.now,
        scene.since,
        model.id if model else None,
        len(board.open),
        len({_claim(prediction) for prediction in board.open.values() if not prediction.repeat}),
        len(board.open_anomalies),
        len(board.open_floods),
        sum(map(attrgetter("low_life"), board.health.values())),
        dict(board.reject_reasons.most_common()),
        Precision.of(board.record),
        board.silent_since,
        list(scene.problems),
        scene.lag,
        scene.recording,
    )


def predictions(scene: Scene, query: Query) -> Listing[Prediction]:
    """New alarms before repeats; then the soonest; then the likeliest. Those whose window has closed come last."""
    now = scene.now
    chosen = [
        prediction
        for prediction in _chosen(scene.board.open.values(), query)
        if prediction.probability >= query.min_probability and not (query.new and prediction.repeat)
    ]
    chosen.sort(key=lambda p: (p.window_end <= now, p.repeat, max(p.window_start, now), -p.probability, p.id))
    if query.distinct:
        firsts: dict[object, Prediction] = {}
        chosen = [p for p in chosen if firsts.setdefault(_claim(p), p) is p]
    return query.page_of(chosen)


def outcomes(scene: Scene, query: Query) -> Listing[Outcome]:
    return query.page_of(sorted(_chosen(reversed(scene.board.outcomes), query), key=settled_at, reverse=True))


def anomalies(scene: Scene, query: Query) -> Listing[Anomaly]:
    return query.page_of(_episodes(scene.board.open_anomalies.values(), scene.board.past_anomalies, query))


def floods(scene: Scene, query: Query) -> Listing[Flood]:
    return query.page_of(_episodes(scene.board.open_floods.values(), scene.board.past_floods, query))


def health(scene: Scene, query: Query) -> Listing[Health]:
    """Each source's latest, the shortest life first."""
    latest = _chosen(scene.board.health.values(), query)
    latest.sort(key=lambda health: (not health.low_life, math.inf if health.life is None else health.life))
    return query.page_of(latest)


def rejects(scene: Scene, query: Query) -> Listing[Reject]:
    return query.page_of(_chosen(reversed(scene.board.rejects), query))


_claim = attrgetter("source", "alarm", "window_end")
"""Predictions of several horizons may say the same thing."""


def _episodes(current: Iterable[About], past: Iterable[About], query: Query) -> list[About]:
    """The open ones first, and of each kind the latest."""
    parts = (sorted(_chosen(part, query), key=attrgetter("started_at"), reverse=True) for part in (current, past))
    return [episode for part in parts for episode in part]


def _chosen(messages: Iterable[About], query: Query) -> list[About]:
    if source := query.source:
        messages = [message for message in messages if message.source == source]
    if query.search:
        return [
            m for m in messages if query.finds(m.source or "", getattr(m, "alarm", ""), getattr(m, "reason", "") or "")
        ]
    return list(messages)
