"""Columns of numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.compiled import Array
from stream_app.errors import InputError, shorten
from stream_app.files.units import WITH_UNIT, without_unit

SWITCHES = dict.fromkeys(("true", "on", "yes", "open", "running", "active"), 1.0)
SWITCHES |= dict.fromkeys(("false", "off", "no", "closed", "stopped", "inactive"), 0.0)

_OTHER_MARK = {".": ",", ",": "."}
# By decimal mark: a number, whose thousands may be set off by the other mark; and one that reads both ways.
_NUMBER = {
    mark: rf"^[+-]?((\d+|[1-9]\d{{0,2}}([{other}]\d{{3}})+|[1-9]\d?([{other}]\d\d)+[{other}]\d{{3}})([{mark}]\d*)?"
    rf"|[{mark}]\d+)([eE][+-]?\d+)?$"
    for mark, other in _OTHER_MARK.items()
}
_DOUBTFUL = {mark: rf"^[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$" for mark in _OTHER_MARK}


class _Block(NamedTuple):
    values: Array  # with each doubtful mark taken as the decimal one
    doubtful: dict[str, Array]  # by mark, the rows such as 1.234


class NumberColumn:
    """Takes a column block by block. What a single value leaves open, the whole column may settle.

    Pass `table.decimal` as `decimal`: it settles a column whose values are all like 1.234, which is otherwise refused.
    """

    def __init__(self, table_name: str, name: str, decimal: str | None = None) -> None:
        self._table_name, self._name, self._decimal = table_name, name, decimal
        self._blocks = [_Block(np.empty(0), {})]
        self._shown: set[str] = set()  # the marks that some value shows to be decimal
        self._example = ""
        self._strays, self._first_stray = 0, ""

    def add(self, column: pa.Array) -> None:
        is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
        try:
            values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            self._blocks.append(self._read_spelt(column.cast(pa.string())))
            return
        doubtful = {}
        if is_text and self._shown != {"."} and (marked := _flags(pc.match_substring(column, "."))).any():
            doubtful = self._weigh(column, ".", marked)
        self._blocks.append(_Block(values, doubtful))

    def settle(self) -> Array:
        """All values as float64; NaN where a cell is blank or no number."""
        decimal = next(iter(self._shown)) if len(self._shown) == 1 else self._decimal
        if self._example and not decimal:
            raise InputError(
                f"{self._table_name}: column {shorten(self._name)} does not show whether the mark in "
                f"{shorten(self._example)} sets off decimals or thousands. Give --decimal point or --decimal comma."
            )
        parts = []
        for values, doubtful in self._blocks:
            thousands = doubtful.get(_OTHER_MARK[decimal or "."])
            if thousands is not None:
                values = values.copy()
                values[thousands] = np.round(values[thousands] * 1000)
            parts.append(values)
        return np.concatenate(parts)

    @property
    def notes(self) -> list[str]:
        """For the report: the cells that have a digit but are no number, as `12 to 14` has and `n/a` has not."""
        note = f"{self._strays:,} cells of {shorten(self._name)}, such as {shorten(self._first_stray)}, are no numbers"
        return [f"{self._table_name}: {note}, and count as missing."] * bool(self._strays)

    def _read_spelt(self, text: pa.Array) -> _Block:
        text = pc.utf8_trim_whitespace(text)
        if pc.any(pc.match_substring_regex(text, r"[^0-9.,eE+-]|-$")).as_py():
            text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFKC"), r"[ '\x{2019}](\d{3})", r"\1")
            text = pc.replace_substring_regex(text, "^(?:[\u2212\u2013](.+)|\\((.+)\\)|(.+)-)$", r"-\1\2\3")
        values = np.full(len(text), np.nan)
        doubtful: dict[str, Array] = {}
        fits = {mark: _flags(pc.match_substring_regex(text, pattern)) for mark, pattern in _NUMBER.items()}
        for mark, other in _OTHER_MARK.items():
            has_mark = _flags(pc.match_substring(text, mark))
            rows = fits[mark] & (has_mark | ~fits[other] | np.isnan(values))
            plain = pc.replace_substring(pc.replace_substring(text.filter(rows), other, ""), mark, ".")
            values[rows] = plain.cast(pa.float64()).to_numpy()
            doubtful |= self._weigh(text, mark, fits[mark] & (has_mark | ~fits[other]))
        strays = text.filter(np.isnan(values))
        if strays := strays.filter(pc.match_substring_regex(strays, r"^[^#]*\d")):
            self._strays, self._first_stray = self._strays + len(strays), self._first_stray or strays[0].as_py()
        return _Block(values, doubtful)

    def _weigh(self, text: pa.Array, mark: str, telling: Array) -> dict[str, Array]:
        """Notes what the `telling` rows, which can be read with this decimal mark, show. Returns the doubtful."""
        if not telling.any():
            return {}
        doubtful = _flags(pc.match_substring_regex(text, _DOUBTFUL[mark]))
        if (telling & ~doubtful).any():
            self._shown.add(mark)
        if not doubtful.any():
            return {}
        self._example = self._example or text[int(doubtful.argmax())].as_py()
        return {mark: doubtful}


class SensorColumn(NumberColumn):
    """Numbers that may be followed by a unit."""

    def __init__(self, table_name: str, name: str, decimal: str | None = None) -> None:
        super().__init__(table_name, name, decimal)
        self._units: list[tuple[Array, pa.Array]] = []  # rows, and the unit of each

    def refuse_mixed_units(self, channel: Array | None) -> None:
        """`channel` numbers each row's sensor, if the column has several."""
        if not self._units:
            return
        rows, units = zip(*self._units, strict=True)
        coded = pa.concat_arrays(units).dictionary_encode()
        names, codes = coded.dictionary.to_pylist(), coded.indices.to_numpy()
        sensors = np.zeros(len(codes), int) if channel is None else channel[np.concatenate(rows)]
        first = np.zeros(sensors.max() + 1, int)
        first[sensors[::-1]] = codes[::-1]
        if len(others := np.flatnonzero(codes != first[sensors])):
            raise InputError(
                f"{self._table_name}: a sensor in column {shorten(self._name)} has values both in "
                f"{names[first[sensors[others[0]]]]} and in {names[codes[others[0]]]}. Export each in one unit."
            )

    def _read_spelt(self, text: pa.Array) -> _Block:
        parts = pc.extract_regex(pc.utf8_trim_whitespace(text), WITH_UNIT)
        if parts.null_count == len(parts):
            return super()._read_spelt(text)
        numbers, units = parts.flatten()
        block = super()._read_spelt(pc.coalesce(numbers, text))
        rows = np.flatnonzero(_flags(units.is_valid()) & ~np.isnan(block.values))
        if len(rows):
            plain = pc.replace_substring(pc.utf8_normalize(units.take(rows), "NFKC"), " ", "")
            self._units.append((rows + sum(len(earlier.values) for earlier in self._blocks), plain))
        return block


class SwitchColumn(SensorColumn):
    """Words such as `On` and `Off`, as 1 and 0."""

    def _read_spelt(self, text: pa.Array) -> _Block:
        coded = text.fill_null("").dictionary_encode()
        states = np.array([SWITCHES.get(word.strip().lower(), np.nan) for word in coded.dictionary.to_pylist()])
        return _Block(states[coded.indices.to_numpy()], {})


def decimal_mark(cells: Iterable[str], usual: str | None) -> str | None:
    """The mark that a table's cells show to be decimal; else the `usual` one of its format, if they have no other."""
    numbers = {cell for cell in map(without_unit, cells) if re.fullmatch(r"[+-]?[\d.,]*[.,]\d+", cell)}
    marked = {mark: [cell for cell in numbers if mark in cell and re.match(_NUMBER[mark], cell)] for mark in _NUMBER}
    shown = [mark for mark in marked if not all(re.match(_DOUBTFUL[mark], cell) for cell in marked[mark])]
    if shown:
        return shown[0] if len(shown) == 1 else None
    return usual if usual and not marked[_OTHER_MARK[usual]] else None


def typed_decimal_mark(sample: list[list[str]]) -> str | None:
    """For formats that know numbers from text. Their numbers have points, which say nothing of commas in text."""
    cells = (without_unit(cell) for row in sample for cell in row)
    return None if any(re.fullmatch(r"[+-]?[\d.]*(,\d+)+", cell) for cell in cells) else "."


def _flags(column: pa.Array) -> Array:
    return np.asarray((column.fill_null(False) if column.null_count else column).to_numpy(zero_copy_only=False))
