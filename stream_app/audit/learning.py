"""From a log to its recurring floods."""

from collections import Counter
from typing import NamedTuple

import msgspec
import numpy as np

from stream_app.audit.clusters import MIN_FLOODS, group_floods
from stream_app.audit.episodes import PERIOD, STARTS_AT, Episodes
from stream_app.audit.patterns import MAX_DISTINCT, MAX_MEMBERS, USUAL, FloodPattern, Member
from stream_app.compiled import Array
from stream_app.records.batch import AlarmBatch
from stream_app.records.envelope import checksum

MAX_FLOODS = 2000
_MAX_COLUMNS = 2000
_ROWS_A_FLOOD = 5000
_MIN_SHARE = 0.1
_SOURCES_MATTER = 1.5
_EVERYDAY = 0.2  # times a period
_CALM_ROWS = 20_000  # enough to tell


class Sightings(NamedTuple):
    """Each flood's different alarms, as they came. `alarm` indexes `names`: pairs of source and alarm."""

    flood: Array
    alarm: Array
    place: Array
    names: list[tuple[str, str]]
    opening: Array  # by flood, how many came before it was one


def recurring(log: AlarmBatch, floods: Episodes) -> list[tuple[FloodPattern, Array]]:
    """The patterns among the newest floods, each with the numbers of its floods."""
    if len(floods.first) < MIN_FLOODS:
        return []
    newest = floods.in_order()[-MAX_FLOODS:]
    seen = _sightings(log, floods.take(newest))
    counts = np.bincount(seen.alarm)
    columns = np.sort(np.argsort(-counts, kind="stable")[: min(_MAX_COLUMNS, np.count_nonzero(counts >= 2))])
    places = np.full((len(newest), len(columns)), np.nan, np.float32)
    kept = np.isin(seen.alarm, columns)
    places[seen.flood[kept], np.searchsorted(columns, seen.alarm[kept])] = seen.place[kept]
    names = [seen.names[alarm] for alarm in columns.tolist()]
    everyday = _everyday(log, floods, names)
    found: dict[str, tuple[FloodPattern, Array]] = {}
    for group in group_floods(np.isfinite(places).astype(np.float32), np.bincount(seen.flood)):
        pattern = _describe(places[group], seen.opening[group], names, everyday)
        if pattern.name in found:  # the same usual alarms are the same pattern
            group = np.union1d(group, found[pattern.name][1])
            pattern = msgspec.structs.replace(
                _describe(places[group], seen.opening[group], names, everyday), name=pattern.name
            )
        found[pattern.name] = pattern, group
    return sorted(((pattern, newest[group]) for pattern, group in found.values()), key=lambda pair: -pair[0].floods)


def _sightings(log: AlarmBatch, floods: Episodes) -> Sightings:
    """Sources are told apart if floods have the same name from several, as where alarms are called HIGH and LOW."""
    rows, flood = floods._replace(stop=np.minimum(floods.stop, floods.first + _ROWS_A_FLOOD)).rows()
    kinds = len(log.alarm_names)
    keys = log.source[rows].astype(np.int64) * kinds + log.alarm[rows]
    by_source = _firsts(keys, flood)
    by_name = by_source[_firsts(keys[by_source] % kinds, flood[by_source])]
    sources_matter = len(by_source) >= _SOURCES_MATTER * len(by_name)
    firsts = by_source if sources_matter else by_name
    opens = firsts - np.searchsorted(flood, flood[firsts]) < STARTS_AT
    keys, flood = keys[firsts] if sources_matter else keys[firsts] % kinds, flood[firsts]
    place = np.arange(len(flood)) - np.searchsorted(flood, flood)
    early = place < MAX_DISTINCT
    distinct, alarm = np.unique(keys[early], return_inverse=True)
    names = [
        (log.source_names[key // kinds] * sources_matter, log.alarm_names[key % kinds]) for key in distinct.tolist()
    ]
    # Numbered by name, the result does not depend on how the log numbers them.
    order = sorted(range(len(names)), key=names.__getitem__)
    return Sightings(flood[early], np.argsort(order)[alarm], place[early], sorted(names), np.bincount(flood[opens]))


def _firsts(keys: Array, flood: Array) -> Array:
    return np.sort(np.unique(flood * (keys.max() + 1) + keys, return_index=True)[1])


def _everyday(log: AlarmBatch, floods: Episodes, names: list[tuple[str, str]]) -> Array:
    """Which alarms come so often outside floods that they would be first in any by chance."""
    calm = np.flatnonzero(~floods.covers())
    stride = len(calm) // _CALM_ROWS + 1
    sample, by_source = log.take(calm[::stride]), any(source for source, _ in names)
    sources = [name * by_source for name in log.source_names]
    pairs = zip(sample.source.tolist(), sample.alarm.tolist(), strict=True)
    counts = Counter((sources[source], log.alarm_names[alarm]) for source, alarm in pairs)
    periods = ((log.time[-1] - log.time[0]) / PERIOD + 1) * (1 if by_source else floods.areas)
    return np.array([counts[name] * stride > _EVERYDAY * periods for name in names], bool)


def _describe(places: Array, opening: Array, names: list[tuple[str, str]], everyday: Array) -> FloodPattern:
    """`places` has a row for each of the pattern's floods, with NaN for the alarms that it lacks."""
    shares = np.isfinite(places).mean(axis=0)
    kept = np.argsort(-shares, kind="stable")[: min(MAX_MEMBERS, np.count_nonzero(shares >= _MIN_SHARE))]
    places, shares = places[:, kept].astype(np.float64), shares[kept]
    is_usual = shares >= min(USUAL, shares[0])
    may_lead = is_usual & ~everyday[kept]
    turns = np.where((may_lead if may_lead.any() else is_usual) & np.isfinite(places), places, np.inf)
    leaders = np.argmin(turns, axis=1)[np.isfinite(turns).any(axis=1)]
    middles = np.nanmedian(places, axis=0)
    figures = np.stack([
        shares,
        np.bincount(leaders, minlength=len(kept)) / len(places),
        middles,
        np.nanmean(np.abs(places - middles), axis=0),
    ], axis=1)  # fmt: skip
    members = [Member(names[n][1], names[n][0], *row) for n, row in zip(kept, figures.round(3).tolist(), strict=True)]
    name = "P-" + checksum(msgspec.json.encode(sorted(names[n] for n in kept[is_usual])))[:6]
    members.sort(key=lambda member: (member.place, -member.first))
    # One less than the fewest seen, or than all but the oddest: a few floods do not show the whole range.
    return FloodPattern(name, len(places), members, max(1, int(np.sort(opening)[len(opening) // 20]) - 1))
