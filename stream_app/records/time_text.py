"""Times as text into their fields. A column has few shapes, such as 00.00.0000 00:00, and each is matched once."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from stream_app.compiled import Array

_MONTHS = {
    name: month
    for month, names in enumerate(
        ("jan jän", "feb", "mar mär mrz", "apr", "may mai", "jun", "jul", "aug", "sep", "oct okt", "nov", "dec dez"), 1
    )
    for name in names.split()
}
# Abbreviations with several meanings, such as CST and IST, are left out.
_ZONE_HOURS = {
    **dict.fromkeys(("", "z", "utc", "gmt", "wet"), 0),
    **{"west": 1, "cet": 1, "mez": 1, "cest": 2, "mesz": 2, "eet": 2, "eest": 3, "jst": 9},
    **{"edt": -4, "est": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8},
}
_AFTER_SECONDS = (
    r"\s*(?P<noon>[ap]\.?m\.?)?\s*"
    r"(?P<zone>(?P<zone_name>[a-z]{0,4})(?:(?P<sign>[+-])(?P<zone_hours>00?):?(?P<zone_minutes>00)?(?: ?\[\S+\])?)?)"
)
_FRACTION = r"(?P<fraction>0{1,12})0*"
_CALENDAR = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    r"(?P<first>0{1,4}|[^\W\d_]{3,9})[-/. 年]+(?P<second>00?|[^\W\d_]{3,9})[-/., 月]+(?P<third>0{1,4})日?"
    r"(?:(?: 00:00:00(?:\.0+)?(?= ))?"  # a date that was kept as its midnight, and then the time
    rf"[t_,\s]+(?P<hour>00?)[:.](?P<minute>00)(?:[:.](?P<seconds>00)(?:[.,:]{_FRACTION})?)?{_AFTER_SECONDS})?"
)
_COMPACT = (
    r"(?P<first>0000)(?P<second>00)(?P<third>00)[t_ -]?(?P<hour>00):?(?P<minute>00)"
    rf"(?::?(?P<seconds>00)(?:[.,]{_FRACTION})?)?{_AFTER_SECONDS}"
)
# A comma is a decimal comma only after four digits or more: 30,685 may as well be thirty thousand.
_NUMBER = rf"(?!-?0{{1,3}},000(?!0))(?P<minus>-)?(?P<whole>0{{1,19}})(?:[.,]{_FRACTION}(?:[eE]\+?(?P<exponent>00?))?)?"
_DATE_FORMS = [re.compile(rf"[\s\"']*(?:{form})[\s\"\x00]*", re.IGNORECASE) for form in (_CALENDAR, _COMPACT)]
_NUMBER_FORM = re.compile(rf"[\s\"']*{_NUMBER}[\s\"\x00]*")
_DIGITS = (
    "first",
    "second",
    "third",
    "hour",
    "minute",
    "seconds",
    "fraction",
    "zone_hours",
    "zone_minutes",
    "whole",
    "exponent",
)
_MAX_LENGTH = 80
_SHAPE_OF_BYTE = np.frombuffer(bytes(range(256)).translate(bytes.maketrans(b"123456789", b"0" * 9)), np.uint8)


class _Words(NamedTuple):
    """What a shape says apart from its digits."""

    is_date: int = 0
    number_sign: int = 0  # 0 if it is no number
    first_month: int = 0  # by name, in the first place
    second_month: int = 0
    noon: int = 0  # 1 for AM, 2 for PM
    has_zone: int = 0
    named_zone_hours: int = 0
    zone_sign: int = 0


class TimeFields:
    """Each field of each text, as a column of whole numbers that are 0 where a text lacks the field."""

    def __init__(self, texts: pa.StringArray) -> None:
        _, offsets, data = texts.buffers()
        bounds = np.frombuffer(offsets, np.int32)[texts.offset : texts.offset + len(texts) + 1]
        self._bytes = np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
        bounds = bounds - bounds[0]
        buffers = [None, pa.py_buffer(bounds), pa.py_buffer(_SHAPE_OF_BYTE[self._bytes])]
        shapes = pa.Array.from_buffers(pa.string(), len(texts), buffers).dictionary_encode()
        self._starts, self._shape = bounds[:-1].astype(np.int64), np.from_dlpack(shapes.indices).astype(np.int64)
        parsed = [_parse(shape[: _MAX_LENGTH + 1]) for shape in shapes.dictionary.to_pylist()]
        self._words = np.array([words for words, _ in parsed], np.int64).reshape(-1, len(_Words._fields))
        self._spans = np.array([spans for _, spans in parsed], np.int64).reshape(-1, len(_DIGITS), 2)
        if texts.null_count:  # a null may hide any bytes
            self._words = np.vstack([self._words, _Words()])
            self._shape[texts.is_null().to_numpy(zero_copy_only=False)] = -1

    def word(self, name: str) -> Array:
        return np.asarray(self._words[:, _Words._fields.index(name)][self._shape])

    def length(self, name: str) -> Array:
        return np.asarray(self._spans[:, _DIGITS.index(name), 1][self._shape])

    def number(self, name: str) -> Array:
        start, length = self._spans[:, _DIGITS.index(name)].T
        value = np.zeros(len(self._shape), np.int64)
        if length.any():
            places, lengths = self._starts + start[self._shape], length[self._shape]
            for digit in range(length.max()):
                longer = value * 10 + (self._bytes.take(places + digit, mode="clip") & 15)
                value = longer if digit < length.min() else np.where(digit < lengths, longer, value)
        return value


@lru_cache(maxsize=1024)
def _parse(shape: str) -> tuple[_Words, list[tuple[int, int]]]:
    """Also gives each field of digits as its start and length in bytes."""
    if len(shape) > _MAX_LENGTH:
        return _Words(), [(0, 0)] * len(_DIGITS)
    date = next(filter(None, (form.fullmatch(shape) for form in _DATE_FORMS)), None)
    number = _NUMBER_FORM.fullmatch(shape)
    spans = dict.fromkeys(_DIGITS, (0, 0))
    for match in filter(None, (date, number)):
        for name, text in match.groupdict().items():
            if name in spans and text and text[0] == "0":
                spans[name] = len(shape[: match.start(name)].encode()), len(text)
    words = _words_of({name: text.lower() for name, text in date.groupdict("").items()}) if date else _Words()
    return words._replace(number_sign=(-1 if number["minus"] else 1) if number else 0), list(spans.values())


def _words_of(date: dict[str, str]) -> _Words:
    first, second = (0 if date[name][0] == "0" else _MONTHS.get(date[name][:3]) for name in ("first", "second"))
    if first is None or second is None or date["zone_name"] not in _ZONE_HOURS:
        return _Words()
    noon = {"": 0, "a": 1, "p": 2}[date["noon"][:1]]
    named_hours = 0 if date["sign"] else _ZONE_HOURS[date["zone_name"]]
    return _Words(1, 0, first, second, noon, bool(date["zone"]), named_hours, -1 if date["sign"] == "-" else 1)
