"""The engine's inner loop: one event after the other, so that no batch boundary can show."""

from typing import NamedTuple

from stream_app.compiled import Array, kernel, subkernel, widen
from stream_app.engine.outputs import HIT, MISS, PREDICTION, PREVENTED
from stream_app.engine.rulebook import CompiledRules
from stream_app.engine.state import END, State
from stream_app.rules.index import NO_RANK, Firing, fire, has_come

# In place of an alarm's number: the signals in their order, and an alarm that no rule mentions.
QUIET, MAINTAINED, OUT_OF_SERVICE, IN_SERVICE, UNMENTIONED = range(-1, -6, -1)
USED, LATE, PASSED_OVER = range(3)


class Events(NamedTuple):
    """In the engine's numbering. The kernel sets each one's `fate`."""

    time: Array
    source: Array
    alarm: Array
    fate: Array


class Scratch(NamedTuple):
    firing: Firing
    outputs: Array
    written: Array  # one number


@kernel
def process(events: Events, start: int, state: State, rules: CompiledRules, scratch: Scratch) -> int:
    """Take events from `start` on. Gives the first one left, if outputs or predictions need more room."""
    for position in range(start, len(events.time)):
        time, source, alarm = (
            events.time[position],
            widen(events.source[position]),
            widen(events.alarm[position]),
        )
        status = state.sources[source]
        room = len(scratch.outputs) - scratch.written[0] - status["pending"]
        if min(room, state.pool[0]["spare"]) < rules.forecast_count:
            return position
        if alarm == QUIET:
            status["reckoned"] = max(status["reckoned"], time)
            _close_windows(state, scratch, source, time)
            continue
        if UNMENTIONED < alarm < QUIET:
            _maintain(state, source, alarm, time)
            continue
        # Even a late alarm ends a silence; else a source that once fell behind could never catch up.
        status["reckoned"], status["heard"] = max(status["clock"], time), True
        window = time // state.window
        if window < status["oldest"]:
            events.fate[position] = LATE
            continue
        status["clock"] = status["reckoned"]
        _close_windows(state, scratch, source, time)
        seen = state.seen[source, window & (state.seen.shape[1] - 1)]
        if status["out_of_service"]:
            events.fate[position] = PASSED_OVER
        elif alarm != UNMENTIONED and not has_come(seen, alarm):
            _settle(state, scratch, source, window, alarm, time)
            count = fire(rules.by_alarm, rules.ranks, seen, alarm, scratch.firing, 0)
            _best_first(scratch.firing, count)
            for rule in scratch.firing.forecasts[:count]:
                _predict(state, rules, scratch, source, window, rule, seen)
    return len(events.time)


@subkernel
def _maintain(state: State, source: int, signal: int, time: int) -> None:
    """Excuse the predictions that maintenance at `time` may have kept from coming true. It moves no clock."""
    status = state.sources[source]
    if signal != MAINTAINED:
        status["out_of_service"] = signal == OUT_OF_SERVICE
    if signal == IN_SERVICE:
        return
    for window in range(max(status["oldest"], time // state.window), status["oldest"] + state.lists.shape[1]):
        place = state.lists[source, window & (state.lists.shape[1] - 1)]
        while place != END:
            if signal == OUT_OF_SERVICE or state.pending[place]["first_issued"] <= time:
                state.pending[place]["otherwise"] = PREVENTED
            place = state.pending[place]["next"]


@subkernel
def _close_windows(state: State, scratch: Scratch, source: int, time: int) -> None:
    """Close the windows whose grace has run out by `time`. What they still await is a miss."""
    status = state.sources[source]
    oldest = (time - state.grace) // state.window
    for window in range(status["oldest"], min(oldest, status["oldest"] + state.lists.shape[1])):
        if window < status["oldest"] + state.seen.shape[1]:
            for word in range(state.seen.shape[2]):
                state.seen[source, window & (state.seen.shape[1] - 1), word] = 0
        _settle(state, scratch, source, window, QUIET, (window + 1) * state.window + state.grace)
    status["oldest"] = max(oldest, status["oldest"])


@subkernel
def _settle(state: State, scratch: Scratch, source: int, window: int, alarm: int, time: int) -> None:
    """End a window's predictions of `alarm` as hits or, for QUIET, all of its predictions as misses."""
    ring_place = window & (state.lists.shape[1] - 1)
    status, pool = state.sources[source], state.pool[0]
    previous, place = END, state.lists[source, ring_place]
    while place != END:
        pending = state.pending[place]
        following = pending["next"]
        if alarm != QUIET and alarm != pending["alarm"]:
            previous, place = place, following
            continue
        output = _emit(scratch, source, window, pending)
        output["kind"], output["issued"] = (
            (widen(pending["otherwise"]), time) if alarm == QUIET else (HIT, status["clock"])
        )
        output["lead"] = time - pending["first_issued"]
        _link(state, source, ring_place, previous, following)
        pending["next"], pool["free"] = pool["free"], place
        pool["spare"] += 1
        status["pending"] -= 1
        place = following


@subkernel
def _best_first(firing: Firing, count: int) -> None:
    """Replace each fired forecast by its best rule, and sort those."""
    fired = firing.forecasts
    for position in range(count):
        rule, firing.best[fired[position]] = firing.best[fired[position]], NO_RANK
        place = position
        while place > 0 and fired[place - 1] > rule:
            fired[place] = fired[place - 1]
            place -= 1
        fired[place] = rule


@subkernel
def _predict(
    state: State, rules: CompiledRules, scratch: Scratch, source: int, window: int, fired: int, seen: Array
) -> None:
    """Issue the rule's prediction, or revise the pending one if the rule is more probable."""
    rule, status = rules.table[fired], state.sources[source]
    target = window + rule["horizon"]
    if target * state.window <= status["clock"]:
        return
    pending = _pending_for(state, source, target, rule["alarm"], rule["horizon"])
    if rule["probability"] > pending["probability"]:
        pending["probability"] = rule["probability"]
        pending["revision"] += 1
        output = _emit(scratch, source, target, pending)
        output["kind"], output["issued"], output["rule"] = PREDICTION, status["clock"], fired
        output["repeat"] = has_come(seen, widen(rule["alarm"]))


@subkernel
def _pending_for(state: State, source: int, target: int, alarm: int, horizon: int) -> Array:
    """The pending prediction, added to the end of its list with probability 0 if there is none."""
    ring_place = target & (state.lists.shape[1] - 1)
    previous, place = END, state.lists[source, ring_place]
    while place != END and (state.pending[place]["alarm"] != alarm or state.pending[place]["horizon"] != horizon):
        previous, place = place, state.pending[place]["next"]
    if place == END:
        status, pool = state.sources[source], state.pool[0]
        place = pool["free"]
        pending = state.pending[place]
        pool["free"] = pending["next"]
        pool["spare"] -= 1
        status["pending"] += 1
        pending["alarm"], pending["horizon"], pending["first_issued"] = alarm, horizon, status["clock"]
        pending["probability"], pending["revision"], pending["otherwise"], pending["next"] = 0, 0, MISS, END
        _link(state, source, ring_place, previous, place)
    return state.pending[place]  # type: ignore[no-any-return]


@subkernel
def _link(state: State, source: int, ring_place: int, previous: int, place: int) -> None:
    if previous == END:
        state.lists[source, ring_place] = place
    else:
        state.pending[previous]["next"] = place


@subkernel
def _emit(scratch: Scratch, source: int, window: int, pending: Array) -> Array:
    output = scratch.outputs[scratch.written[0]]
    scratch.written[0] += 1
    output["source"], output["window"], output["alarm"] = source, window, pending["alarm"]
    output["horizon"], output["probability"], output["revision"] = (
        pending["horizon"],
        pending["probability"],
        pending["revision"],
    )
    output["rule"], output["lead"], output["repeat"] = 0, 0, False
    return output  # type: ignore[no-any-return]
