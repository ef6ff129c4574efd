import sys
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from stream_app.audit.settings import AuditSettings
from stream_app.cli.inputs import say_read
from stream_app.cli.options import Logs, options_of, reads_logs
from stream_app.cli.terminal import progress_bars, say
from stream_app.options import updated


@reads_logs
@options_of("auditing", AuditSettings)
def audit(
    logs: Logs,
    *,
    report: Annotated[
        Path | None, typer.Option("--report", "-o", help="Also write an HTML report with charts.")
    ] = None,
    auditing: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Check an alarm system against ISA-18.2 and EEMUA 191, find its recurring floods, and rank the fixes."""
    from stream_app.audit.audit import audit_journal
    from stream_app.files.atomic import check_destination
    from stream_app.files.columns import count_roles
    from stream_app.files.log import read_journal
    from stream_app.files.opening import open_tables
    from stream_app.files.options import SOURCE_IS_FILE, ReadOptions, listed

    if report:
        check_destination(report, logs)
    settings, options = updated(AuditSettings(), auditing), ReadOptions(**reading)
    with progress_bars() as progress, open_tables(logs, options, lambda cells: count_roles(cells, options)) as tables:
        journal, account = read_journal(tables, options, progress)
    say_read(account)
    with progress_bars() as progress:
        result = audit_journal(journal, settings, listed(options.source) == [SOURCE_IS_FILE], progress)
    if report:
        from stream_app.console.audit_report import write_report

        write_report(report, result, logs, account)
    if sys.stdout.isatty():
        from stream_app.cli.audit_tables import print_audit

        print_audit(result)
    else:
        sys.stdout.buffer.write(msgspec.json.encode(result) + b"\n")
    for line in (*result.notes, result.verdict):
        say(line)
