"""The audit of an alarm system, from its log."""

from stream_app.audit import checks, load
from stream_app.audit.consoles import Consoles
from stream_app.audit.episodes import find_floods
from stream_app.audit.findings import Audit, Outlook
from stream_app.audit.fixes import Plan
from stream_app.audit.nuisances import Tags, find_chatter, find_fleeting, find_stale
from stream_app.audit.priorities import priority_mix
from stream_app.audit.recurrence import find_recurring
from stream_app.audit.settings import AuditSettings
from stream_app.audit.together import find_together
from stream_app.compiled import Array
from stream_app.progress import Progress, unwatched
from stream_app.records.batch import AlarmBatch
from stream_app.records.durations import DAY, format_duration, parse_duration
from stream_app.records.journal import AlarmJournal
from stream_app.records.times import to_datetime

_STEP = "Auditing"


def audit_journal(
    journal: AlarmJournal, settings: AuditSettings, sources_are_files: bool = False, progress: Progress = unwatched
) -> Audit:
    """The journal has at least one alarm, and no signals."""
    progress(_STEP, 0)
    log, consoles = journal.onsets, Consoles.of(journal, settings.console, sources_are_files)
    priorities = None if journal.priority is None else priority_mix(journal.priority, journal.priority_names, settings)
    floods = find_floods(log.time, consoles.of_row, consoles.order)
    in_flood, recurring = floods.covers(), find_recurring(log, consoles, floods)
    progress(_STEP, 0.3)

    tags = Tags(journal, consoles)
    plan, chatter, fleeting, stale = Plan(tags), find_chatter(tags), None, None
    coarse = checks.is_coarse(log.time)
    if not coarse:
        plan.calm("chattering", chatter.repeats)
    if tags.cleared is not None:
        limit = parse_duration(settings.fleeting)
        brief = find_fleeting(tags, tags.cleared, chatter, limit)
        fleeting = tags.nuisance(brief)
        plan.calm("fleeting", brief, format_duration(limit))
        stale = find_stale(tags, tags.cleared, consoles) if consoles.length.max() > DAY else None
    progress(_STEP, 0.6)

    together = find_together(tags, consoles)
    plan.join(together)
    plan.suppress(recurring)
    plan.review()
    if stale and checks.has_many_stale(stale):
        plan.advise("stale", f"{stale.count:,} alarms that stood for over a day")
    if priorities and priorities.mix and checks.is_top_heavy(priorities.mix):
        plan.advise("priorities", "Too many alarms above low priority")
    progress(_STEP, 0.8)

    audit = Audit(
        verdict="",
        alarms=len(log),
        distinct=len(tags.starts) - 1,
        start=to_datetime(log.time[0]),
        end=to_datetime(journal.end),
        console=consoles.kind,
        checks=[],
        notes=[],
        consoles=load.console_figures(log, consoles, floods),
        timeline=load.timeline(log, consoles, in_flood),
        floods=load.flood_figures(log, consoles, floods, in_flood),
        most_frequent=tags.offenders(slice(None)),
        chattering=tags.nuisance(chatter.onsets),
        fleeting=fleeting,
        stale=stale,
        priorities=priorities,
        together=[found.figures(tags) for found in together],
        patterns=recurring.figures(),
        fixes=plan.ranked(),
        after_fixes=_outlook(log, consoles, plan.left),
    )
    audit.checks = checks.checks_of(audit, coarse)
    audit.notes = checks.notes_of(audit, consoles, tags, coarse)
    audit.verdict = checks.verdict_of(audit)
    progress(_STEP, 1)
    return audit


def _outlook(log: AlarmBatch, consoles: Consoles, left: Array) -> Outlook:
    order = consoles.order[left[consoles.order]]
    in_flood = load.time_in_flood(consoles, find_floods(log.time, consoles.of_row, order))
    return Outlook(len(order), float(load.rates(consoles, consoles.of_row[left]).max()), float(in_flood.max()))
