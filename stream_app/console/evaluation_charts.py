"""The charts of an evaluation. Grey is for baselines, colour for the model."""

import math
from collections.abc import Sequence

import plotly.graph_objects as go

from stream_app.console.report import COLOURS, GREY, label, new_figure
from stream_app.evaluation.graph import Edge
from stream_app.evaluation.measures import HorizonResult
from stream_app.rules.rule import Rule

MAX_EDGES = 60


def precision_and_recall(results: Sequence[HorizonResult]) -> go.Figure:
    figure = _figure("Recall", "Precision")
    for result in results:
        recall, precision = zip(*result.curve, strict=True) if result.curve else ((), ())
        figure.add_scatter(x=recall, y=precision, mode="lines", name=f"Horizon {result.horizon}")
    repeats = [result.overall.repeat for result in results]
    figure.add_scatter(
        x=[scores.recall for scores in repeats], y=[scores.precision for scores in repeats],
        mode="markers", marker={"color": GREY, "size": 10, "symbol": "diamond"}, name="Repeat the last window",
    )  # fmt: skip
    _add_guide(figure, [results[0].overall.base_rate] * 2, "Base rate")
    return figure


def reliability(results: Sequence[HorizonResult]) -> go.Figure:
    figure = _figure("Stated probability", "Share that came true")
    for result in results:
        bands = result.calibration
        figure.add_scatter(
            x=[band.stated for band in bands], y=[band.true for band in bands], mode="lines+markers",
            text=[f"{band.predictions:,} predictions" for band in bands], name=f"Horizon {result.horizon}",
            marker={"size": [4 + 2 * math.log10(band.predictions) for band in bands]},
        )  # fmt: skip
    _add_guide(figure, [0, 1], "Exactly as stated")
    return figure


def rules_by_precision(rules: Sequence[Rule]) -> go.Figure:
    figure = _figure("Validated precision", "Rules")
    for length in sorted({len(rule.items) for rule in rules}):
        counts = [0] * 10
        for rule in rules:
            counts[min(int(rule.precision * 10), 9)] += len(rule.items) == length
        figure.add_bar(
            x=[tenth / 10 + 0.05 for tenth in range(10)], y=counts, name=f"{length} item{'s' * (length > 1)}"
        )
    return figure.update_layout(barmode="stack", yaxis_range=None)


def alarm_graph(edges: Sequence[Edge]) -> go.Figure:
    """The strongest links, with the alarms on a circle."""
    edges = edges[:MAX_EDGES]
    alarms = list(dict.fromkeys(alarm for edge in edges for alarm in (edge.cause, edge.effect)))
    place = {
        alarm: (math.cos(math.tau * n / len(alarms)), math.sin(math.tau * n / len(alarms)))
        for n, alarm in enumerate(alarms)
    }
    figure = _figure("", "")
    figure.add_scatter(
        x=[x for x, _ in place.values()], y=[y for _, y in place.values()], mode="markers+text", hoverinfo="text",
        text=[label(alarm) for alarm in alarms],
        textposition=[f"{'top' if y > 0 else 'bottom'} {'right' if x > 0 else 'left'}" for x, y in place.values()],
        marker={"size": 10, "color": GREY}, cliponaxis=False,
    )  # fmt: skip
    arrows = [
        dict(zip(("ax", "ay", "x", "y"), (*place[edge.cause], *place[edge.effect]), strict=True))
        | {"axref": "x", "ayref": "y", "text": "", "arrowhead": 2, "standoff": 7, "arrowcolor": COLOURS[0]}
        | {"arrowwidth": 1 + 1.5 * edge.share, "opacity": 0.3 + 0.7 * edge.share}
        for edge in edges
    ]
    hidden = {"visible": False, "range": [-1.25, 1.25]}
    return figure.update_layout(
        annotations=arrows, showlegend=False, height=620, xaxis=hidden, yaxis=hidden | {"scaleanchor": "x"}
    )


def _add_guide(figure: go.Figure, heights: list[float], name: str) -> None:
    figure.add_scatter(x=[0, 1], y=heights, mode="lines", line={"color": GREY, "dash": "dot"}, name=name)


def _figure(across: str, up: str) -> go.Figure:
    return new_figure(across, up).update_layout(xaxis_range=[0, 1], yaxis_range=[0, 1.02])
