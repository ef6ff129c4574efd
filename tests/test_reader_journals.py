"""What a journal's rows mean: onsets, clears, priorities, and exports that overlap."""

import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_app.errors import InputError
from stream_app.files.columns import count_roles
from stream_app.files.log import read_journal, read_tables
from stream_app.files.opening import open_tables
from stream_app.files.options import ReadOptions
from stream_app.files.table import FrameTable
from stream_app.records.durations import SECOND
from stream_app.records.times import NO_TIME
from tests.naive import journal as naive
from tests.support import events_of


def with_clears(journal):
    cleared = [NO_TIME] * len(journal.onsets) if journal.cleared is None else journal.cleared.tolist()
    ends = [None if time == NO_TIME else time / SECOND for time in cleared]
    return [(*event, end) for event, end in zip(events_of(journal.onsets), ends, strict=True)]


@pytest.fixture
def read(tmp_path):
    def read(*contents, **given):
        paths, options = [tmp_path / f"{number}.csv" for number in range(len(contents))], ReadOptions(**given)
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content)
        with open_tables(paths, options, lambda cells: count_roles(cells, options)) as tables:
            journal, report = read_journal(tables, options)
            log, plain_report = read_tables(tables, options)
        assert events_of(log) == events_of(journal.onsets)
        assert report.rows == report.used + report.skipped.total() + report.bad.total()
        assert report.used == plain_report.used == len(log)
        return journal, report

    return read


# Each is a high alarm from 10 to 40, a low one from 20 on, and the high one again from 50 on.
SHAPES = {
    "active column": "time,alarm,Active\n10,F1 HI,Y\n20,F2 LO,Y\n40,F1 HI,N\n50,F1 HI,Y",
    "on and off in a row": "Time On,Time Off,alarm\n10,40,F1 HI\n20,,F2 LO\n50,,F1 HI",
    "on and off, with the state at export": (
        "Start Time,End Time,Alarm,Status\n10,40,F1 HI,Cleared\n20,,F2 LO,Acknowledged\n50,,F1 HI,Active"
    ),
    "a row a state, each with the onset's time": (
        "Start Time,End Time,Alarm,Status\n10,40,F1 HI,Active\n10,40,F1 HI,Cleared\n20,,F2 LO,Active\n50,,F1 HI,Active"
    ),
    "blank action under titles": "Alarm report\n" + "Filter,all\n" * 7 + (
        "Time,Tag,Condition,Action\n10,F1,HI,\n15,F1,HI,ACK\n20,F2,LO,\n30,F1,CHANGE,\n40,F1,HI,OK\n50,F1,HI,"
    ),
    "blank action left out": "Time,Tag,Condition,Action\n10,F1,HI\n15,F1,HI,ACK\n20,F2,LO\n40,F1,HI,OK\n50,F1,HI",
    "suffix": "time,tag,type\n10,F1,HI\n20,F2,LO\n40,F1,HI NR\n50,F1,HI",
    "suffix in a message": "time,message\n10,F1 HI\n20,F2 LO\n40,F1 HI - returned to normal\n50,F1 HI",
    "a clear names just the tag": "time,tag,type\n10,F1,HI\n20,F2,LO\n30,F2,ACK\n40,F1,RTN\n50,F1,HI",
    "kind of event beside the condition": (
        "time,tag,condition,event type\n10,F1,HI,ALARM\n20,F2,LO,ALARM\n25,F2,SP,OPERATOR ACTION\n30,F2,LO,ACK\n"
        "40,F1,HI,RETURN TO NORMAL\n50,F1,HI,ALARM"
    ),
    "events beside alarms": (
        "time,alarm,event type\n10,F1 HI,ALARM\n12,F3,EVENT\n20,F2 LO,ALARM\n30,F2,OPERATOR\n40,F1 HI,RETURN\n"
        "50,F1 HI,ALARM"
    ),
    "alarms of the operator's class": (
        "start,end,alarm,class\n10,40,F1 HI,Operator\n20,,F2 LO,Maintenance\n50,,F1 HI,Operator"
    ),
    "module and parameter": (
        "Time,Event Type,Node,Module,Parameter,State\n10,ALARM,plant,F1,HI,ACT/UNACK\n20,ALARM,plant,F2,LO,ACT/UNACK\n"
        "30,CHANGE,plant,F2,SP,\n40,ALARM,plant,F1,HI,INACT/UNACK\n50,ALARM,plant,F1,HI,ACT/UNACK"
    ),
    "the alarm column is a flag": "time,tag,alarm\n10,F1 HI,1\n20,F2 LO,1\n40,F1 HI,0\n50,F1 HI,1",
    "the event column is the state": "time,event,text\n10,in,F1 HI\n20,in,F2 LO\n40,out,F1 HI\n50,in,F1 HI",
    "a clear without a name": "time,alarm,state\n10,F1 HI,on\n20,F2 LO,on\n30,,off\n40,F1 HI,off\n50,F1 HI,on",
    "two-part states": (
        "time,alarm,Event Type,State\n10,F1 HI,ALARM,ACT/UNACK\n15,F1 HI,ALARM,ACT/ACK\n20,F2 LO,ALARM,ACT/UNACK\n"
        "25,F3,CHANGE,\n40,F1 HI,ALARM,INACT/ACK\n50,F1 HI,ALARM,ACT/UNACK"
    ),
    "on and off as events": "time,alarm,event\n10,F1 HI,ON\n20,F2 LO,ON\n40,F1 HI,OFF\n50,F1 HI,ON",
    "phrases": (
        "time,alarm,what\n10,F1 HI,Alarm raised\n20,F2 LO,Alarm raised\n30,F2 LO,Alarm acknowledged\n"
        "40,F1 HI,Alarm cleared\n50,F1 HI,Alarm raised"
    ),
    "a row for the acknowledgement's flag": (
        "time,alarm,Active,Acked\n10,F1 HI,true,false\n15,F1 HI,true,true\n20,F2 LO,true,false\n40,F1 HI,false,true\n"
        "50,F1 HI,true,false"
    ),
    "that flag in the onset's row": "time,alarm,Active,Acked\n10,F1 HI,Y,Y\n20,F2 LO,Y,N\n40,F1 HI,N,Y\n50,F1 HI,Y,Y",
    "newest first": "time,alarm,state\n50,F1 HI,raised\n40,F1 HI,cleared\n20,F2 LO,raised\n10,F1 HI,raised",
}  # fmt: skip


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_of_journal_gives_the_same_alarms(read, shape):
    journal, report = read(SHAPES[shape])
    expected = [(10, "plant", "F1 HI", 40), (20, "plant", "F2 LO", None), (50, "plant", "F1 HI", None)]
    assert (with_clears(journal), report.bad) == (expected, {})


def test_a_column_of_any_name_is_the_state_if_its_values_take_turns(read):
    def log(values):
        return "time,alarm,bit\n" + "".join(f"{n},A,{value}\n" for n, value in enumerate(values))

    assert len(read(log("101010101010"))[0].onsets) == 6
    assert len(read(log("110010001101"))[0].onsets) == 12


def test_a_clear_time_of_day_may_be_on_the_next_day(read):
    journal, _ = read("Date,Start Time,End Time,Alarm\n1970-01-01,23:00:00,01:00:00,A\n1970-01-01,23:30:00,,B\n")
    assert [end for *_, end in with_clears(journal)] == [25 * 3600, None]


def test_clear_times_take_the_order_of_day_and_month_from_the_onsets(read):
    journal, report = read("start,end,alarm\n01/02/1970,01/03/1970,A\n01/20/1970,,A\n01/21/1970,soon,A\n")
    assert [end for *_, end in with_clears(journal)] == [2 * 86_400, None, None]
    assert "1 clear times are unreadable" in report.bad_row_lines()[0]


def test_a_column_that_says_utc_is_not_moved_by_the_zone(read):
    logs = (f"{name},alarm\n1970-01-02 00:00,A\n" for name in ("Time (UTC)", "Time (local)"))
    assert [events_of(read(log, timezone="+01:00")[0].onsets)[0][0] for log in logs] == [86_400, 82_800]


def test_priorities_and_the_end_come_from_all_files(read):
    journal, _ = read("time,source,alarm,Priority,state\n2,s,A,High,on\n9,s,A,None,ack\n", "time,source,alarm\n1,t,B\n")
    assert [journal.priority_names[code] for code in journal.priority] == ["", "High"]
    assert (journal.cleared, journal.end) == (None, 9 * SECOND)
    assert read("time,alarm,priority\n1,A,2\n", priority="none")[0].priority is None


def test_overlapping_exports_of_one_plant_need_no_source(read):
    header, *rows = ["time,alarm,state\n", *(f"{n // 2},A{n % 3},{'on' if n % 4 else 'off'}\n" for n in range(40))]
    files = [header + "".join(part) for part in (rows[22:], rows[5:9], rows[:31])]
    journal, report = read(*files)
    assert sorted(events_of(journal.onsets)) == sorted(events_of(read(header + "".join(rows))[0].onsets))
    assert report.skipped["also in another file"] == 10
    with pytest.raises(InputError, match="--source @file"):
        read(files[2], files[0].replace("A1", "B"))


def test_a_later_export_gives_the_clear_that_the_earlier_lacked(read):
    journal, _ = read("start,end,alarm\n1,2,A\n5,,B\n", "start,end,alarm\n5,8,B\n9,,A\n")
    assert [end for *_, end in with_clears(journal)] == [2, 8, None]


ROWS = st.lists(
    st.tuples(st.integers(1, 6), st.sampled_from("stu"), st.sampled_from("ABC"), st.booleans()), max_size=25
)


def table_of(rows):
    lines = "".join(f"{time},{source},{alarm},{'cleared' if off else 'raised'}\n" for time, source, alarm, off in rows)
    return FrameTable(pd.read_csv(io.StringIO(f"time,source,alarm,state\n{lines}")))


@given(ROWS)
def test_an_onset_ends_at_the_next_clear_of_its_source_and_alarm(rows):
    rows = [(0, "s", "A", False), *sorted(rows, key=lambda row: row[0])]
    assert with_clears(read_journal([table_of(rows)], ReadOptions())[0]) == naive.onsets_with_clears(rows)


@given(st.lists(ROWS, min_size=1, max_size=3))
def test_a_row_counts_as_often_as_the_file_that_has_it_most(files):
    files = [[(0, "s", "A", False)], *files]
    log, _ = read_tables(list(map(table_of, files)), ReadOptions())
    assert sorted(events_of(log)) == [row[:3] for row in naive.united(files) if not row[3]]


@pytest.mark.parametrize(
    ("files", "options", "median_seconds", "priorities"),
    [
        ("telecom_18V", {}, 110, []),
        ("wind", {}, 60, []),
        ("accelerator", {}, 23.7, ["2", "3"]),
        ("tep", {"source": "@file"}, 10, []),
    ],
)
def test_public_alarms_find_their_clears(public_data, files, options, median_seconds, priorities):
    options = ReadOptions(**options)
    with open_tables([public_data / "alarms" / files], options, lambda cells: count_roles(cells, options)) as tables:
        journal, _ = read_journal(tables, options)
    lengths = pd.Series(journal.cleared - journal.onsets.time)[journal.cleared != NO_TIME] / SECOND
    assert len(lengths) > 0.99 * len(journal.onsets)
    assert (lengths.median(), journal.priority_names) == (pytest.approx(median_seconds, abs=0.1), priorities)
