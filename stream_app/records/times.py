"""Columns of times, in the spellings that plants use, as microseconds since the epoch in UTC."""

from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.compiled import Array
from stream_app.records.durations import DAY, HOUR, MINUTE, SECOND

TimeFormat: TypeAlias = Literal["auto", "day-first", "month-first", "seconds", "milliseconds", "excel"]

NO_TIME = np.iinfo(np.int64).min
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EARLIEST, _LATEST = (np.datetime64(year, "us").astype(np.int64) for year in ("1900", "2200"))
_EXCEL_DAYS_BEFORE_EPOCH = 25_569
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]

# A comma is a decimal comma only after four digits or more: 30,685 may as well be thirty thousand.
_NUMBER = r"^-?(\d{1,19}(\.\d+)?|\d{4,19},\d+|\d{1,3},(\d{1,2}|\d{4,}))$"
_COMPACT = r"^((?:19|20)\d\d)([01]\d)([0-3]\d)[t_ -]?([0-2]\d):?([0-5]\d):?([0-5]\d)([.,z].*)?$"
_CALENDAR = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    r"(?P<first>\d{1,4}|[a-z]{3,9})[-/. ]+(?P<second>\d{1,2}|[a-z]{3,9})[-/., ]+(?P<third>\d{1,4})"
    r"(?:[t_, ]+(?P<hour>\d{1,2})[:.](?P<minute>\d\d)(?:[:.](?P<seconds>\d\d)(?:[.,:](?P<fraction>\d{1,6})\d*)?)?"
    r" *(?P<noon>[ap]m)? *"
    r"(?P<zone>(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?))?$"
)


class Readings(NamedTuple):
    """Each time read both ways, NO_TIME where it cannot be. They differ only for dates like 01/02/2024."""

    day_first: Array
    month_first: Array


def parse_times(column: pa.Array, time_format: TimeFormat = "auto") -> Readings:
    """Read timestamps, numbers or text. A time with no offset is taken as UTC."""
    return parse_wall_times(column, time_format)[0]


def parse_wall_times(column: pa.Array, time_format: TimeFormat) -> tuple[Readings, Array | bool]:
    """Also says which times are a wall clock's: those that neither have an offset nor count from the epoch."""
    if pa.types.is_timestamp(column.type):
        return _unambiguous(_from_timestamps(column)), column.type.tz is None
    if pa.types.is_floating(column.type):
        return _unambiguous(from_numbers(column.to_numpy(zero_copy_only=False), time_format)), time_format == "excel"
    texts = column.cast(pa.string())
    return _parse_uniform(texts, time_format) or _parse_mixed(texts, time_format)


def from_numbers(numbers: Array, time_format: TimeFormat = "auto") -> Array:
    """Epoch times. Unless named, the unit follows from the size: 1e11 seconds would be the year 5138."""
    if time_format == "excel":
        # A spreadsheet's days carry rounding noise below the millisecond.
        micros = np.round((numbers - _EXCEL_DAYS_BEFORE_EPOCH) * (DAY / 1000)) * 1000
    elif time_format in ("seconds", "milliseconds"):
        micros = numbers * float(SECOND if time_format == "seconds" else 1000)
    else:
        size = np.abs(numbers)
        micros = numbers * np.select([size < 1e11, size < 1e14, size < 1e17], [1e6, 1e3, 1.0], 1e-3)
    plausible = (micros >= _EARLIEST) & (micros < _LATEST)
    return np.where(plausible, np.round(np.where(plausible, micros, 0)).astype(np.int64), NO_TIME)


def to_numpy(numbers: pa.Array) -> Array:
    """Arrow's own way imports pandas, which takes longer than reading a small log."""
    return np.asarray(numbers.to_numpy(zero_copy_only=False) if numbers.null_count else np.from_dlpack(numbers))


def to_datetime(time: int) -> datetime:
    return EPOCH + timedelta(microseconds=int(time))


def from_datetime(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)


def format_time(time: int) -> str:
    """For people, to the second."""
    return f"{to_datetime(time):%Y-%m-%d %H:%M:%S}"


def _unambiguous(times: Array) -> Readings:
    return Readings(times, times)


def _plausible(times: Array) -> Array:
    return np.where((times >= _EARLIEST) & (times < _LATEST), times, NO_TIME)


def _from_timestamps(column: pa.Array) -> Array:
    ticks = to_numpy(column.cast(pa.int64()).fill_null(NO_TIME) if column.null_count else column.cast(pa.int64()))
    return _plausible(ticks.view(f"datetime64[{column.type.unit}]").astype("datetime64[us]").view(np.int64))


def _parse_uniform(texts: pa.Array, time_format: TimeFormat) -> tuple[Readings, bool] | None:
    """The usual case, at a tenth of the cost: whole numbers throughout, or ISO times throughout."""
    first = (texts[0].as_py() if len(texts) else None) or ""
    try:
        if first.isdigit() and len(first) != len("20240501120000"):
            return _unambiguous(from_numbers(to_numpy(texts.cast(pa.int64())), time_format)), time_format == "excel"
        has_offset = any(mark in first[len("2024-05-01") :] for mark in "Z+-")
        times = _from_timestamps(texts.cast(pa.timestamp("ns", "UTC" if has_offset else None)))
        return _unambiguous(times), not has_offset
    except pa.ArrowInvalid:
        return None


def _parse_mixed(texts: pa.Array, time_format: TimeFormat) -> tuple[Readings, Array]:
    texts = pc.utf8_lower(pc.utf8_trim_whitespace(texts)).fill_null("")
    texts = pc.replace_substring_regex(texts, _COMPACT, r"\1-\2-\3 \4:\5:\6\7")
    is_number = pc.match_substring_regex(texts, _NUMBER)
    numbers = pc.replace_substring(pc.if_else(is_number, texts, "nan"), ",", ".").cast(pa.float64())
    epoch_times = from_numbers(numbers.to_numpy(), time_format)
    fields = pc.extract_regex(texts, _CALENDAR)
    no_zone = pc.equal(pc.struct_field(fields, "zone"), "").fill_null(False).to_numpy(zero_copy_only=False)
    readings = Readings(*(np.where(epoch_times == NO_TIME, times, epoch_times) for times in _parse_calendar(fields)))
    return readings, np.where(epoch_times == NO_TIME, no_zone, time_format == "excel")


def _parse_calendar(fields: pa.StructArray) -> Readings:
    def text(name: str) -> pa.Array:
        return pc.struct_field(fields, name).fill_null("")

    def flags(column: pa.Array) -> Array:
        return np.asarray(column.to_numpy(zero_copy_only=False))

    def number(column: pa.Array) -> Array:
        return np.asarray(pc.if_else(pc.ascii_is_decimal(column), column, "0").cast(pa.int64()).to_numpy())

    def month_by_name(column: pa.Array) -> Array:
        return flags(pc.index_in(pc.utf8_slice_codeunits(column, 0, 3), pa.array(_MONTHS)).fill_null(-1)) + 1

    hour, minute, seconds = (number(text(name)) for name in ("hour", "minute", "seconds"))
    twelve_hour = flags(pc.not_equal(text("noon"), ""))
    valid = (hour < np.where(twelve_hour, 13, 24)) & (minute < 60) & (seconds <= 60)
    hour = np.where(twelve_hour, hour % 12 + 12 * flags(pc.equal(text("noon"), "pm")), hour)
    offset = number(text("zone_hours")) * HOUR + number(text("zone_minutes")) * MINUTE
    time_of_day = hour * HOUR + minute * MINUTE + seconds * SECOND + number(pc.utf8_rpad(text("fraction"), 6, "0"))
    time_of_day += np.where(flags(pc.equal(text("sign"), "-")), offset, -offset)

    first, second, third = (number(text(name)) for name in ("first", "second", "third"))
    named_first, named_second = month_by_name(text("first")), month_by_name(text("second"))
    year_first = first > 31
    year = np.where(year_first, first, third)
    year = year + np.select([year < 70, year < 100], [2000, 1900], 0)

    def read(day_first: bool) -> Array:
        cases = [named_first > 0, named_second > 0, year_first]
        month = np.select(cases, [named_first, named_second, second], second if day_first else first)
        day = np.select(
            [named_first > 0, year_first], [second, third], np.where(day_first | (named_second > 0), first, second)
        )
        months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        date = months.astype("datetime64[D]") + (day - 1)
        real = valid & (month >= 1) & (month <= 12) & (date.astype("datetime64[M]") == months)
        return _plausible(np.where(real, date.view(np.int64) * DAY + time_of_day, NO_TIME))

    return Readings(read(day_first=True), read(day_first=False))
