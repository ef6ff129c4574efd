"""JSON objects, one a line or all in an array. Forewarn's own input messages are such lines."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import msgspec
import pyarrow as pa

from stream_app.errors import InputError
from stream_app.files.limits import (
    MAX_JSON_DOCUMENT_BYTES,
    MAX_JSON_FIELDS,
    MAX_LINE_BYTES,
    MAX_NESTING,
    check_misshapen,
    check_width,
)
from stream_app.files.numbers import typed_decimal_mark
from stream_app.files.table import FieldPath, column_names, sample_of
from stream_app.files.text import TextFile, explaining_errors
from stream_app.records.states import State, read_state

Row = dict[str, Any]

_STATE = ("state",)
_BLOCK_ROWS = 1 << 14
_DOCUMENT = re.compile(r'\s*(\[|\{\s*\n|\{\s*"[^"]*"\s*:\s*\[\s*\{)')
_decode_row = msgspec.json.Decoder(Row).decode


class JsonTable:
    """Read whole when opened, as any row may bring a new field."""

    misshape = "no JSON object"

    def __init__(self, text: TextFile) -> None:
        self.name, self.stem = text.name, text.path.stem
        self.misshapen: list[tuple[int, str]] = []
        self._place = "object" if _DOCUMENT.match(text.head) else "line"
        self.form = "JSON" if self._place == "object" else "JSON lines"
        self._fields: dict[FieldPath, None] = {}
        with explaining_errors(self.name):
            parts = self._document(text) if self._place == "object" else self._lines(text)
            self._blocks = [(len(rows), dict(self._spread(rows, ()))) for rows in parts if rows]
        if not self._fields:
            raise InputError(f"{self.name} is not JSON lines: each line must be one whole object.")
        self._fill_states()
        self.columns = column_names(list(self._fields))
        self.sample = sample_of(block for block, _ in self.blocks(range(len(self.columns))))
        self.decimal = typed_decimal_mark(self.sample)

    def blocks(self, columns: Sequence[int]) -> Iterator[tuple[list[pa.Array], float]]:
        fields = list(self._fields)
        for number, (rows, block) in enumerate(self._blocks, 1):
            blank = pa.nulls(rows, pa.string())
            yield [block.get(fields[column], blank) for column in columns], number / len(self._blocks)

    def locate(self, records: Sequence[int]) -> list[str]:
        return [f"{self._place} {record + 1}" for record in records]

    def _fill_states(self) -> None:
        """On Kafka a message without a state is an onset, also beside others that say so."""
        states = [block[_STATE].cast(pa.string()) for _, block in self._blocks if _STATE in block]
        values = (value for column in states for value in column.unique().drop_null().to_pylist())
        if onset := next((value for value in values if read_state(value) is State.RAISED), None):
            for rows, block in self._blocks:
                block[_STATE] = block.get(_STATE, pa.nulls(rows)).cast(pa.string()).fill_null(onset)

    def _lines(self, text: TextFile) -> Iterator[list[Row]]:
        count = 0
        with text.open(errors="strict") as stream:
            while block := stream.read(MAX_LINE_BYTES):
                rest = stream.readline(MAX_LINE_BYTES)
                lines = (block + rest).removesuffix("\n").removeprefix("\ufeff").split("\n")
                if len(lines[-1]) >= MAX_LINE_BYTES:
                    raise InputError(f"{self.name} has an overlong line; the limit is {MAX_LINE_BYTES:,} characters.")
                try:
                    yield list(map(_decode_row, lines))
                except (ValueError, RecursionError):
                    rows = (self._row(line, number) for number, line in enumerate(lines, count))
                    yield [row for row in rows if row is not None]
                count += len(lines)

    def _row(self, line: str, number: int) -> Row | None:
        """Python's own reader also takes the NaN that its writer gives."""
        if not line.strip():
            return {}
        try:
            if isinstance(row := json.loads(line), dict):
                return row
        except (ValueError, RecursionError):
            pass
        self.misshapen.append((number, line[:200]))
        check_misshapen(self.name, len(self.misshapen))
        return None

    def _document(self, text: TextFile) -> Iterator[list[Row]]:
        if text.path.stat().st_size > MAX_JSON_DOCUMENT_BYTES:
            raise InputError(
                f"{self.name} is one JSON document of more than {MAX_JSON_DOCUMENT_BYTES >> 20} MiB, which is the "
                "limit. Export it as JSON lines."
            )
        content = text.path.read_text(text.encoding).removeprefix("\ufeff")
        try:
            document = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.name} is neither one JSON document nor an object a line ({error}).") from None
        lists = [v for v in (document.values() if isinstance(document, dict) else [document]) if isinstance(v, list)]
        if len(lists) != 1 or not all(isinstance(row, dict) for row in lists[0]):
            raise InputError(f"{self.name} must hold one array of objects, or an object a line.")
        return (lists[0][start : start + _BLOCK_ROWS] for start in range(0, len(lists[0]), _BLOCK_ROWS))

    def _spread(self, rows: list[Row], above: FieldPath) -> Iterator[tuple[FieldPath, pa.Array]]:
        if len(above) >= MAX_NESTING:
            raise InputError(f"{self.name} nests more than {MAX_NESTING} deep, which is the limit.")
        keys = dict.fromkeys(chain.from_iterable(rows))
        check_width(self.name, len(keys), MAX_JSON_FIELDS)
        for key in keys:
            path, values = (*above, key), [row.get(key) for row in rows]
            kinds = set(map(type, values)) - {type(None)}
            if kinds != {dict}:
                self._fields[path] = None
                yield path, _array(values, kinds)
            if dict in kinds:
                yield from self._spread([value if type(value) is dict else {} for value in values], path)
            check_width(self.name, len(self._fields), MAX_JSON_FIELDS)


def _array(values: list[Any], kinds: set[type]) -> pa.Array:
    """Numbers stay numbers where all are; arrays count as blank."""
    try:
        if kinds <= {str} or kinds == {bool}:
            return pa.array(values, pa.string() if kinds <= {str} else pa.bool_())
        if kinds <= {int, float}:
            return pa.array(values, pa.int64() if kinds == {int} else pa.float64())
    except (OverflowError, pa.ArrowInvalid):
        pass
    return pa.array([None if isinstance(v, list | dict | None) else str(v) for v in values], pa.string())
