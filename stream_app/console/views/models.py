"""The rules in force and how they fare, and the models."""

from datetime import datetime
from operator import attrgetter

import msgspec

from stream_app.console.plant import Change, ModelEntry, Scene
from stream_app.console.query import Listing, Query
from stream_app.console.views.plant import Precision
from stream_app.engine.model import Model
from stream_app.records.messages import Status


class RuleRow(msgspec.Struct, gc=False):
    id: str
    because: tuple[str, ...]
    alarm: str
    horizon: str
    stated: float  # on folds that it was not mined from
    fired: int
    lift: float
    blocked: bool = False
    precision: Precision | None = None  # of the predictions that cited it


class Training(msgspec.Struct):
    alarms: int
    sources: int
    alarm_types: int
    first: datetime
    last: datetime


class Models(msgspec.Struct):
    models: list[ModelEntry]
    training: Training | None
    changes: list[Change]
    status: list[Status]
    settings: dict[str, object]


_rows_by_model: dict[str, list[RuleRow]] = {}


def rules(scene: Scene, query: Query) -> Listing[RuleRow]:
    """By default those that fall short come first, and then the busiest."""
    model, blocked = scene.catalogue.model, set(scene.catalogue.blocked)
    rows = _rows(model) if model else []
    if query.search:
        rows = [row for row in rows if query.finds(row.id, row.alarm, *row.because)]
    live, unused = {rule: Precision.of(record) for rule, record in scene.board.rule_records.items()}, Precision()

    def order(row: RuleRow) -> tuple[float, ...]:
        precision = live.get(row.id, unused)
        if query.sort == "stated":
            return (-row.stated,)
        if query.sort == "live":
            return precision.live is None, precision.live or 0, -precision.outcomes
        return query.sort == "attention" and not precision.short, -precision.outcomes

    page = query.page_of(sorted(rows, key=order))
    page.items = [
        msgspec.structs.replace(row, blocked=row.id in blocked, precision=live.get(row.id, unused))
        for row in page.items
    ]
    return page


def models(scene: Scene, query: Query) -> Models:
    """The latest first."""
    catalogue = scene.catalogue
    model = catalogue.model
    training = msgspec.convert(model.training, Training, from_attributes=True) if model else None
    return Models(
        list(reversed(catalogue.entries))[: query.limit],
        training,
        sorted(catalogue.changes, key=attrgetter("time"), reverse=True)[: query.limit],
        list(reversed(scene.board.news))[: query.limit],
        catalogue.settings,
    )


def _rows(model: Model) -> list[RuleRow]:
    """Kept for the last model asked for, since a rule's id is a hash."""
    if (rows := _rows_by_model.get(model.id)) is None:
        rows = [
            RuleRow(rule.id, rule.because, rule.alarm, str(rule.horizon), rule.precision, rule.fired, rule.lift)
            for rule in model.rules
        ]
        _rows_by_model.clear()
        _rows_by_model[model.id] = rows
    return rows
