"""Units' lives for a maintenance policy: from health histories, or from readings by way of life models."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from stream_app.errors import InputError
from stream_app.files.columns import named_columns
from stream_app.files.options import ReadOptions
from stream_app.files.runs import read_histories
from stream_app.files.table import Table
from stream_app.life.model import LifeModel
from stream_app.life.settings import EndingSettings, LifeSettings
from stream_app.policy.lives import Lives, lives_of
from stream_app.progress import Progress, part_of
from stream_app.records.batch import AlarmBatch

_MESSAGE_FIELDS = {"type", "time", "source", "cycle", "life"}
_UNITS = {"cycles", "hours"}


class PlantLives(NamedTuple):
    lives: Lives
    unit: str
    notes: list[str]
    bad_rows: list[str]


def read_lives(
    tables: Sequence[Table],
    options: ReadOptions,
    log: AlarmBatch | None,
    endings: EndingSettings,
    settings: LifeSettings,
    served: LifeModel | None,
    progress: Progress,
) -> PlantLives:
    """Tables with a column `life` are health histories. `served` is the life model that the policy will run beside."""
    first = tables[0]
    if options.ignore is None and _MESSAGE_FIELDS.issubset(first.columns):  # other outputs may stand among them
        options = dataclasses.replace(options, ignore=sorted({*first.columns} - _MESSAGE_FIELDS))
    histories, report, basis = read_histories(tables, options, endings, log, log is None, progress)
    runs, unit = histories.runs(histories.in_cycles), "cycles" if histories.in_cycles else "hours"
    channel = next((name for name in histories.readings.values.channel_names if name.casefold() == "life"), None)
    if channel:
        stated = {row[column] for column in named_columns(first, "unit") for row in first.sample} & _UNITS
        unit = min(stated, default=unit)
    elif named_columns(first, "life") and not named_columns(first, options.ignore):
        raise InputError(f"The column life of {first.name} holds no numbers. Give health histories with estimates.")
    if served and served.unit != unit:
        raise InputError(f"These histories count {unit}, and the output's life model {served.unit}. They must agree.")

    notes = [report.summary(), f"Failures: {basis}."]
    if channel:
        estimates = [run.readings.values.to_table([channel])[:, 0] for run in runs]
    else:
        from stream_app.policy.estimates import out_of_fold

        settings = msgspec.structs.replace(settings, cap=settings.cap or (served.cap if served else None))
        estimates = out_of_fold(runs, histories.in_cycles, settings, part_of(progress, "Estimating life", 0, 1))
        notes.append("There is no column life, so each unit's was estimated by a life model trained on other units.")
    return PlantLives(lives_of(runs, estimates, histories.removed, log), unit, notes, report.bad_row_lines())
