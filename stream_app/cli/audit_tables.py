"""An audit as tables, for terminals."""

from collections.abc import Sequence

from stream_app.audit.findings import LISTED, Audit
from stream_app.cli.display import print_table

_RESULTS = {True: "met", False: "MISSED", None: "-"}


def print_audit(audit: Audit) -> None:
    checks = [[check.measure, check.found, check.target, _RESULTS[check.met]] for check in audit.checks]
    print_table(["Measure", "Found", "Target", "Result"], checks, text_columns=4)
    if len(audit.consoles) > 1:
        consoles = [
            [c.name, c.rating, f"{c.rate:,.2f}", f"{c.peak:,}", f"{c.floods:,}", f"{c.time_in_flood:.1%}"]
            for c in audit.consoles
        ]
        _section(["Console", "Load", "In 10 min", "Peak", "Floods", "In flood"], consoles, 2)
    for title, offenders in (
        ("Most frequent", audit.most_frequent),
        ("Chattering", audit.chattering.worst),
        ("Fleeting", audit.fleeting.worst if audit.fleeting else []),
    ):
        _section([title, "Times", "Of the load"], [[o.label, f"{o.count:,}", f"{o.share:.1%}"] for o in offenders], 1)
    stale = [
        [spell.label, f"{spell.since:%Y-%m-%d %H:%M}", "yes" * spell.still_active, f"{spell.hours / 24:,.1f}"]
        for spell in (audit.stale.longest if audit.stale else [])
    ]
    _section(["Stale", "Since (UTC)", "Still active", "Days"], stale, 3)
    priorities = [
        [value.name, value.level or "", f"{value.count:,}", f"{value.share:.1%}"]
        for value in (audit.priorities.values if audit.priorities else [])
    ]
    _section(["Priority", "Level", "Alarms", "Share"], priorities, 2)
    together = [[found.label, f"{found.periods:,}", f"{found.share:.0%}"] for found in audit.together]
    _section(["Always together", "Times", "Share"], together, 1)
    patterns = [
        [found.name, found.first_alarm, f"{found.first_share:.0%}", f"{found.floods:,}", f"{found.alarms:,}"]
        for found in audit.patterns.found
    ]
    _section(["Recurring flood", "Most often first", "First in", "Floods", "Alarms"], patterns, 2)
    fixes = [[fix.subject, fix.action, f"{fix.removes:,}", f"{fix.share:.1%}"] for fix in audit.fixes]
    _section(["Fix", "Action", "Removes", "Of the load"], fixes, 2)


def _section(headings: Sequence[str], rows: list[list[str]], text_columns: int) -> None:
    if rows:
        print_table(headings, rows[:LISTED], text_columns)
    if len(rows) > LISTED:
        print(f" ... and {len(rows) - LISTED:,} more in the JSON output.")
