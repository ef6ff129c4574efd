"""The engine's inner loop: one event after the other, so that no batch boundary can show."""

from typing import NamedTuple

from stream_app.compiled import Array, kernel, subkernel, unsigned, widen
from stream_app.engine.outputs import HIT, PREDICTION
from stream_app.engine.predictions import Sheet, close_windows, emit, excuse, pending_for, settle
from stream_app.engine.rulebook import CompiledRules
from stream_app.engine.state import State
from stream_app.records.batch import Signal
from stream_app.rules.calibration import HIGHEST, LOWEST
from stream_app.rules.context import has, observe
from stream_app.rules.index import complete, fires
from stream_app.rules.rows import sort

# In place of an alarm's number: the signals, an alarm that no rule mentions, and what is not for rules at all.
QUIET, MAINTAINED, OUT_OF_SERVICE, IN_SERVICE, UNMENTIONED, IGNORED = range(-1, -7, -1)
SIGNALS: dict[str, int] = {
    Signal.QUIET: QUIET,
    Signal.INSPECTED: MAINTAINED,
    Signal.REPLACED: MAINTAINED,
    Signal.OUT_OF_SERVICE: OUT_OF_SERVICE,
    Signal.IN_SERVICE: IN_SERVICE,
}
USED, RELAYED, LATE, PASSED_OVER = range(4)


class Events(NamedTuple):
    """In the engine's numbering. `fate` starts as USED, or RELAYED from the area; the kernel may change USED."""

    time: Array
    source: Array
    alarm: Array
    fate: Array


class Scratch(NamedTuple):
    added: Array  # items
    completed: Array  # rules


@kernel
def process(events: Events, start: int, state: State, rules: CompiledRules, scratch: Scratch, sheet: Sheet) -> int:
    """Take events from `start` on. Gives the first one left, if outputs or predictions need more room."""
    for position in range(unsigned(start), unsigned(len(events.time))):
        time, source, alarm = events.time[position], widen(events.source[position]), widen(events.alarm[position])
        if alarm == IGNORED:
            continue
        status, is_own = state.sources[source], events.fate[position] == USED
        if min(len(sheet.outputs) - sheet.written[0] - status["pending"], state.pool[0]["spare"]) < len(
            rules.forecasts
        ):
            return widen(position)
        if UNMENTIONED < alarm < QUIET:
            _maintain(state, source, alarm, time)
            continue
        if alarm == QUIET:
            status["reckoned"] = max(status["reckoned"], time)
        else:
            # Even a late alarm ends a silence; else a source that once fell behind could never catch up.
            status["reckoned"], status["heard"] = max(status["clock"], time), True
        close_windows(state, sheet, source, time)
        if alarm == QUIET:
            continue
        window = time // state.window
        is_late = window < status["oldest"]
        if not is_late:
            status["clock"] = status["reckoned"]
        if is_late or status["out_of_service"]:
            events.fate[position] = (LATE if is_late else PASSED_OVER) if is_own else RELAYED
            continue
        if is_own and alarm >= 0:
            settle(state, sheet, source, alarm, time)
        mentioned = alarm if alarm < len(rules.items.plain) else UNMENTIONED
        added = observe(rules.items, state.context, source, window, time, mentioned, not is_own, scratch.added)
        if added:
            _match(state, rules, scratch, sheet, source, window, added)
    return len(events.time)


@subkernel
def _maintain(state: State, source: int, signal: int, time: int) -> None:
    """Maintenance moves no clock, and is never late."""
    if signal != MAINTAINED:
        state.sources[source]["out_of_service"] = signal == OUT_OF_SERVICE
    if signal != IN_SERVICE:
        excuse(state, source, time, time if signal == MAINTAINED else 1 << 62)


@subkernel
def _match(
    state: State, rules: CompiledRules, scratch: Scratch, sheet: Sheet, source: int, window: int, added: int
) -> None:
    """Weigh each forecast of which the added items complete a rule."""
    seen, count = state.context.seen[source, window & (state.context.seen.shape[1] - 1)], 0
    for place in range(added):
        count = complete(rules.lookup, seen, widen(scratch.added[place]), scratch.completed, count)
    if not count:
        return
    sort(scratch.completed[:count])
    weighed = -1
    for rule in scratch.completed[:count]:
        if rules.forecast_of[rule] != weighed:
            weighed = rules.forecast_of[rule]
            _predict(state, rules, sheet, source, window, rules.forecasts[weighed], seen)


@subkernel
def _predict(
    state: State, rules: CompiledRules, sheet: Sheet, source: int, window: int, forecast: Array, seen: Array
) -> None:
    """Issue the forecast's prediction, or revise the pending one if it has become more probable."""
    score, best, second, third = widen(forecast["bias"]), -1, -1, -1
    for rule in range(forecast["end_rule"] - 1, forecast["first_rule"] - 1, -1):
        if fires(rules.lookup, seen, rule):
            score, best, second, third = score + rules.weights[rule], rule, best, second
    probability = rules.curves[forecast["curve"], min(max(score, LOWEST), HIGHEST) - LOWEST]
    earliest = state.sources[source]["clock"] + rules.min_lead + 1
    start = (window + forecast["first"]) * state.window if forecast["first"] else earliest
    if not probability or start < earliest or start >= (window + forecast["last"] + 1) * state.window:
        return
    pending = pending_for(state, source, window, forecast, start)
    if probability > pending["probability"] and pending["otherwise"] != HIT:
        pending["probability"] = probability
        pending["revision"] += 1
        output = emit(sheet, source, pending)
        output["kind"], output["issued"] = PREDICTION, state.sources[source]["clock"]
        output["rule"], output["second_rule"], output["third_rule"] = best, second, third
        output["repeat"] = has(seen, widen(rules.items.plain[forecast["alarm"]]))
