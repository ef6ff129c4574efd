"""The column that says whether a unit has failed, in its many spellings."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from stream_app.errors import InputError, shorten
from stream_app.files.columns import column_key, matching_columns, missing_column, named_columns
from stream_app.files.table import Table

FAILED = "failed"
_FAILED_HEADER = "(is|has|machine|unit)?(failed|failure|broken|breakdown)|event(observed)?"
_RUNNING_HEADER = "(is)?(censored|suspended|stillrunning)"
_STATE_HEADER = "(machine|unit)?(status|state|outcome)"
STATES = dict.fromkeys(["failed", "failure", "fail", "broken", "breakdown"], True)
STATES |= dict.fromkeys(["running", "inservice", "censored", "suspended", "ok", "normal", "healthy"], False)
_ANSWERS = dict.fromkeys(["1", "10", "true", "yes", "y"], True) | dict.fromkeys(["0", "00", "false", "no", "n"], False)


class WithFailures:
    """A table whose column of failures reads as the channel `FAILED`, of ones and zeros."""

    def __init__(self, table: Table, column: int) -> None:
        self._table, self._column = table, column
        self._inverse = column in matching_columns(table, _RUNNING_HEADER, [])
        self.name, self.stem, self.decimal, self.misshapen = table.name, table.stem, table.decimal, table.misshapen
        self.sample, self.form, self.misshape = table.sample, table.form, table.misshape
        self.columns = [FAILED if number == column else name for number, name in enumerate(table.columns)]

    def blocks(self, columns: Sequence[int]) -> Iterator[tuple[list[pa.Array], float]]:
        for arrays, done in self._table.blocks(columns):
            yield [self._flags(a) if c == self._column else a for c, a in zip(columns, arrays, strict=True)], done
        self.misshapen = self._table.misshapen

    def locate(self, records: Sequence[int]) -> list[str]:
        return self._table.locate(records)

    def _flags(self, cells: pa.Array) -> pa.Array:
        coded = cells.cast(pa.string()).dictionary_encode()
        return pa.array(list(map(self._flag, coded.dictionary.to_pylist())), pa.float64()).take(coded.indices)

    def _flag(self, cell: str) -> float | None:
        word, header = column_key(cell), self._table.columns[self._column]
        if word in ("", "nan", "na", column_key(header)) and word not in STATES:
            return None
        if word not in STATES and word not in _ANSWERS:
            raise InputError(
                f"{self.name} has {shorten(cell)} in its column {shorten(header)}. Write failed or running, or 1 or 0; "
                "or leave the column out with --ignore."
            )
        return float(STATES[word] if word in STATES else _ANSWERS[word] != self._inverse)


def with_failures(table: Table, named: str | None, ignored: list[int]) -> Table:
    found = named_columns(table, named) or matching_columns(table, f"{_FAILED_HEADER}|{_RUNNING_HEADER}", ignored)
    if named and not named_columns(table, named):
        raise missing_column(table, f"has no column {shorten(named)}, which --failed names")
    found = found or [
        column
        for column in matching_columns(table, _STATE_HEADER, ignored)
        if all(column_key(row[column]) in ("", *STATES) for row in table.sample)
    ]
    return WithFailures(table, found[0]) if found else table
