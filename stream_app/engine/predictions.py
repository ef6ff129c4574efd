"""A source's pending predictions: issuing, revising and ending them."""

from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array, subkernel, widen
from stream_app.engine.outputs import HIT, MISS, PREVENTED
from stream_app.engine.state import END, State


class Sheet(NamedTuple):
    """Where outputs are written."""

    outputs: Array
    written: Array  # one number


@subkernel
def _bit(alarm: int) -> np.uint64:
    return np.uint64(1) << np.uint64(alarm & 63)


@subkernel
def close_windows(state: State, sheet: Sheet, source: int, time: int) -> None:
    """Close the windows whose grace has run out by `time`, and end the predictions that end with them."""
    status = state.sources[source]
    oldest = status["oldest"] = max(status["oldest"], (time - state.grace) // state.window)
    while status["due"] < oldest:  # window by window, so that outcomes come in order of time
        closing, status["due"], status["awaited"] = status["due"], 1 << 62, 0
        previous, place = END, widen(status["first"])
        while place != END:
            pending = state.pending[place]
            following = widen(pending["next"])
            if pending["window"] > closing:
                status["due"] = min(status["due"], pending["window"])
                status["awaited"] |= _bit(widen(pending["alarm"]))
                previous = place
            else:
                if pending["otherwise"] != HIT:
                    output = emit(sheet, source, pending)
                    output["kind"], output["issued"] = pending["otherwise"], (closing + 1) * state.window + state.grace
                _remove(state, source, previous, place)
            place = following


@subkernel
def settle(state: State, sheet: Sheet, source: int, alarm: int, time: int) -> None:
    """End as hits the predictions that this alarm bears out."""
    status = state.sources[source]
    previous, place = END, widen(status["first"]) if status["awaited"] & _bit(alarm) else END
    while place != END:
        pending = state.pending[place]
        following = widen(pending["next"])
        if (
            pending["alarm"] == alarm
            and pending["otherwise"] != HIT
            and pending["start"] <= time < (pending["window"] + 1) * state.window
        ):
            output = emit(sheet, source, pending)
            output["kind"], output["issued"], output["lead"] = HIT, status["clock"], time - pending["first_issued"]
            pending["otherwise"] = HIT
        # One about the rest of its own window stays, or that window could issue it again.
        if pending["otherwise"] == HIT and pending["first"] > 0:
            _remove(state, source, previous, place)
        else:
            previous = place
        place = following


@subkernel
def excuse(state: State, source: int, time: int, issued_by: int) -> None:
    """Maintenance at `time` may have kept these predictions from coming true."""
    place = state.sources[source]["first"]
    while place != END:
        pending = state.pending[place]
        if (
            pending["otherwise"] != HIT
            and pending["first_issued"] <= issued_by
            and pending["window"] >= time // state.window
        ):
            pending["otherwise"] = PREVENTED
        place = pending["next"]


@subkernel
def pending_for(state: State, source: int, window: int, forecast: Array, start: int) -> Array:
    """The forecast's prediction from this window, added with probability 0 if there is none."""
    status, alarm, last = state.sources[source], forecast["alarm"], window + forecast["last"]
    previous, place = END, widen(status["first"])
    while place != END:
        pending = state.pending[place]
        if (
            pending["alarm"] == alarm
            and pending["window"] == last
            and (pending["first"], pending["last"]) == (forecast["first"], forecast["last"])
        ):
            return pending  # type: ignore[no-any-return]
        previous, place = place, widen(pending["next"])
    pool = state.pool[0]
    place = pool["free"]
    pending = state.pending[place]
    pool["free"] = pending["next"]
    pool["spare"] -= 1
    status["pending"] += 1
    status["due"] = min(status["due"], last)
    status["awaited"] |= _bit(widen(alarm))
    pending["alarm"], pending["first"], pending["last"], pending["window"] = (
        alarm,
        forecast["first"],
        forecast["last"],
        last,
    )
    pending["first_issued"], pending["start"] = status["clock"], start
    pending["probability"], pending["revision"], pending["otherwise"], pending["next"] = 0, 0, MISS, END
    _link(state, source, previous, place)
    return pending  # type: ignore[no-any-return]


@subkernel
def emit(sheet: Sheet, source: int, pending: Array) -> Array:
    output = sheet.outputs[sheet.written[0]]
    sheet.written[0] += 1
    output["source"], output["alarm"], output["window"] = source, pending["alarm"], pending["window"]
    output["first"], output["horizon"], output["start"] = (
        pending["first"],
        pending["last"],
        pending["start"] - (pending["first"] == 0),
    )
    output["probability"], output["revision"] = pending["probability"], pending["revision"]
    output["rule"], output["second_rule"], output["third_rule"], output["lead"], output["repeat"] = -1, -1, -1, 0, False
    return output  # type: ignore[no-any-return]


@subkernel
def _remove(state: State, source: int, previous: int, place: int) -> None:
    pending, pool = state.pending[place], state.pool[0]
    _link(state, source, previous, widen(pending["next"]))
    pending["next"], pool["free"] = pool["free"], place
    pool["spare"] += 1
    state.sources[source]["pending"] -= 1


@subkernel
def _link(state: State, source: int, previous: int, place: int) -> None:
    if previous == END:
        state.sources[source]["first"] = place
    else:
        state.pending[previous]["next"] = place
