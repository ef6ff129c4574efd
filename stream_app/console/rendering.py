"""Pages from views. Everything is escaped, so that no name can become markup."""

from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import jinja2
from yarl import URL

from stream_app.console.board import settled_at
from stream_app.console.drawing import Axis
from stream_app.console.query import Query
from stream_app.console.views.source import SPANS
from stream_app.records.durations import describe_lead
from stream_app.records.messages import Prediction

_NOTHING = "\N{EN DASH}"


class _Page:
    """What a template needs to know of the request: its links and its times."""

    def __init__(self, name: str, url: URL, query: Query, zone: ZoneInfo, now: datetime) -> None:
        self.name, self.query, self.zone, self.now = name, query, zone, now
        self._url, self._today = url, now.astimezone(zone).date()

    def link(self, path: str, **parameters: str) -> URL:
        """To another page at the same moment."""
        return URL(path).with_query(parameters | ({"at": _stamp(self.query.at)} if self.query.at else {}))

    def changed(self, **parameters: Any) -> URL:
        """To this page with other parameters."""
        return self._url.update_query(parameters)

    def time(self, moment: datetime | None, seconds: bool = True) -> str:
        """With its date, unless that is today's."""
        if moment is None:
            return _NOTHING
        local = moment.astimezone(self.zone)
        date = "" if local.date() == self._today else "%d %b " if local.year == self._today.year else "%d %b %Y "
        return f"{local:{date}%H:%M{':%S' * seconds}}"

    def window(self, start: datetime, end: datetime) -> str:
        seconds = bool(end.second)
        last = self.time(end, seconds)
        same_day = start.astimezone(self.zone).date() == end.astimezone(self.zone).date()
        return f"{self.time(start, seconds)}\N{EN DASH}{last.rpartition(' ')[2] if same_day else last}"

    def countdown(self, prediction: Prediction) -> str:
        if self.now < prediction.window_start:
            return f"in {_roughly((prediction.window_start - self.now).total_seconds())}"
        if self.now < prediction.window_end:
            return f"now, {_roughly((prediction.window_end - self.now).total_seconds())} left"
        return "window closed"

    def level(self, prediction: Prediction) -> str:
        """Colour is for alarms that have not come yet, and the strongest for those that are due and very likely."""
        if prediction.repeat or self.now >= prediction.window_end:
            return "calm"
        return "urgent" if self.now >= prediction.window_start and prediction.probability >= 0.8 else "notice"


def render_page(name: str, url: URL, query: Query, zone: ZoneInfo, view: object, overview: Any) -> str:
    return render_plain(name, page=_Page(name, url, query, zone, overview.now), view=view, overview=overview)


def render_plain(name: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{name}.html").render(values)


def _stamp(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")


def _roughly(seconds: float | None) -> str:
    return f"{seconds / 86_400:.1f} d" if seconds and seconds >= 172_800 else describe_lead(seconds)


def _number(value: float | None) -> str:
    return _NOTHING if value is None else f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("pages")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals |= {"Axis": Axis, "SPANS": SPANS, "settled_at": settled_at}
_TEMPLATES.filters |= {
    "count": "{:,}".format,
    "share": lambda share: _NOTHING if share is None else f"{share:.0%}",
    "number": _number,
    "roughly": _roughly,
    "place": lambda moment, axis: axis.at(moment),
    "stamp": _stamp,
    "text": lambda content: content.decode(errors="backslashreplace"),
}
