"""How many alarms each console gets, and how much of its time is flood."""

import numpy as np

from stream_app.audit.consoles import Consoles
from stream_app.audit.episodes import PERIOD, STARTS_AT, Episodes, changes
from stream_app.audit.findings import LISTED, Console, Episode, Floods, Timeline
from stream_app.audit.patterns import label
from stream_app.compiled import Array
from stream_app.records.batch import AlarmBatch
from stream_app.records.durations import DAY, HOUR, SECOND
from stream_app.records.times import to_datetime

ACCEPTABLE, MANAGEABLE = 1, 2
_STEPS = (PERIOD, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY, 365 * DAY)
_MAX_STEPS = 400


def rates(consoles: Consoles, of_row: Array) -> Array:
    return np.asarray(np.bincount(of_row, minlength=len(consoles.names)) / (consoles.length / PERIOD))


def time_in_flood(consoles: Consoles, floods: Episodes) -> Array:
    lengths = np.minimum(floods.ended, consoles.end[floods.area]) - floods.started
    return np.asarray(np.minimum(np.bincount(floods.area, lengths, len(consoles.names)) / consoles.length, 1))


def console_figures(log: AlarmBatch, consoles: Consoles, floods: Episodes) -> list[Console]:
    """The busiest first."""
    count, console = len(consoles.names), consoles.of_row[consoles.order]
    starts = np.flatnonzero(changes(console, log.time[consoles.order] // PERIOD))
    sizes, owners = np.diff(starts, append=len(log)), console[starts]
    peaks = np.zeros(count, np.int64)
    np.maximum.at(peaks, owners, sizes)
    crowded = np.bincount(owners, sizes >= STARTS_AT, count) / np.ceil(consoles.length / PERIOD)
    columns = (
        np.bincount(console, minlength=count),
        rates(consoles, console),
        peaks,
        np.minimum(crowded, 1),
        np.bincount(floods.area, minlength=count),
        time_in_flood(consoles, floods),
    )
    figures = [
        Console(
            name,
            alarms,
            rate,
            "acceptable" if rate <= ACCEPTABLE else "manageable" if rate <= MANAGEABLE else "overloaded",
            *rest,
        )
        for name, alarms, rate, *rest in zip(consoles.names, *(column.tolist() for column in columns), strict=True)
    ]
    return sorted(figures, key=lambda figure: -figure.rate)


def flood_figures(log: AlarmBatch, consoles: Consoles, floods: Episodes, in_flood: Array) -> Floods:
    largest = floods.take(np.argsort(floods.first - floods.stop, kind="stable")[:LISTED])
    episodes = []
    for first, stop, console, started, ended in zip(*(column.tolist() for column in largest[2:]), strict=True):
        row = floods.order[first]
        source = "" if consoles.kind == "source" else log.source_names[log.source[row]]
        times = to_datetime(started), to_datetime(min(ended, consoles.end[console]))
        episodes.append(
            Episode(consoles.names[console], *times, stop - first, label(source, log.alarm_names[log.alarm[row]]))
        )
    return Floods(len(floods.first), int(np.count_nonzero(in_flood)), episodes)


def timeline(log: AlarmBatch, consoles: Consoles, in_flood: Array) -> Timeline:
    first, last = int(log.time[0]), int(log.time[-1])
    step = next(step for step in _STEPS if last - first < _MAX_STEPS * step)
    edges = np.arange(first // step, last // step + 2) * step
    start, end, watching = consoles.stretches.T[:, :, None]
    overlaps = np.minimum(end, edges[1:]) - np.maximum(start, edges[:-1])
    periods = (np.where(overlaps < 0, 0, np.maximum(overlaps / PERIOD, 1)) * watching).sum(axis=0).tolist()

    def rates_of(time: Array) -> list[float | None]:
        counts = np.diff(np.searchsorted(time, edges)).tolist()
        return [round(count / part, 4) if part else None for count, part in zip(counts, periods, strict=True)]

    return Timeline(to_datetime(edges[0]), step // SECOND, rates_of(log.time), rates_of(log.time[in_flood]))
