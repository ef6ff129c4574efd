"""An evaluation as one HTML file that needs no network."""

from collections.abc import Sequence
from pathlib import Path

from stream_app.console import evaluation_charts as charts
from stream_app.console.report import title_of, write_page
from stream_app.engine.model import Model
from stream_app.evaluation.evaluation import Evaluation


def write_report(path: Path, evaluation: Evaluation, model: Model, logs: Sequence[Path]) -> None:
    figures = {
        "precision": charts.precision_and_recall(evaluation.forward),
        "reliability": charts.reliability(evaluation.forward),
        "rules": charts.rules_by_precision(model.rules),
        "graph": charts.alarm_graph(evaluation.graph),
    }
    title = title_of(logs) or "the log"
    write_page(
        path, "evaluation.html", figures, title=title, result=evaluation, rules=model.rules, max_edges=charts.MAX_EDGES
    )
