"""An evaluation as one HTML file that needs no network."""

from stream_app.console import evaluation_charts as charts
from stream_app.console.report import render_report
from stream_app.engine.model import Model
from stream_app.evaluation.evaluation import Evaluation


def render(evaluation: Evaluation, model: Model, title: str) -> str:
    figures = {
        "precision": charts.precision_and_recall(evaluation.forward),
        "reliability": charts.reliability(evaluation.forward),
        "rules": charts.rules_by_precision(model.rules),
        "graph": charts.alarm_graph(evaluation.graph),
    }
    return render_report(
        "evaluation.html", figures, title=title, result=evaluation, rules=model.rules, max_edges=charts.MAX_EDGES
    )
