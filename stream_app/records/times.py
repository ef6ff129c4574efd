"""Columns of times, in the spellings that plants use, as microseconds since the epoch in UTC."""

from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from stream_app.compiled import Array
from stream_app.records.durations import DAY, HOUR, MINUTE, SECOND
from stream_app.records.time_text import TimeFields

TimeFormat: TypeAlias = Literal["auto", "day-first", "month-first", "year-first", "seconds", "milliseconds", "excel"]

NO_TIME = np.iinfo(np.int64).min
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EARLIEST, _LATEST = (np.datetime64(year, "us").astype(np.int64) for year in ("1900", "2200"))
_EXCEL_DAYS_BEFORE_EPOCH = 25_569
_COUNTS = ("seconds", "milliseconds", "excel")
_MONTH_STARTS = np.arange("1900-01", "2200-02", dtype="datetime64[M]").astype("datetime64[us]").view(np.int64)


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


def midnight_of(year: Array, month: Array, day: Array) -> Array:
    """NO_TIME where there is no such date."""
    months = (year - 1900) * 12 + month - 1
    real = (year >= 1900) & (year < 2200) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    midnight = _MONTH_STARTS.take(months, mode="clip") + (day - 1) * DAY
    return np.where(real & (midnight < _MONTH_STARTS.take(months + 1, mode="clip")), midnight, NO_TIME)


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
        if first.isdecimal() and len(first) not in (len("202405011200"), len("20240501120000")):
            return _unambiguous(from_numbers(to_numpy(texts.cast(pa.int64())), time_format)), time_format == "excel"
        if first and first[4:5] != "-":
            return None
        has_offset = any(mark in first[len("2024-05-01") :] for mark in "Z+-")
        times = _from_timestamps(texts.cast(pa.timestamp("ns", "UTC" if has_offset else None)))
        return _unambiguous(times), not has_offset
    except pa.ArrowInvalid:
        return None


def _parse_mixed(texts: pa.Array, time_format: TimeFormat) -> tuple[Readings, Array]:
    fields = TimeFields(texts)
    fraction = fields.number("fraction") * 10 ** (12 - fields.length("fraction"))  # in picoseconds
    dates = _parse_calendar(fields, fraction // 10**6, time_format)
    is_local, sign = fields.word("has_zone") == 0, fields.word("number_sign")
    if not sign.any():
        return dates, is_local
    is_number = (sign != 0) & ((dates.day_first == NO_TIME) | (time_format in _COUNTS))
    exponent = fields.number("exponent")
    size = fields.number("whole").view(np.uint64) * 10.0**exponent + fraction * 10.0 ** (exponent - 12)
    # A spreadsheet shows an epoch time as 1.77237E+09, and saves no more of it than that.
    is_rounded = (exponent > 8) & (exponent > fields.length("fraction"))
    numbers = from_numbers(np.where(is_rounded, np.nan, sign * size), time_format)
    readings = Readings(*(np.where(is_number, numbers, times) for times in dates))
    return readings, np.where(is_number, time_format == "excel", is_local)


def _parse_calendar(fields: TimeFields, microseconds: Array, time_format: TimeFormat) -> Readings:
    hour, minute, seconds = (fields.number(name) for name in ("hour", "minute", "seconds"))
    noon = fields.word("noon")
    within_hour = minute * MINUTE + seconds * SECOND + microseconds
    valid = (fields.word("is_date") == 1) & (minute < 60) & (seconds <= 60)
    valid &= np.where(noon > 0, hour < 13, (hour < 24) | ((hour == 24) & (within_hour == 0)))
    offset = fields.word("zone_sign") * (fields.number("zone_hours") * HOUR + fields.number("zone_minutes") * MINUTE)
    offset += fields.word("named_zone_hours") * HOUR
    time_of_day = np.where(noon > 0, hour % 12 + 12 * (noon == 2), hour) * HOUR + within_hour - offset

    first, second, third = (fields.number(name) for name in ("first", "second", "third"))
    named_first, named_second = fields.word("first_month"), fields.word("second_month")
    year_first = (first > 31) | (fields.length("first") > 2) | (time_format == "year-first")
    year = np.where(year_first, first, third)
    is_short = np.where(year_first, fields.length("first"), fields.length("third")) == 2
    year += is_short * np.where(year < 70, 2000, 1900)

    def read(day_first: bool) -> Array:
        cases = [named_first > 0, named_second > 0, year_first]
        month = np.select(cases, [named_first, named_second, second], second if day_first else first)
        day = np.select(
            [named_first > 0, year_first], [second, third], np.where(day_first | (named_second > 0), first, second)
        )
        midnight = midnight_of(year, month, day)
        return _plausible(np.where(valid & (midnight != NO_TIME), midnight + time_of_day, NO_TIME))

    return Readings(read(day_first=True), read(day_first=False))
