import gzip
from datetime import UTC, datetime, timedelta

import pytest

from stream_app.errors import InputError
from stream_app.files.log import read_files
from stream_app.files.options import ReadOptions
from tests.support import events_of

MOMENTS = [datetime(2024, 1, 2, 3, 4, 5, tzinfo=UTC) + timedelta(days=7 * n, hours=5 * n) for n in range(6)]
EVENTS = [(moment.timestamp(), f"pümp-{n % 2}", f"00{n % 3}") for n, moment in enumerate(MOMENTS)]


def clean(spell=lambda moment: f"{moment:%Y-%m-%dT%H:%M:%SZ}"):
    rows = (f"{spell(moment)},{source},{alarm}\n" for moment, (_, source, alarm) in zip(MOMENTS, EVENTS, strict=True))
    return "time,source,alarm\n" + "".join(rows)


@pytest.fixture
def read(tmp_path):
    def read(*contents, name="log{}.csv", **options):
        paths = [tmp_path / name.format(number) for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        log, report = read_files(paths, ReadOptions(**options))
        assert report.rows == report.used + report.skipped.total() + report.bad.total()
        return events_of(log), report

    return read


SAVED = {
    "semicolons": clean().replace(",", ";"),
    "tabs": clean().replace(",", "\t"),
    "windows line ends": clean().replace("\n", "\r\n"),
    "old mac line ends": clean().replace("\n", "\r"),
    "byte order mark": clean().encode("utf-8-sig"),
    "utf-16": clean().encode("utf-16"),
    "windows-1252": clean().encode("cp1252"),
    "decomposed accents": clean().replace("ü", "u\u0308", 1),
    "title": 'Alarm report, line 2\n\nExported;2024-03-01;"by ""A"""\n' + clean(),
    "header in capitals": clean().replace("time,source,alarm", " TIME ,Source,ALARM"),
    "empty rows": clean().replace("\n", "\n\n,,\n  \n", 3),
    "spaces after separators": clean().replace(",", ", "),
    "separator after each row": clean().replace("\n", ",\n").replace("alarm,", "alarm"),
    "no final line end": clean().rstrip(),
    "newest first": "\n".join(clean().splitlines()[:1] + clean().splitlines()[:0:-1]),
    "repeated header": clean().replace("002\n", "002\ntime,source,alarm\n", 1),
    "epoch seconds": clean(lambda moment: int(moment.timestamp())),
    "epoch milliseconds": clean(lambda moment: int(moment.timestamp() * 1000)),
    "decimal comma": clean(lambda moment: f'"{moment.timestamp():.0f},0"'),
    "nine digit fractions": clean(lambda moment: f"{moment:%Y-%m-%d %H:%M:%S}.000000001"),
    "offsets": clean(lambda moment: f"{moment - timedelta(hours=3.5):%Y-%m-%d %H:%M:%S}-03:30"),
    "day first": clean(lambda moment: f"{moment:%d.%m.%Y %H:%M:%S}"),
    "month first": clean(lambda moment: f"{moment:%m/%d/%y %I:%M:%S %p}"),
    "month names": clean(lambda moment: f"{moment:%d-%b-%Y %H:%M:%S} UTC"),
    "month name first": clean(lambda moment: f'"{moment:%a, %B %d, %Y %H:%M:%S}"'),
    "digits only": clean(lambda moment: f"{moment:%Y%m%d%H%M%S}"),
    "date and time apart": clean(lambda moment: f"{moment:%Y/%m/%d,%H:%M:%S}").replace("time,", "Date,Time,"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, form):
    events, report = read(SAVED[form])
    assert (events, report.bad) == (EVENTS, {})


def test_gzip(read):
    assert read(gzip.compress(clean().encode()), name="log.csv.gz")[0] == EVENTS


@pytest.mark.parametrize(
    ("time", "choice", "meant"),
    [
        ("01/02/2024 10:00", "day-first", "2024-02-01 10:00Z"),
        ("01/02/2024 10:00", "month-first", "2024-01-02 10:00Z"),
        ("45293.25", "excel", "2024-01-02 06:00Z"),
        ("30.685", "seconds", "1970-01-01 00:00:30.685Z"),
    ],
)
def test_an_ambiguous_time_is_refused_until_its_format_is_given(read, time, choice, meant):
    content = f"time,source,alarm\n{time},s,A\n"
    with pytest.raises(InputError, match=f"--time-format {choice}"):
        read(content)
    assert read(content, time_format=choice)[0][0][0] == datetime.fromisoformat(meant).timestamp()


@pytest.mark.parametrize(
    ("header", "rows", "alarms", "skipped"),
    [
        ("alarm,Active", ["A,Y", "A,N", "B,y"], ["A", "B"], {"cleared": 1}),
        ("alarm,state", ["A,UNACK_ALM", "A,ACK_ALM", "A,ACK_RTN"], ["A"], {"acknowledged": 1, "cleared": 1}),
        ("alarm,action", ["A,", "A,ACK", "A,OK", "B,"], ["A", "B"], {"acknowledged": 1, "cleared": 1}),
        ("alarm,Meldung", ["A,raised", "A,shelved", "A,cleared"], ["A"], {"shelved": 1, "cleared": 1}),
        ("tag,type", ["F1,H", "F1,H NR", "F1,L"], ["F1 H", "F1 L"], {"cleared": 1}),
        ("alarm,type", ["F1,H", "F1,H NR"], ["F1"], {"cleared": 1}),
        ("alarm,category", ["A,ok", "B,fault"], ["A", "B"], {}),
    ],
)
def test_only_onsets_are_alarms(read, header, rows, alarms, skipped):
    events, report = read(f"time,source,{header}\n" + "".join(f"{n},s,{row}\n" for n, row in enumerate(rows)))
    assert ([alarm for _, _, alarm in events], report.skipped) == (alarms, skipped)


def test_unknown_states_are_refused_until_the_onsets_are_named(read):
    content = "time,source,alarm,status\n1,s,A,KOMMT\n2,s,A,GEHT\n"
    with pytest.raises(InputError, match=r"line 2: unknown state 'KOMMT'.*--onset"):
        read(content)
    assert len(read(content, onset="kommt")[0]) == 1
    assert len(read(content, state="none")[0]) == 2


def test_a_source_may_be_its_file_but_that_is_not_guessed(read):
    files = ["time,alarm\n1,A\n9,B\n", "time,alarm\n5,C\n"]
    with pytest.raises(InputError, match="--source @file"):
        read(*files)
    assert read(*files, source="@file")[0] == [(1, "log0", "A"), (5, "log1", "C"), (9, "log0", "B")]
    assert {source for _, source, _ in read(*files, source="@plant")[0]} == {"plant"}


def test_files_may_name_their_alarm_columns_differently(read):
    events, _ = read("time,source,x\n2,s,A\n", "time,source,y\n2,s,B\n1,s,C\n", alarm="x,y")
    assert [alarm for _, _, alarm in events] == ["C", "A", "B"]


def test_bad_rows_are_counted_and_reported_with_their_lines(read):
    good = "1,s,A,\n" * 6
    _, report = read(
        f'Title\ntime,source,alarm,note\n1,s,A,"two\nlines"\n\n2,s\nsoon,s,A,\n3,,A,\n4,s,{"x" * 300},\n{good}'
    )
    assert [row.partition("csv, ")[2][:42] for row in report.bad_rows] == [
        "line 6: wrong number of fields '2,s'",
        "line 7: unreadable time 'soon'",
        "line 8: no source",
        "line 9: alarm name of more than 256 charac",
    ]
    assert (report.used, report.bad.total()) == (7, 4)


def test_a_bad_row_far_into_a_file_has_its_line(read):
    _, report = read("time,source,alarm\n" + "1,s,A\n" * 400_000 + "x,s,A\n")
    assert report.bad_rows[0].endswith("line 400002: unreadable time 'x'")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("time,source,alarm\n", {}, "holds no alarms"),
        (clean(), {"alarm": "code"}, "no column 'code'.*Columns found: 'time', 'source', 'alarm'"),
        ("when,where,what\n1,2,3\n", {}, "Name it with --time. Columns found: 'when', 'where', 'what'"),
        ("time,machine,device,alarm\n1,a,b,A\n", {}, "machine or device. Choose with --source"),
        ("time,source,alarm\n10:00:01,s,A\n10:00:02,s,A\n1,s,A\n", {}, "2 of 3 rows.*line 2.*needs a date"),
        ("time,source,alarm\n13/01/2024,s,A\n01/13/2024,s,A\n", {}, "mixes day-first and month-first"),
        ('time,source,alarm\n1,s,A\n2,s,"B\n3,s,A\n4,s,A\n', {}, "line 3: a quote is not closed"),
        ("time,source,alarm\n1,s,A\n1,s," + "x" * 3_000_000, {}, "overlong line"),
        (clean(), {"encoding": "klingon"}, "unknown encoding"),
        (bytes(range(256)) * 20, {}, "log0.csv"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


@pytest.mark.parametrize(
    ("files", "options", "alarms", "cleared", "sources", "types"),
    [
        ("telecom_18V/Alarm.csv", {}, 34_838, 0, 55, 18),
        ("telecom_24V/Alarm.csv", {}, 64_598, 0, 439, 24),
        ("wind/*.csv", {}, 5_604, 0, 2, 104),
        ("accelerator/*.csv", {}, 34_202, 34_193, 8, 19),
        ("azure/PdM_[ef]*.csv", {}, 4_680, 0, 100, 9),
        ("azure/PdM_maint.csv", {"alarm": "comp"}, 3_286, 0, 100, 4),
        ("tep/*.csv", {"source": "@file"}, 105_365, 104_813, 20, 75),
    ],
)
def test_public_logs(public_data, files, options, alarms, cleared, sources, types):
    log, report = read_files(sorted((public_data / "alarms").glob(files)), ReadOptions(**options))
    assert (len(log), report.skipped["cleared"], report.bad) == (alarms, cleared, {})
    assert (len(log.source_names), len(log.alarm_names)) == (sources, types)
