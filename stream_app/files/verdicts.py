"""Why rows are not used, and the account of that."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from stream_app.compiled import Array
from stream_app.errors import InputError, shorten
from stream_app.files.coded import Coded
from stream_app.files.report import MAX_BAD_ROWS_LISTED, ReadReport
from stream_app.files.table import Table
from stream_app.records.states import State

EMPTY, HEADER, OTHER_STATE = "empty", "repeated header", "not an onset"
NO_ALARM, REPEATED = "operator or system event", "also in another file"
_SKIPS = {EMPTY, HEADER, OTHER_STATE, NO_ALARM, REPEATED, *State}
BAD_TIME, BAD_STATE = "unreadable time", "unknown state"
NO_TIME_GIVEN = "no time"
_CURES = {
    BAD_TIME: "Name the right column with --time; it needs a date, as in 2026-03-01 13:12:05, or epoch seconds",
    BAD_STATE: "Name the values that mean an onset with --onset, or give --state none to take every row",
}


class Verdicts:
    """For each row, the first reason given for not using it."""

    def __init__(self, rows: int) -> None:
        self.codes = np.zeros(rows, np.uint8)
        self.reasons: list[tuple[str, Callable[[int], str]]] = [("", str)]

    def mark(self, rows: Array, reason: str, value_of: Callable[[int], str] = lambda row: "") -> None:
        if rows.any():
            self.codes[rows & (self.codes == 0)] = len(self.reasons)
            self.reasons.append((reason, value_of))

    def rows_with(self, reason: str) -> Array:
        return np.asarray(np.array([given == reason for given, _ in self.reasons])[self.codes])

    def mark_values(self, column: Coded, judge: Callable[[str], str | None]) -> None:
        judged = {value: judge(value) for value in column.values}
        for reason in sorted({reason for reason in judged.values() if reason}):
            rows = column.rows_where(lambda value, reason=reason: judged[value] == reason)  # type: ignore[misc]
            self.mark(rows, reason, lambda row: column.values[column.codes[row]])


def account(table: Table, verdicts: Verdicts, noun: str = "alarms") -> ReadReport:
    """Counts the verdicts, and refuses a table in which most rows are bad."""
    counts = np.bincount(verdicts.codes, minlength=len(verdicts.reasons)).tolist()
    reasons = Counter(table.misshape if text else EMPTY for _, text in table.misshapen)
    for (reason, _), count in zip(verdicts.reasons[1:], counts[1:], strict=True):
        reasons[str(reason)] += count
    report = ReadReport(rows=len(verdicts.codes) + len(table.misshapen), used=counts[0], noun=noun)
    for reason, count in (+reasons).items():
        (report.skipped if reason in _SKIPS else report.bad)[reason] = count
    report.bad_rows = _list_bad_rows(table, verdicts)
    if (
        report.bad.total() > report.used + report.skipped.total() - report.skipped[EMPTY]
        or report.bad[BAD_STATE] > report.used
    ):
        cures = _CURES | {table.misshape: "Each row must be shaped as the first are"}
        cure = cures.get(report.bad.most_common(1)[0][0], "Check which columns are used, with `forewarn inspect`")
        raise InputError(
            f"Most of {table.name} cannot be read ({report.bad.total():,} of {report.rows:,} rows). "
            f"The first is {report.bad_rows[0].removeprefix(table.name + ', ')}. {cure}."
        )
    return report


def _list_bad_rows(table: Table, verdicts: Verdicts) -> list[str]:
    is_bad = np.array([bool(reason) and reason not in _SKIPS for reason, _ in verdicts.reasons])
    # A row's record number is higher by the misshapen records before it.
    rows_before = np.array([record for record, _ in table.misshapen], np.int64) - np.arange(len(table.misshapen))
    found = [(record, table.misshape, text) for record, text in table.misshapen if text][:MAX_BAD_ROWS_LISTED]
    for row in np.flatnonzero(is_bad[verdicts.codes])[:MAX_BAD_ROWS_LISTED].tolist():
        reason, value_of = verdicts.reasons[verdicts.codes[row]]
        found.append((row + int(np.searchsorted(rows_before, row, side="right")), reason, value_of(row)))
    found = sorted(found)[:MAX_BAD_ROWS_LISTED]
    places = table.locate([record for record, _, _ in found])
    return [
        f"{table.name}, {place}: {reason}" + (f" {shorten(value)}" if value else "")
        for place, (_, reason, value) in zip(places, found, strict=True)
    ]
