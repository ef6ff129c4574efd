"""The audit of an alarm system.

>>> import stream_app
>>> audit = stream_app.audit_alarms(stream_app.simulate(alarms=20_000), console="source")
>>> audit["fixes"][0]["kind"]
'frequent'
"""

from typing import Any

import msgspec

from stream_app.api.inputs import FilePath, Log, destination, paths_of, read_options, tables_of, warn_of_bad_rows
from stream_app.audit.audit import audit_journal
from stream_app.audit.settings import AuditSettings
from stream_app.files.columns import count_roles
from stream_app.files.log import read_journal
from stream_app.files.options import SOURCE_IS_FILE, ReadOptions, listed
from stream_app.files.report import ReadReport
from stream_app.options import updated
from stream_app.records.journal import AlarmJournal


def audit_alarms(log: Log, *, report: FilePath | None = None, **options: Any) -> dict[str, Any]:
    """What `forewarn audit` prints, as dicts and lists. `report` is an HTML file to write.

    `options` are that command's too.
    """
    settings, reading = updated(AuditSettings(), options), read_options(options, AuditSettings)
    page = destination(report, log)
    journal, account = _read(log, reading)
    result = audit_journal(journal, settings, listed(reading.source) == [SOURCE_IS_FILE])
    if page:
        from stream_app.console.audit_report import write_report

        write_report(page, result, paths_of(log), account)
    return dict(msgspec.to_builtins(result))


def _read(log: Log, options: ReadOptions) -> tuple[AlarmJournal, ReadReport]:
    with tables_of(log, options, lambda cells: count_roles(cells, options)) as tables:
        journal, account = read_journal(tables, options)
    warn_of_bad_rows(account)
    return journal, account
