"""Reports: one HTML file each, which needs no network. Grey is for the usual, colour for what matters."""

import html
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import plotly.graph_objects as go
import plotly.offline
from markupsafe import Markup

from stream_app.files.atomic import replacing
from stream_app.records.durations import describe_lead

COLOURS = ("#1f5fa8", "#c2571a", "#2e7d5b", "#7a4fa3", "#a33d5c")
GREY = "#8a9099"


def write_page(path: Path, template: str, charts: Mapping[str, go.Figure], **values: Any) -> None:
    """The template extends `report.html`, and needs a `title` among the values."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
    )
    pages.filters |= {
        "share": lambda value: "-" if value is None else f"{value:.1%}",
        "count": "{:,}".format,
        "lead": describe_lead,
    }
    drawn = {
        name: Markup(
            figure.to_html(full_html=False, include_plotlyjs=False, div_id=name, config={"displayModeBar": False})
        )
        for name, figure in charts.items()
    }
    page = pages.get_template(template).render(charts=drawn, script=Markup(plotly.offline.get_plotlyjs()), **values)
    with replacing(path) as stream:
        stream.write(page.encode())


def title_of(inputs: Sequence[Path]) -> str:
    """Empty for a frame, and for standard input."""
    names = [path.name for path in inputs if path.name not in ("", "-")]
    return "".join(names[:1]) + f" and {len(names) - 1:,} more" * (len(names) > 1)


def new_figure(across: str, up: str) -> go.Figure:
    return go.Figure(
        layout={
            "template": "simple_white",
            "colorway": COLOURS,
            "height": 380,
            "margin": {"l": 60, "r": 20, "t": 20, "b": 50},
            "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
            "xaxis": {"title": across},
            "yaxis": {"title": up},
        }
    )


def label(text: str) -> str:
    """Users' text for a chart: plotly reads tags in labels."""
    return html.escape(text, quote=False)
