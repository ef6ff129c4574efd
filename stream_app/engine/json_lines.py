"""Outputs as JSON lines, written by a kernel: building a Python object for each would take most of a replay."""

from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array, kernel, subkernel
from stream_app.engine.outputs import HIT, MISS, PREDICTION, RESULTS, Outputs
from stream_app.engine.rulebook import PROBABILITY_DIGITS
from stream_app.engine.vocabulary import Texts
from stream_app.records.durations import DAY, SECOND

_FIXED_LENGTH = 450  # more than any line has beside its names and reasons

_PIECES = (
    '{"type":"prediction","id":"', '{"type":"outcome","id":"', '","revision":', '"', ',"source":', ',"alarm":',
    ',"probability":', ',"issued_at":"', 'Z","window_start":"', 'Z","window_end":"', 'Z","horizon":',
    ',"repeat":true,"because":', ',"repeat":false,"because":', ",", "]}\n", "}\n",
    ',"result":"hit","lead_seconds":', *(f',"result":"{result}","lead_seconds":null' for result in RESULTS[MISS:]),
)  # fmt: skip
(
    _OPEN_PREDICTION, _OPEN_OUTCOME, _REVISION, _QUOTE, _SOURCE, _ALARM,
    _PROBABILITY, _ISSUED_AT, _WINDOW_START, _WINDOW_END, _HORIZON,
    _REPEAT, _NO_REPEAT, _COMMA, _CLOSE_PREDICTION, _CLOSE_OUTCOME,
    _HIT, *_,
) = range(len(_PIECES))  # fmt: skip
_PIECE_TEXTS = Texts.of([piece.encode() for piece in _PIECES])


class _Wording(NamedTuple):
    """Ready JSON for all that is not a number."""

    pieces: Texts
    sources: Texts
    alarms: Texts
    reasons: Texts
    citations: Texts
    dates: Array  # by record: the days of its issue, its window's start and its window's end, in `date_texts`
    date_texts: Texts
    ids: Array


def to_json_lines(outputs: Outputs) -> Texts:
    """One line for each output, with its line end."""
    records, window = outputs.records, outputs.rulebook.model.window
    times = np.column_stack([records["issued"], records["start"], (records["window"] + 1) * window])
    days = np.unique(times // DAY)
    wording = _Wording(
        _PIECE_TEXTS,
        outputs.sources.as_json,
        outputs.alarms.as_json,
        outputs.rulebook.reasons,
        outputs.rulebook.citations,
        np.searchsorted(days, times // DAY),
        Texts.of([f"{day}T".encode() for day in days.astype("datetime64[D]")]),
        outputs.ids(),
    )
    size = (
        _FIXED_LENGTH * len(records)
        + _length(wording.sources, records["source"])
        + _length(wording.alarms, records["alarm"])
    )
    size += sum(
        _length(wording.reasons, records[name][records[name] >= 0]) for name in ("rule", "second_rule", "third_rule")
    )
    lines = Texts(np.zeros(len(records) + 1, np.int64), np.empty(size, np.uint8))
    _write_lines(records, times % DAY, wording, lines)
    return Texts(lines.starts, lines.content[: lines.starts[-1]])


def _length(texts: Texts, chosen: Array) -> int:
    return int((texts.starts[chosen + 1] - texts.starts[chosen]).sum())


@kernel
def _write_lines(records: Array, times_of_day: Array, wording: _Wording, lines: Texts) -> None:
    out, pieces, end = lines.content, wording.pieces, 0
    for position in range(len(records)):
        record = records[position]
        is_prediction = record["kind"] == PREDICTION
        end = _text(out, end, pieces, _OPEN_PREDICTION if is_prediction else _OPEN_OUTCOME)
        end = _copy(out, end, wording.ids[position])
        end = _text(out, end, pieces, _REVISION if is_prediction else _QUOTE)
        if is_prediction:
            end = _decimal(out, end, record["revision"], 0)
        end = _text(out, _text(out, end, pieces, _SOURCE), wording.sources, record["source"])
        end = _text(out, _text(out, end, pieces, _ALARM), wording.alarms, record["alarm"])
        end = _decimal(out, _text(out, end, pieces, _PROBABILITY), record["probability"], PROBABILITY_DIGITS)
        for which in range(3):
            end = _text(
                out, _text(out, end, pieces, _ISSUED_AT + which), wording.date_texts, wording.dates[position, which]
            )
            end = _time_of_day(out, end, times_of_day[position, which])
        end = _decimal(out, _text(out, end, pieces, _HORIZON), record["horizon"], 0)
        if is_prediction:
            end = _text(out, end, pieces, _REPEAT if record["repeat"] else _NO_REPEAT)
            end = _text(out, _text(out, end, wording.reasons, record["rule"]), wording.citations, record["rule"])
            if record["second_rule"] >= 0:
                end = _text(out, end, wording.reasons, record["second_rule"])
            if record["third_rule"] >= 0:
                end = _text(out, _text(out, end, pieces, _COMMA), wording.reasons, record["third_rule"])
        else:
            end = _text(out, end, pieces, _HIT + record["kind"] - HIT)
            if record["kind"] == HIT:
                end = _decimal(out, end, record["lead"], 6)
        end = _text(out, end, pieces, _CLOSE_PREDICTION if is_prediction else _CLOSE_OUTCOME)
        lines.starts[position + 1] = end


@subkernel
def _copy(out: Array, end: int, content: Array) -> int:
    into = out[end:]
    for position in range(len(content)):
        into[position] = content[position]
    return end + len(content)


@subkernel
def _text(out: Array, end: int, texts: Texts, which: int) -> int:
    return _copy(out, end, texts.content[texts.starts[which] : texts.starts[which + 1]])


@subkernel
def _digits(out: Array, end: int, value: int, width: int) -> int:
    for place in range(width - 1, -1, -1):
        out[end + place] = ord("0") + value % 10
        value //= 10
    return end + width


@subkernel
def _decimal(out: Array, end: int, value: int, places: int) -> int:
    """value / 10**places, which is not negative, without trailing zeros."""
    while places and value % 10 == 0:
        value, places = value // 10, places - 1
    whole, width = value // 10**places, 1
    while whole >= 10**width:
        width += 1
    end = _digits(out, end, whole, width)
    if places:
        out[end] = ord(".")
        end = _digits(out, end + 1, value, places)
    return end


@subkernel
def _time_of_day(out: Array, end: int, micros: int) -> int:
    seconds = micros // SECOND
    _digits(out, end, seconds // 3600, 2)
    _digits(out, end + 3, seconds // 60 % 60, 2)
    _digits(out, end + 6, seconds % 60, 2)
    out[end + 2], out[end + 5], out[end + 8] = ord(":"), ord(":"), ord(".")
    return _digits(out, end + 9, micros % SECOND, 6) if micros % SECOND else end + 8
