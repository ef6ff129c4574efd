"""Signals, scores and episodes as one HTML file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from stream_app.anomaly.scoring import Scores
from stream_app.compiled import Array
from stream_app.console.drawing import extremes
from stream_app.console.report import COLOURS, GREY, label, title_of, write_page
from stream_app.records.durations import SECOND
from stream_app.records.messages import Anomaly
from stream_app.records.readings import ReadingBatch
from stream_app.records.times import from_datetime

MAX_SOURCES, MAX_SENSORS, MAX_EPISODES = 12, 8, 200
_MOST_POINTS = 3000


def write_report(path: Path, readings: ReadingBatch, scores: Scores, timed: bool, inputs: Sequence[Path]) -> None:
    """Draws the sources with the highest scores."""
    peaks = np.full(len(readings.source_names), -np.inf)
    np.maximum.at(peaks, readings.source, scores.score)
    episodes = sorted(scores.episodes(), key=lambda episode: -episode.score)
    charts, sources, title = {}, {}, title_of(inputs) or "the readings"
    for number in np.argsort(-peaks, kind="stable")[:MAX_SOURCES].tolist():
        rows, name = np.flatnonzero(readings.source == number), readings.source_names[number]
        own = [episode for episode in episodes if episode.source == name][:MAX_EPISODES]
        charts[f"source{number}"] = _chart(readings.take(rows), scores.score[rows], own, timed)
        sources[f"source{number}"] = name
    write_page(
        path, "score.html", charts, title=title, sources=sources, source_count=len(peaks), readings=len(readings),
        episodes=episodes[:MAX_EPISODES], episode_count=len(episodes), anomalous=float(scores.anomaly.mean()),
        when=lambda time: f"{time:%Y-%m-%d %H:%M:%S}" if timed else f"{time.timestamp():,.0f}",
    )  # fmt: skip


def _chart(readings: ReadingBatch, score: Array, episodes: list[Anomaly], timed: bool) -> go.Figure:
    def across(time: Array) -> Array:
        return np.asarray(time).astype("datetime64[us]") if timed else np.asarray(time) / SECOND

    blamed = [part.sensor for episode in episodes for part in episode.sensors[:1]]
    names = list(dict.fromkeys([*blamed, *readings.values.compact().channel_names]))[:MAX_SENSORS]
    series = [*zip(names, readings.values.to_table(names).T, strict=True), ("Score", score)]
    figure = make_subplots(len(series), 1, shared_xaxes=True, subplot_titles=[label(name) for name, _ in series])
    for position, (name, values) in enumerate(series, 1):
        rows = np.flatnonzero(np.isfinite(values))
        rows = rows[extremes(values[rows], _MOST_POINTS)]
        line = {"color": COLOURS[0] if position == len(series) else GREY, "width": 1}
        figure.add_scatter(
            x=across(readings.time[rows]), y=values[rows], line=line, name=label(name), row=position, col=1
        )
    spans = (
        across(
            np.array([from_datetime(e.started_at), from_datetime(e.time) if e.ending else readings.time[-1]])
        ).tolist()
        for e in episodes
    )
    shade = {
        "type": "rect",
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "fillcolor": COLOURS[1],
        "opacity": 0.18,
        "line_width": 0,
    }
    return figure.update_annotations(font_size=12, x=0, xanchor="left").update_layout(
        template="simple_white", showlegend=False, height=60 + 115 * len(series),
        margin={"l": 60, "r": 20, "t": 30, "b": 40}, shapes=[shade | {"x0": x0, "x1": x1} for x0, x1 in spans],
    )  # fmt: skip
