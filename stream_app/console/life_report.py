"""Life estimates, and tests of them, as HTML reports."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import plotly.graph_objects as go

from stream_app.compiled import Array
from stream_app.console.life_tables import OUTLOOK_HEADINGS, outlook_cells, score_cells, urgent_first
from stream_app.console.report import COLOURS, GREY, label, new_figure, title_of, write_page
from stream_app.life.evaluation import Cases, LifeEvaluation, Trial
from stream_app.life.explaining import describe_model
from stream_app.life.model import LifeModel
from stream_app.life.prediction import Outlook
from stream_app.life.tracker import Estimates

_MOST_CURVES, _MOST_POINTS, _MOST_CASES = 60, 300, 3000
_PALE = "rgba(138, 144, 153, 0.3)"


def write_outlook(path: Path, outlook: Outlook, inputs: Sequence[Path]) -> None:
    title = title_of(inputs) or "the fleet"
    urgent = {outlook.sources[row]: outlook.courses[row] for row in urgent_first(outlook)[: len(COLOURS)]}
    charts = {"health": _health(outlook.model, urgent), "lives": _lives(outlook.model, urgent)}
    notes = [(source, note) for source, note in zip(outlook.sources, outlook.notes, strict=True) if note]
    write_page(
        path, "life.html", charts, title=title, about=describe_model(outlook.model), scores=None,
        headings=OUTLOOK_HEADINGS, rows=outlook_cells(outlook), units=len(outlook.sources), notes=notes,
        unit=outlook.model.unit,
    )  # fmt: skip


def write_evaluation(path: Path, evaluation: LifeEvaluation, inputs: Sequence[Path]) -> None:
    model, trials, title = evaluation.model, evaluation.trials, title_of(inputs) or "the fleet"
    worn = sorted(trials, key=lambda trial: trial.end - trial.course.age[-1])[: max(len(COLOURS), len(trials) // 3)]
    shown = sorted(worn, key=lambda trial: trial.end)[:: -(-len(worn) // len(COLOURS))]
    courses = {trial.name: trial.course for trial in shown}
    lives = _lives(model, courses)
    for trial, colour in zip(shown, COLOURS, strict=False):
        ages = np.array([trial.course.age[0], max(trial.end - model.cap, trial.course.age[0]), trial.end])
        line = {"color": colour, "dash": "dot", "width": 1}
        lives.add_scatter(x=ages, y=np.minimum(trial.end - ages, model.cap), mode="lines", line=line, showlegend=False)
    charts = {"health": _health(model, courses), "lives": lives, "truth": _against_truth(model, trials)}
    scores = evaluation.scores
    write_page(
        path, "life.html", charts, title=title, about=describe_model(model), scores=scores, rows=score_cells(scores)
    )


def _against_truth(model: LifeModel, trials: list[Trial]) -> go.Figure:
    trials = trials[:: -(-sum(len(trial.rows) for trial in trials) // _MOST_CASES)]
    cases = Cases.of(trials, model.cap)
    truth, within, names = cases.truth, cases.covered, np.array(list(map(label, cases.unit)))
    figure = new_figure(f"True life, {model.unit}", "Estimated life")
    figure.add_scatter(
        x=[0, model.cap], y=[0, model.cap], mode="lines", line={"color": GREY, "dash": "dot"}, name="Exact"
    )
    for rows, name in ((within, "Truth within the interval"), (~within, "Outside it")):
        life = cases.life[rows]
        bars = {"array": cases.high[rows] - life, "arrayminus": life - cases.low[rows], "color": _PALE, "width": 0}
        figure.add_scatter(
            x=truth[rows], y=life, text=names[rows], mode="markers", name=name,
            marker={"size": 5, "color": COLOURS[rows is not within]},
            error_y=bars | {"thickness": 1, "visible": len(truth) <= _MOST_POINTS},
        )  # fmt: skip
    return figure


def _health(model: LifeModel, courses: dict[str, Estimates]) -> go.Figure:
    figure, past = new_figure(f"Age, {model.unit}", "Health index"), model.past
    curves = np.pad(past.curves[:: -(-len(past.curves) // _MOST_CURVES)], ((0, 0), (0, 1)), constant_values=np.nan)
    figure.add_scatter(
        x=np.tile(np.arange(curves.shape[1]) * past.step, len(curves)), y=curves.ravel().clip(0, 1), mode="lines",
        line={"color": _PALE, "width": 1}, name="Past units", hoverinfo="skip",
    )  # fmt: skip
    for (name, course), colour in zip(courses.items(), COLOURS, strict=False):
        rows = _thinned(course)
        figure.add_scatter(x=course.age[rows], y=course.index[rows], mode="lines", name=label(name), line_color=colour)
    return figure


def _lives(model: LifeModel, courses: dict[str, Estimates]) -> go.Figure:
    figure = new_figure(f"Age, {model.unit}", "Estimated life")
    for (name, course), colour in zip(courses.items(), COLOURS, strict=False):
        part = course.take(_thinned(course))
        figure.add_scatter(
            x=np.append(part.age, part.age[::-1]), y=np.append(part.low, part.high[::-1]), fill="toself", mode="none",
            fillcolor=colour, opacity=0.15, showlegend=False, hoverinfo="skip", legendgroup=name,
        )  # fmt: skip
        figure.add_scatter(x=part.age, y=part.life, mode="lines", name=label(name), line_color=colour, legendgroup=name)
    return figure


def _thinned(course: Estimates) -> Array:
    rows = np.flatnonzero(~np.isnan(course.life))
    return rows[:: -(len(rows) // _MOST_POINTS + 1)][::-1]
