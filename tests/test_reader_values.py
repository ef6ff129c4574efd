"""Numbers and times, as the whole column settles them."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_app.errors import InputError
from stream_app.files.numbers import NumberColumn, decimal_mark
from stream_app.files.options import ReadOptions
from stream_app.files.time_column import TimeColumn
from stream_app.records.times import NO_TIME, from_datetime, to_datetime

BERLIN = "Europe/Berlin"


def numbers(cells, decimal=None, block=1):
    column = NumberColumn("log", "flow", decimal)
    for start in range(0, len(cells), block):
        column.add(pa.array(cells[start : start + block]))
    return column.settle()


@pytest.mark.parametrize("block", [1, 10])
@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (["1,234", "2,5", "7"], [1.234, 2.5, 7]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1.234", "0.250"], [1.234, 0.25]),
        (["1.234", "987", "2,5"], [1234, 987, 2.5]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1.234,5", "1 234,5", "1\u00a0234", "-1,5E3"], [1234.5, 1234.5, 1234, -1500]),
        (["1'234.5", "12,34,567.5", " +.5 ", "\uff11\uff12"], [1234.5, 1234567.5, 0.5, 12]),
        (["\u22125", "(5)", "5-"], [-5, -5, -5]),
        (["", "Bad", "1.2.3", "2024-01-02", "1,2,3", None, "4"], [*[np.nan] * 6, 4]),
    ],
)
def test_a_column_settles_its_decimal_mark(cells, meant, block):
    np.testing.assert_array_equal(numbers(cells, block=block), meant)


@pytest.mark.parametrize(("cell", "by_point", "by_comma"), [("1.234", 1.234, 1234), ("-1,234", -1234, -1.234)])
def test_a_mark_that_the_column_leaves_open_is_refused_unless_its_table_shows_it(cell, by_point, by_comma):
    with pytest.raises(InputError, match=f"'flow'.*'{cell}'.*--decimal"):
        numbers(["987", cell])
    assert [numbers([cell], mark)[0] for mark in ".,"] == [by_point, by_comma]


@pytest.mark.parametrize(
    ("cells", "usual", "mark"),
    [
        (["1.234", "01.02.2024", "10.100.200.123"], None, None),
        (["1.234"], ".", "."),
        (["1,234"], ".", None),
        (["1.234", "0,5"], None, ","),
        (["0.5", "0,5"], ".", None),
    ],
)
def test_a_table_shows_its_decimal_mark_only_by_clear_cases(cells, usual, mark):
    assert decimal_mark(cells, usual) == mark


def test_cells_that_only_resemble_numbers_are_noted():
    column = NumberColumn("log", "flow")
    column.add(pa.array(["1", "n/a", "#DIV/0!", "12 to 14"]))
    assert column.notes == ["log: 1 cells of 'flow', such as '12 to 14', are no numbers, and count as missing."]


def settled(texts, **options):
    column = TimeColumn("log", ReadOptions(**options))
    column.add(pa.array(["", *texts])[1:])
    times = [None if time == NO_TIME else f"{to_datetime(time):%Y-%m-%d %H:%M}" for time in column.settle()]
    return times, column


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-14 00:00:00 15:30:00",
        "14. Mär 2024 16:30 MEZ",
        "2024年3月14日 15:30",
        "3/14/2024 3:30\u202fp.m.",
        "3/14/24 11:30:00 AM EDT",
        "2024-03-14T16:30:00+01:00[Europe/Berlin]",
        "14.03.2024 16.30.00 GMT+1",
        "202403141530",
        "20240314 153000",
        "1.710430200e9",
        "1710430200000000000",
    ],
)
def test_spellings_of_one_time(text):
    assert settled([text, "never"])[0] == ["2024-03-14 15:30", None]


@pytest.mark.parametrize(
    "text", ["2023-02-29 10:00", "2024-01-02 24:01", "2024-01-02 10:00 CST", "1.71043E+09", "10:00", "1.2.3", "\uff11"]
)
def test_what_is_no_certain_time_is_unreadable(text):
    assert settled([text])[0] == [None]


SPELLINGS = ["%d.%m.%Y %H:%M:%S,%f", "%-d/%-m/%Y %-I:%M:%S.%f %p", "%A, %B %d, %Y %H:%M:%S.%f", "%Y%m%dT%H%M%S.%fZ"]


@given(st.lists(st.tuples(st.datetimes(datetime(1900, 1, 1), datetime(2199, 1, 1)), st.sampled_from(SPELLINGS))))
def test_times_read_back_as_python_wrote_them(written):
    column = TimeColumn("log", ReadOptions(time_format="day-first"))
    column.add(pa.array([moment.strftime(spelling) for moment, spelling in written], pa.string()))
    assert column.settle().tolist() == [from_datetime(moment.replace(tzinfo=UTC)) for moment, _ in written]


def test_eight_digits_are_dates_only_if_all_are():
    assert settled(["20240131", "20240201"])[0] == ["2024-01-31 00:00", "2024-02-01 00:00"]
    assert settled(["20240131", "20240199"])[0][0].startswith("1970")


def test_short_years_that_may_come_first_are_refused():
    texts = ["24-05-01 10:00", "24-05-02 10:00"]
    with pytest.raises(InputError, match="--time-format year-first"):
        settled(texts)
    assert settled(texts, time_format="year-first")[0] == ["2024-05-01 10:00", "2024-05-02 10:00"]
    assert settled(["24-05-01", "25-05-01"])[0] == ["2001-05-24 00:00", "2001-05-25 00:00"]


def test_a_zone_applies_only_to_times_without_an_offset():
    texts = ["2024-07-01 14:00", "2024-07-01 12:00Z", "2024-07-01 13:00+01:00", "1719835200"]
    assert settled(texts, timezone=BERLIN)[0] == ["2024-07-01 12:00"] * 4
    assert [settled([text], timezone="+02:00")[0][0] for text in texts] == ["2024-07-01 12:00"] * 4
    with pytest.raises(InputError, match="'Berlin' is unknown"):
        settled(texts, timezone="Berlin")


@pytest.mark.parametrize("zone", [BERLIN, "America/New_York", "Australia/Lord_Howe"])
@pytest.mark.parametrize(("minutes", "sources"), [(7, 1), (60, 1), (60, 3)])
@pytest.mark.parametrize("step", [1, -1])
def test_a_year_on_the_wall_clock_comes_back_in_utc(zone, minutes, sources, step):
    if minutes == 60 and "Howe" in zone:
        minutes = 10  # its clocks move by half an hour
    start = datetime(2024, 3, 1, tzinfo=UTC)
    moments = [start + timedelta(minutes=n) for n in range(0, 260 * 1440, minutes) for _ in range(sources)][::step]
    wall = np.array([moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None) for moment in moments], "datetime64[us]")
    column = TimeColumn("log", ReadOptions(timezone=zone))
    column.add(pa.array(wall))
    assert (column.settle().tolist(), column.notes) == (list(map(from_datetime, moments)), [])


def test_a_file_grouped_by_source_passes_the_repeated_hour_once_a_source():
    times, _ = settled([f"2024-10-27 {time}" for time in ["01:50", "02:40", "02:10", "03:10"] * 2], timezone=BERLIN)
    assert [time[-5:] for time in times] == ["23:50", "00:40", "01:10", "02:10"] * 2


def test_a_repeated_hour_that_the_order_does_not_settle_is_noted():
    times, column = settled(["2024-10-27 01:00", "2024-10-27 02:30", "2024-10-27 04:00"], timezone=BERLIN)
    assert times[1] == "2024-10-27 00:30"
    assert "1 times are in an hour that clocks in Europe/Berlin repeat" in column.notes[0]


def test_a_time_that_clocks_skip_is_unreadable():
    times, column = settled(["2024-03-31 01:59", "2024-03-31 02:30", "2024-03-31 03:00"], timezone=BERLIN)
    assert times == ["2024-03-31 00:59", None, "2024-03-31 01:00"]
    assert column.unreadable == {1: "2024-03-31 02:30:00, which clocks in Europe/Berlin skip"}
