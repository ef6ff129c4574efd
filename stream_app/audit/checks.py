"""An audit against the targets of ISA-18.2 and EEMUA 191, and what the log cannot show."""

import numpy as np

from stream_app.audit.consoles import Consoles
from stream_app.audit.episodes import PERIOD, changes
from stream_app.audit.findings import LISTED, Audit, Check, Priorities, Stale
from stream_app.audit.fixes import TOP_TEN_SHARE
from stream_app.audit.learning import MAX_FLOODS
from stream_app.audit.load import ACCEPTABLE, MANAGEABLE
from stream_app.audit.nuisances import Tags
from stream_app.compiled import Array
from stream_app.records.durations import DAY, describe_lead

FLOOD_SHARE = 0.01
STALE_A_DAY = 5
_SHORT_LOG = 7 * DAY
_ENOUGH_TIMES = 100


def has_many_stale(stale: Stale) -> bool:
    return stale.most_on_a_day >= STALE_A_DAY


def is_top_heavy(mix: dict[str, float]) -> bool:
    return mix["low"] < 0.7 or mix["high"] > 0.1


def is_coarse(time: Array) -> bool:
    """Whether times were rounded to ten minutes or more, which makes bursts of alarms that were far apart."""
    return len(time) >= _ENOUGH_TIMES and not (time[:_ENOUGH_TIMES] % PERIOD).any() and not np.any(time % PERIOD)


def checks_of(audit: Audit, coarse: bool) -> list[Check]:
    """Where there are several consoles, the worst one counts."""
    busiest, flooded = audit.consoles[0], max(audit.consoles, key=lambda console: console.time_in_flood)
    at_busiest, at_flooded = (f" at {console.name}" * (len(audit.consoles) > 1) for console in (busiest, flooded))
    top_ten, chattering = sum(offender.count for offender in audit.most_frequent) / audit.alarms, audit.chattering
    checks = [
        Check(
            "Alarms in 10 minutes",
            busiest.rate,
            f"{busiest.rate:,.2f}{at_busiest}: {busiest.rating}",
            f"about {ACCEPTABLE}, at most {MANAGEABLE}",
            busiest.rate <= MANAGEABLE,
        ),
        Check(
            "Time in flood",
            flooded.time_in_flood,
            f"{flooded.time_in_flood:.1%}{at_flooded * bool(flooded.floods)}",
            f"under {FLOOD_SHARE:.0%}",
            flooded.time_in_flood < FLOOD_SHARE,
        ),
        Check(
            "Chattering alarms",
            chattering.distinct,
            f"{chattering.distinct:,}, making {chattering.share:.1%} of the load" if chattering.count else "0",
            "none",
            not chattering.count,
        ),
    ]
    if coarse:
        checks[1:] = [_unknown(check.measure, check.target) for check in checks[1:]]
    return [
        *checks,
        _fleeting(audit),
        _stale(audit.stale),
        Check(
            "Load from the ten most frequent",
            top_ten,
            f"{top_ten:.1%}",
            f"at most {TOP_TEN_SHARE:.0%}",
            top_ten <= TOP_TEN_SHARE,
        ),
        _priorities(audit.priorities),
    ]


def _unknown(measure: str, target: str) -> Check:
    return Check(measure, None, "not shown by this log", target, None)


def _fleeting(audit: Audit) -> Check:
    measure, fleeting = "Fleeting alarms", audit.fleeting
    if not fleeting:
        return _unknown(measure, "none")
    found = f"{fleeting.distinct:,}, making {fleeting.share:.1%} of the load" if fleeting.count else "0"
    return Check(measure, fleeting.distinct, found, "none", not fleeting.count)


def _stale(stale: Stale | None) -> Check:
    measure, target = "Stale alarms on the worst day", f"under {STALE_A_DAY}"
    if not stale:
        return _unknown(measure, target)
    return Check(measure, stale.most_on_a_day, f"{stale.most_on_a_day:,}", target, not has_many_stale(stale))


def _priorities(priorities: Priorities | None) -> Check:
    measure, target = "Low, medium and high priority", "about 80%, 15%, 5%"
    if not (priorities and (mix := priorities.mix)):
        return _unknown(measure, target)
    return Check(
        measure, mix["high"], ", ".join(f"{share:.0%}" for share in mix.values()), target, not is_top_heavy(mix)
    )


def notes_of(audit: Audit, consoles: Consoles, tags: Tags, coarse: bool) -> list[str]:
    length, sources = int(consoles.length.max()), len(tags.log.source_names)
    twins = audit.alarms - np.count_nonzero(changes(tags.tag, tags.time))
    notes = {
        f"All {sources:,} sources are taken to share one operator's console. If they do not, name a column of areas "
        "with --area, or give --console source.": consoles.kind == "plant" and sources > 1,
        "Each source is taken to have an operator's console of its own. If they share one, give --console plant.": (
            consoles.kind == "source" and sources > 1
        ),
        "The log has no clear times, so fleeting and stale alarms cannot be measured.": not audit.fleeting,
        "The log covers no more than a day, so it cannot show stale alarms.": audit.fleeting and not audit.stale,
        "The log has no priorities, so their mix cannot be measured.": not audit.priorities,
        "The log's priorities do not say which is the highest. Give --low-priority, --medium-priority and "
        "--high-priority to have their mix checked.": audit.priorities and not audit.priorities.mix,
        "The log's times are rounded to ten minutes or more. Floods and chatter cannot be judged, and their figures "
        "and the peaks are too high.": coarse,
        "The log has gaps of over a week, which are left out of the time that rates refer to.": consoles.has_gaps,
        f"The log covers only {describe_lead(length / 1e6)}, which may not be typical.": length < _SHORT_LOG,
        f"{twins:,} alarms have the source, name and time of another. They are counted; if the export wrote them "
        "twice, the load and the chatter are too high.": twins > audit.alarms / 100,
        f"With only {audit.distinct:,} different alarms, the ten most frequent are bound to make over "
        f"{TOP_TEN_SHARE:.0%} of the load.": audit.distinct < LISTED / TOP_TEN_SHARE,
        f"Patterns, and the load that their fixes remove, are of the newest {MAX_FLOODS:,} floods.": (
            audit.patterns.floods_compared == MAX_FLOODS
        ),
    }
    return [note for note, applies in notes.items() if applies]


def verdict_of(audit: Audit) -> str:
    judged = [check.met for check in audit.checks if check.met is not None]
    busiest = audit.consoles[0]
    who = "The operator gets" if len(audit.consoles) == 1 else f"The busiest console, {busiest.name}, gets"
    verdict = (
        f"The alarm system meets {sum(judged)} of the {len(judged)} targets that this log can show. "
        f"{who} {busiest.rate:,.2f} alarms in ten minutes, where {MANAGEABLE} is the most that is manageable."
    )
    if first := [fix for fix in audit.fixes[:3] if fix.removes]:
        which = ("first fix", "first two fixes", "first three fixes")[len(first) - 1]
        verdict += f" The {which} would remove {sum(fix.share for fix in first):.1%} of all alarms."
    return verdict
