"""An audit as one HTML file that needs no network."""

from collections.abc import Sequence
from pathlib import Path

from stream_app.audit.findings import LISTED, Audit
from stream_app.audit.patterns import USUAL
from stream_app.console import audit_charts as charts
from stream_app.console.report import title_of, write_page
from stream_app.files.report import ReadReport


def write_report(path: Path, audit: Audit, logs: Sequence[Path], account: ReadReport) -> None:
    figures = {"load": charts.load_over_time(audit.timeline), "frequent": charts.most_frequent(audit.most_frequent)}
    if audit.fixes and audit.fixes[0].removes:
        figures["fixes"] = charts.load_left(audit.fixes)
    if audit.priorities and audit.priorities.mix:
        figures["priorities"] = charts.priority_mix(audit.priorities.mix)
    title = ": ".join(filter(None, ["Alarm system audit", title_of(logs)]))
    write_page(
        path, "audit.html", figures, title=title, audit=audit, account=account.summary(), listed=LISTED, usual=USUAL
    )
