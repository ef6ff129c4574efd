"""The flood watcher's kernel: each area's latest alarms, and the different alarms of each open flood."""

from typing import NamedTuple

import numpy as np

from stream_app.audit.episodes import LASTS_WHILE, PERIOD, STARTS_AT
from stream_app.audit.matching import MAX_EXPECTED, NO_PATTERN, Library, expect, resemble
from stream_app.audit.patterns import MAX_DISTINCT
from stream_app.compiled import Array, kernel, subkernel, widen

LONG_AGO = -(1 << 62)
CALM = -1  # the slot of an area with no flood
UNANNOUNCED = -2  # in place of a pattern that a retraining took away
QUIET, GOES_OUT, COMES_BACK, IGNORED = -1, -2, -3, -4  # in place of an alarm's number
START, MATCH, END = 0, 1, 2

AREA = np.dtype([
    ("clock", np.int64),
    ("reckoned", np.int64),  # the clock, and the ticks since it last moved
    ("heard", np.int64),  # since the last tick
    ("slot", np.int64),
    ("times", np.int64, STARTS_AT),  # of the latest alarms, the oldest first
    ("keys", np.int64, STARTS_AT),
])  # fmt: skip
FLOOD = np.dtype([
    *((name, np.int64) for name in ("started", "alarms", "revision", "pattern", "distinct")),
    ("told", np.int64),  # `distinct` at the last message
    ("keys", np.int64, MAX_DISTINCT),
])  # fmt: skip
NOTE = np.dtype([
    *((name, np.int64) for name in ("area", "event", "time", "started", "alarms", "revision", "pattern", "expected")),
    ("similarity", np.float64),
])  # fmt: skip


class Rows(NamedTuple):
    """A batch, and the watcher's numbers for its names."""

    time: Array
    source: Array
    alarm: Array
    source_numbers: Array
    area_numbers: Array
    alarm_numbers: Array


class Board(NamedTuple):
    areas: Array  # AREA
    out_of_service: Array  # by source
    floods: Array  # FLOOD by slot
    free: Array  # how many slots are free, and then those


class Notes(NamedTuple):
    """Messages in the making. Each has a row of `members` and of `chances` for what it expects."""

    notes: Array
    members: Array
    chances: Array
    written: Array

    @classmethod
    def blank(cls, room: int = 512) -> "Notes":
        shape = room, MAX_EXPECTED
        return cls(np.zeros(room, NOTE), np.zeros(shape, np.int64), np.zeros(shape), np.zeros(1, np.int64))


@kernel
def watch(rows: Rows, position: int, board: Board, library: Library, out: Notes) -> int:
    """Go on from a row until the last, or until slots or notes run short. Gives the next row."""
    while position < len(rows.time) and board.free[0] and out.written[0] < len(out.notes):
        given, time = rows.source[position], rows.time[position]
        source, alarm = rows.source_numbers[given], rows.alarm_numbers[rows.alarm[position]]
        number, event = rows.area_numbers[given], -1
        area = board.areas[number]
        if alarm in (GOES_OUT, COMES_BACK):
            board.out_of_service[source] = alarm == GOES_OUT
        elif alarm == QUIET or (alarm >= 0 and not board.out_of_service[source]):
            if area["slot"] != CALM and time >= area["times"][STARTS_AT - LASTS_WHILE] + PERIOD:
                event = END
                position -= 1  # the row comes again once the flood has ended
            else:
                area["clock"] = area["reckoned"] = max(area["clock"], time)
                area["heard"] = 1
                if alarm >= 0 and time > area["clock"] - PERIOD:
                    event = _count(board, number, time, source << 32 | alarm, library.mask)
        if event >= 0:
            _tell(board, number, widen(event), library, out)
        position += 1
    return position


@subkernel
def _count(board: Board, number: int, time: int, key: int, mask: int) -> int:
    """Take an alarm. Gives the event that it may be cause for, or -1."""
    area = board.areas[number]
    times, keys, place = area["times"], area["keys"], 0
    if time >= times[0]:
        while place + 1 < STARTS_AT and times[place + 1] <= time:
            times[place], keys[place] = times[place + 1], keys[place + 1]
            place += 1
        times[place], keys[place] = time, key
    if area["slot"] != CALM:
        flood = board.floods[area["slot"]]
        # Waiting for a quarter more different alarms keeps a flood's messages few.
        return MATCH if _add(flood, key, mask) and 4 * flood["distinct"] >= 5 * flood["told"] else -1
    if times[0] <= area["clock"] - PERIOD:
        return -1
    area["slot"] = board.free[board.free[0]]
    board.free[0] -= 1
    flood = board.floods[area["slot"]]
    flood["started"] = area["clock"]
    flood["alarms"] = flood["revision"] = flood["distinct"] = 0
    for earlier in keys:
        _add(flood, earlier, mask)
    return START


@subkernel
def _add(flood: Array, key: int, mask: int) -> bool:
    """Whether the flood now has one more different alarm."""
    flood["alarms"] += 1
    if flood["distinct"] == MAX_DISTINCT:
        return False
    for place in range(flood["distinct"]):
        if not (flood["keys"][place] ^ key) & mask:
            return False
    flood["keys"][flood["distinct"]] = key
    flood["distinct"] += 1
    return True


@subkernel
def _tell(board: Board, number: int, event: int, library: Library, out: Notes) -> None:
    """Note a start or an end; or a match, if the pattern is another or the flood has doubled since the last note."""
    area = board.areas[number]
    flood, row = board.floods[area["slot"]], out.written[0]
    keys = flood["keys"][: flood["distinct"]]
    pattern, similarity = resemble(library, keys, event == END)
    if event == MATCH and pattern == flood["pattern"] and (pattern == NO_PATTERN or len(keys) < 2 * flood["told"]):
        return
    flood["revision"] += 1
    flood["pattern"], flood["told"] = pattern, len(keys)
    note = out.notes[row]
    note["expected"] = 0
    if event == END:
        area["clock"] = area["times"][STARTS_AT - LASTS_WHILE] + PERIOD
        board.free[0] += 1
        board.free[board.free[0]], area["slot"] = area["slot"], CALM
    elif pattern != NO_PATTERN:
        note["expected"] = expect(library, keys, pattern, out.members[row], out.chances[row])
    note["area"], note["event"], note["time"], note["started"] = number, event, area["clock"], flood["started"]
    note["alarms"], note["revision"] = flood["alarms"], flood["revision"]
    note["pattern"], note["similarity"] = pattern, similarity
    out.written[0] += 1
