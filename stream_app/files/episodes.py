"""Tables of logged episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array
from stream_app.errors import InputError, shorten
from stream_app.features.columns import Column
from stream_app.files.coded import Coded
from stream_app.files.columns import column_key, matching_columns, missing_column, named_columns
from stream_app.files.options import NO_STATE, Names, ReadOptions, listed
from stream_app.files.table import Table
from stream_app.files.whole_table import WholeTable, merged_spellings
from stream_app.policy.episodes import MAX_LABELS, Episodes
from stream_app.policy.model import Policy

MAX_COLUMNS = 1000
_ORDER = "(time)?step(no|nr|number|index)?|timestamp|datetime"
_ROW_NUMBERS = r"(unnamed\d+)?"  # the index that pandas saves without a name


@dataclass(frozen=True)
class EpisodeColumns:
    """Where one of the first three is None, the header must have a column of that name."""

    episode: Names = None
    action: Names = None
    reward: Names = None
    features: Names = None
    order: Names = None

    def count_roles(self, cells: list[str]) -> int:
        names = [listed(getattr(self, role) or role, cells) for role in ("episode", "action", "reward")]
        return len({column_key(name) for part in names for name in part} & set(map(column_key, cells)))


class EpisodeTable(NamedTuple):
    episodes: Episodes
    given: list[str]  # the features asked for, as the header spells them
    notes: list[str]


def read_episodes(tables: Sequence[Table], names: EpisodeColumns, options: ReadOptions) -> EpisodeTable:
    """An episode's rows need not stand together, but are taken in the table's order unless a column gives another."""
    if len(tables) != 1:
        raise InputError(f"Episodes are read from one table, and these are {len(tables)}. Join them, or give --sheet.")
    table = tables[0]
    episode, action, reward = (
        _named(table, getattr(names, role) or role, role) for role in ("episode", "action", "reward")
    )
    given = list(dict.fromkeys(_named(table, names.features, "features")))
    if len(reward) > 1 or len({*episode, *action, *reward}) < len(episode + action + reward):
        raise InputError("--episode, --action and --reward each need a column of their own, and --reward just one.")
    if {*given} & {*episode}:
        raise InputError("--features names the episode column, whose values never come again. Name other columns.")
    # Columns that are not in the state still serve to value the policy.
    features = given + _other_columns(
        table, episode + action + reward + given + _named(table, options.ignore, "ignore")
    )
    _refuse_unusable_columns(table, features)
    order = _order_column(table, names.order)
    whole = WholeTable(table, episode + action + reward + features + order)

    ids, actions, rewards = whole.text(*episode), whole.text(*action), whole.numbers(reward[0])
    has_action, has_id = actions.rows_where(bool), ids.rows_where(bool)
    is_header = actions.rows_where(table.columns[action[0]].__eq__) & np.isnan(rewards)
    whole.refuse(has_action & ~has_id & ~is_header, "has no episode. Every row needs one")
    usable = has_id & ~is_header
    is_alone = usable & (np.bincount(ids.codes, usable)[ids.codes] == 1)  # such as a line of totals
    rows = _in_order(whole, ids, usable & ~is_alone, order, bool(names.order), options)
    if not len(rows):
        raise InputError(f"Too few episodes: none in {table.name} has two rows or more. Check --episode.")

    is_move = np.zeros(whole.rows, np.bool_)
    is_move[rows[1:]] = np.diff(ids.codes[rows]) == 0
    whole.refuse(is_move & ~has_action, "has no action. Only an episode's first row may lack one")
    no_reward = is_move & np.isnan(rewards)
    if no_reward.any():
        whole.refuse(
            no_reward & ~whole.is_blank(reward[0]), "has a reward that is no number. Mend it, or check --reward"
        )
    taken, codes = merged_spellings(Coded(actions.codes[is_move], actions.values)), np.zeros(whole.rows, np.int64)
    codes[is_move] = taken.codes
    columns = {table.columns[position]: whole.column(position, rows) for position in features}
    episodes = Episodes(np.cumsum(~is_move[rows]) - 1, codes[rows], np.nan_to_num(rewards[rows]), taken.values, columns)

    notes = [
        f"Read {len(rows):,} rows: {len(episodes):,} episodes, {len(taken.values):,} actions, {len(columns):,} columns."
    ]
    if is_alone.any():
        notes.append(f"Left out {is_alone.sum():,} episodes of one row, which show no move.")
    if no_reward.any():
        notes.append(f"{no_reward.sum():,} blank rewards count as 0.")
    if not given and (wordy := [name for name, column in columns.items() if len(column.labels) > MAX_LABELS]):
        notes.append(f"Not searched, as text with over {MAX_LABELS} values: {', '.join(map(shorten, wordy[:10]))}.")
    return EpisodeTable(episodes, list(columns)[: len(given)], notes)


def read_observations(table: Table, policy: Policy) -> dict[str, Column]:
    """The columns that a policy needs, each as text or as numbers as it was when the policy was fitted."""
    positions = {name: named_columns(table, [name]) for name in sorted(policy.column_names)}
    if absent := [name for name, found in positions.items() if not found]:
        raise missing_column(table, f"has no column {shorten(absent[0])}, which the policy needs")
    whole = WholeTable(table, [0, *(found[0] for found in positions.values())])
    texts = {name for feature in policy.features for name in feature.text_column_names}
    return {
        name: whole.as_text(position, slice(None)) if name in texts else Column(name, whole.numbers(position))
        for name, (position, *_) in positions.items()
    }


def _named(table: Table, names: Names, option: str) -> list[int]:
    for name in listed(names, table.columns):
        if not named_columns(table, [name]):
            raise missing_column(table, f"has no column {shorten(name)}. Check --{option}")
    return named_columns(table, names)


def _other_columns(table: Table, taken: list[int]) -> list[int]:
    taken = taken + matching_columns(table, _ROW_NUMBERS, [])
    return [position for position in range(len(table.columns)) if position not in taken]


def _refuse_unusable_columns(table: Table, features: list[int]) -> None:
    names = [table.columns[position] for position in features]
    if not 0 < len(names) <= MAX_COLUMNS:
        raise InputError(f"{table.name} has {len(names):,} columns for features; 1 to {MAX_COLUMNS:,} are needed.")
    if len(set(names)) < len(names):
        raise InputError(f"{table.name} has several columns named {shorten(max(names, key=names.count))}. Rename them.")


def _order_column(table: Table, names: Names) -> list[int]:
    if names is None:
        return matching_columns(table, _ORDER, [])[:1]
    return [] if listed(names) == [NO_STATE] else _named(table, names, "order")


def _in_order(
    whole: WholeTable, ids: Coded, usable: Array, order: list[int], is_named: bool, options: ReadOptions
) -> Array:
    """The usable rows, episode by episode. A column that only seems to give the order must agree with the table's."""
    rows = np.flatnonzero(usable)
    rows = rows[np.argsort(ids.codes[rows], kind="stable")]
    if not order:
        return rows
    key = whole.numbers(order[0])
    if len(order) > 1 or np.isnan(key[rows]).any():
        key = whole.times(order, options, usable & is_named)
    if is_named:
        return np.asarray(rows[np.lexsort((key[rows], ids.codes[rows]))])
    if ((key[rows[1:]] < key[rows[:-1]]) & (np.diff(ids.codes[rows]) == 0)).any():
        name = whole.table.columns[order[0]]
        raise InputError(
            f"The rows of an episode in {whole.table.name} are not in the order of {shorten(name)}. Give that column "
            f"as --order to sort them by it, or --order {NO_STATE} to keep them as they are."
        )
    return rows
