"""From a log to its recurring floods."""

from typing import NamedTuple

import msgspec
import numpy as np

from stream_app.audit.clusters import MIN_FLOODS, group_floods
from stream_app.audit.episodes import Episodes, floods_by_area
from stream_app.audit.patterns import MAX_DISTINCT, MAX_MEMBERS, USUAL, FloodPattern, Member
from stream_app.compiled import Array
from stream_app.records.batch import AlarmBatch
from stream_app.records.envelope import checksum
from stream_app.records.maintenance import alarms_in_service

MAX_FLOODS = 2000
_MAX_COLUMNS = 2000
_ROWS_A_FLOOD = 5000
_MIN_SHARE = 0.1
_SOURCES_MATTER = 1.5


class Sightings(NamedTuple):
    """Each flood's different alarms, as they came. `alarm` indexes `names`: pairs of source and alarm."""

    flood: Array
    alarm: Array
    place: Array
    names: list[tuple[str, str]]


def learn_patterns(log: AlarmBatch) -> list[FloodPattern]:
    """The floods that recur in a log's areas, the most frequent first. The log is in time order."""
    log = alarms_in_service(log)
    return [pattern for pattern, _ in recurring(log, floods_by_area(log))]


def recurring(log: AlarmBatch, floods: Episodes) -> list[tuple[FloodPattern, Array]]:
    """The patterns among the newest floods, each with the numbers of its floods."""
    if len(floods.first) < MIN_FLOODS:
        return []
    newest = np.lexsort([floods.order[floods.first], floods.started])[-MAX_FLOODS:]
    seen = _sightings(log, floods.take(newest))
    counts = np.bincount(seen.alarm)
    columns = np.sort(np.argsort(-counts, kind="stable")[: min(_MAX_COLUMNS, np.count_nonzero(counts >= 2))])
    places = np.full((len(newest), len(columns)), np.nan, np.float32)
    kept = np.isin(seen.alarm, columns)
    places[seen.flood[kept], np.searchsorted(columns, seen.alarm[kept])] = seen.place[kept]
    names = [seen.names[alarm] for alarm in columns.tolist()]
    found: dict[str, tuple[FloodPattern, Array]] = {}
    for group in group_floods(np.isfinite(places).astype(np.float32), np.bincount(seen.flood)):
        pattern = _describe(places[group], names)
        if pattern.name in found:  # the same usual alarms are the same pattern
            group = np.union1d(group, found[pattern.name][1])
            pattern = msgspec.structs.replace(_describe(places[group], names), name=pattern.name)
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
    keys, flood = (keys[by_source], flood[by_source]) if sources_matter else (keys[by_name] % kinds, flood[by_name])
    place = np.arange(len(flood)) - np.searchsorted(flood, flood)
    early = place < MAX_DISTINCT
    distinct, alarm = np.unique(keys[early], return_inverse=True)
    names = [
        (log.source_names[key // kinds] * sources_matter, log.alarm_names[key % kinds]) for key in distinct.tolist()
    ]
    # Numbered by name, the result does not depend on how the log numbers them.
    order = sorted(range(len(names)), key=names.__getitem__)
    return Sightings(flood[early], np.argsort(order)[alarm], place[early], [names[number] for number in order])


def _firsts(keys: Array, flood: Array) -> Array:
    return np.sort(np.unique(flood * (keys.max() + 1) + keys, return_index=True)[1])


def _describe(places: Array, names: list[tuple[str, str]]) -> FloodPattern:
    """`places` has a row for each of the pattern's floods, with NaN for the alarms that it lacks."""
    shares = np.isfinite(places).mean(axis=0)
    kept = np.argsort(-shares, kind="stable")[: min(MAX_MEMBERS, np.count_nonzero(shares >= _MIN_SHARE))]
    places, shares = places[:, kept].astype(np.float64), shares[kept]
    is_usual = shares >= min(USUAL, shares[0])
    leaders = np.argmin(np.where(is_usual & np.isfinite(places), places, np.inf), axis=1)
    middles = np.nanmedian(places, axis=0)
    figures = np.stack([
        shares,
        np.bincount(leaders, minlength=len(kept)) / len(places),
        middles,
        np.nanmean(np.abs(places - middles), axis=0),
    ], axis=1)  # fmt: skip
    members = [Member(names[n][1], names[n][0], *row) for n, row in zip(kept, figures.round(3).tolist(), strict=True)]
    name = "P-" + checksum(msgspec.json.encode(sorted(names[n] for n in kept[is_usual])))[:6]
    return FloodPattern(name, len(places), sorted(members, key=lambda member: (member.place, -member.first)))
