"""Policies from logged episodes, and for maintenance.

>>> import pandas as pd, stream_app
>>> outings = [("dark", "coat", 1), ("dark", "shirt", 0), ("clear", "coat", 0), ("clear", "shirt", 1)] * 10
>>> rows = []
>>> for day, (sky, wore, comfort) in enumerate(outings):
...     rows += [{"day": day, "sky": sky}, {"day": day, "wore": wore, "comfort": comfort}]
>>> log = pd.DataFrame(rows)
>>> policy = stream_app.fit_policy(log, episode="day", action="wore", reward="comfort", features="sky")
>>> policy.recommend(pd.DataFrame({"sky": ["dark", "clear"]})).action.tolist()
['coat', 'shirt']
"""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from stream_app.api.inputs import FilePath, Log, read_alarms, read_options, tables_of
from stream_app.files.costs import costs_of, count_cost_roles, is_spelt_out, parse_costs, read_costs
from stream_app.files.episodes import EpisodeColumns, read_episodes, read_observations
from stream_app.files.lives import read_lives
from stream_app.files.maintenance import maintenance_options
from stream_app.files.model_parts import replace_parts
from stream_app.files.options import Names, ReadOptions
from stream_app.files.readings import count_reading_roles
from stream_app.files.table import FrameTable
from stream_app.life.settings import EndingSettings, LifeSettings
from stream_app.options import updated
from stream_app.policy import fitting
from stream_app.policy.maintenance import fit_maintenance
from stream_app.policy.model import Policy
from stream_app.policy.report import RuleReport
from stream_app.policy.settings import Costs, MaintenanceSettings, PolicySettings
from stream_app.progress import unwatched


class FittedPolicy:
    """`report` holds what the command prints as JSON."""

    def __init__(self, policy: Policy, report: msgspec.Struct) -> None:
        self._policy = policy
        self.report: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(report))

    def __repr__(self) -> str:
        return f"<FittedPolicy: {len(self._policy.rules):,} rules. {self.report['verdict']}>"

    def rules(self) -> pd.DataFrame:
        return pd.DataFrame(msgspec.to_builtins(RuleReport.all_of(self._policy)))

    def recommend(self, observations: pd.DataFrame) -> pd.DataFrame:
        """An `action` and a `reason` for each row. The frame needs the columns that the features are made of."""
        columns = read_observations(FrameTable(observations), self._policy) if len(observations) else None
        advice = [] if columns is None else self._policy.recommend(columns, len(observations))
        return pd.DataFrame(advice, index=observations.index, columns=["action", "reason"])

    def save(self, path: FilePath) -> None:
        """Into a model file. One that exists keeps its other parts."""
        replace_parts(Path(path), policy=self._policy)


def fit_policy(
    episodes: Log,
    *,
    episode: Names = None,
    action: Names = None,
    reward: Names = None,
    features: Names = None,
    order: Names = None,
    **options: Any,
) -> FittedPolicy:
    """`options` are those of `forewarn policy fit`, with underscores for hyphens."""
    settings, reading = updated(PolicySettings(), options), read_options(options, PolicySettings)
    names = EpisodeColumns(episode, action, reward, features, order)
    with tables_of(episodes, reading, names.count_roles) as tables:
        table = read_episodes(tables, names, reading)
    return FittedPolicy(*fitting.fit(table.episodes, table.given, settings))


def fit_maintenance_policy(
    histories: Log, costs: Mapping[str, float] | Log, *, maintenance: Log | None = None, **options: Any
) -> FittedPolicy:
    """`options` are those of `forewarn policy maintain`. `costs` may be as in `{"replace": 1, "failure": 10}`."""
    settings, endings = updated(MaintenanceSettings(), options), updated(EndingSettings(), options)
    life, reading = (
        updated(LifeSettings(), options),
        read_options(options, MaintenanceSettings, EndingSettings, LifeSettings),
    )
    prices = _costs(costs, reading)
    log = None if maintenance is None else read_alarms(maintenance, maintenance_options(reading))[0]
    with tables_of(histories, reading, lambda cells: count_reading_roles(cells, reading)) as tables:
        plant = read_lives(tables, reading, log, endings, life, None, unwatched)
    if plant.bad_rows:
        warnings.warn("\n".join([plant.notes[0], *plant.bad_rows]), stacklevel=2)
    return FittedPolicy(*fit_maintenance(plant.lives, plant.unit, prices, settings))


def _costs(costs: Mapping[str, float] | Log, reading: ReadOptions) -> Costs:
    if isinstance(costs, Mapping):
        return costs_of(costs)
    if isinstance(costs, str) and is_spelt_out(costs):
        return parse_costs(costs)
    with tables_of(costs, ReadOptions(decimal=reading.decimal), count_cost_roles) as tables:
        return read_costs(tables)
