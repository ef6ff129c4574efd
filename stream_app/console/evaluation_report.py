"""An evaluation as one HTML file that needs no network."""

import jinja2
import plotly.offline
from markupsafe import Markup

from stream_app.console import charts
from stream_app.engine.model import Model
from stream_app.evaluation.evaluation import Evaluation
from stream_app.records.durations import describe_lead


def render(evaluation: Evaluation, model: Model, title: str) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
    )
    pages.filters |= {
        "share": lambda value: "-" if value is None else f"{value:.1%}",
        "count": "{:,}".format,
        "lead": describe_lead,
    }
    figures = {
        "precision": charts.precision_and_recall(evaluation.forward),
        "reliability": charts.reliability(evaluation.forward),
        "rules": charts.rules_by_precision(model.rules),
        "graph": charts.alarm_graph(evaluation.graph),
    }
    drawn = {
        name: Markup(
            figure.to_html(full_html=False, include_plotlyjs=False, div_id=name, config={"displayModeBar": False})
        )
        for name, figure in figures.items()
    }
    script = Markup(plotly.offline.get_plotlyjs())
    return pages.get_template("evaluation.html").render(
        title=title, result=evaluation, rules=model.rules, charts=drawn, script=script, max_edges=charts.MAX_EDGES
    )
