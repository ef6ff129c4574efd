"""The charts of an audit."""

from datetime import timedelta
from itertools import accumulate

import plotly.graph_objects as go

from stream_app.audit.findings import Fix, Offender, Timeline
from stream_app.audit.load import MANAGEABLE
from stream_app.audit.priorities import ADVISED
from stream_app.console.report import COLOURS, GREY, label, new_figure

_BLUE, _ORANGE = COLOURS[:2]
_LONGEST_TICK = 32


def load_over_time(timeline: Timeline) -> go.Figure:
    figure, step = new_figure("", "Alarms in 10 minutes"), timedelta(seconds=timeline.step_seconds)
    middles = [(timeline.start + step * (n + 0.5)).replace(tzinfo=None) for n in range(len(timeline.rate))]
    calm = [rate and rate - (flood or 0) for rate, flood in zip(timeline.rate, timeline.rate_in_floods, strict=True)]
    for name, rates, colour in (("Outside floods", calm, GREY), ("In floods", timeline.rate_in_floods, _ORANGE)):
        figure.add_bar(x=middles, y=rates, name=name, marker={"color": colour, "line_width": 0})
    ends = [middles[0] - step / 2, middles[-1] + step / 2]
    line = {"color": _BLUE, "dash": "dash", "width": 1.5}
    figure.add_scatter(x=ends, y=[MANAGEABLE] * 2, name="The most that is manageable", mode="lines", line=line)
    return figure.update_layout(barmode="stack", bargap=0, height=320, legend_traceorder="normal")


def most_frequent(offenders: list[Offender]) -> go.Figure:
    figure, places = new_figure("Share of all alarms", ""), list(range(len(offenders)))
    names = [offender.label for offender in offenders]
    figure.add_bar(
        x=[offender.share for offender in offenders],
        y=places,
        orientation="h",
        text=[f"{offender.count:,}" for offender in offenders],
        hovertext=list(map(label, names)),
        hoverinfo="text+x",
    )
    ticks = [label(name if len(name) <= _LONGEST_TICK else name[: _LONGEST_TICK - 1] + "…") for name in names]
    figure.update_yaxes(tickvals=places, ticktext=ticks, autorange="reversed", automargin=True, ticks="")
    return figure.update_xaxes(tickformat=".2~%")


def load_left(fixes: list[Fix]) -> go.Figure:
    figure, useful = (
        new_figure("Fixes made, in the order of the list", "Load left"),
        [fix for fix in fixes if fix.removes],
    )
    figure.add_scatter(
        y=list(accumulate((-fix.share for fix in useful), initial=1)),
        mode="lines+markers",
        fill="tozeroy",
        hovertext=["Today", *(label(fix.subject) for fix in useful)],
        hoverinfo="text+y",
    )
    figure.update_xaxes(dtick=1 if len(useful) <= 20 else 5)
    return figure.update_yaxes(tickformat=".0%", range=[0, 1.05]).update_layout(height=260)


def priority_mix(mix: dict[str, float]) -> go.Figure:
    figure = new_figure("", "Share of alarms")
    for name, shares, colour in (("This log", mix.values(), _BLUE), ("Advised", ADVISED.values(), GREY)):
        figure.add_bar(x=list(mix), y=list(shares), name=name, marker_color=colour, texttemplate="%{y:.0%}")
    return figure.update_yaxes(tickformat=".0%").update_layout(height=280)
