"""Formats, folders and pipes, and the limits on what a file may ask."""

import bz2
import gzip
import io
import json
import lzma
import sys
import zipfile
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stream_app.errors import InputError
from stream_app.files.log import read_files
from stream_app.files.opening import open_tables
from stream_app.files.options import ReadOptions
from stream_app.files.readings import count_reading_roles, read_readings
from tests.support import events_of

HEADER = ["time", "source", "alarm"]
ROWS = [[datetime(2024, 1, 2 + n, 3 * n, n, n), f"pümp-{n % 2}", 10 + n % 3] for n in range(6)]
EVENTS = [(moment.replace(tzinfo=UTC).timestamp(), source, str(alarm)) for moment, source, alarm in ROWS]
FRAME = pd.DataFrame(ROWS, columns=HEADER)
CSV = FRAME.to_csv(index=False).encode()
OBJECTS = [{"time": moment, "source": source, "alarm": int(alarm)} for moment, source, alarm in EVENTS]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def archive(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return stream.getvalue()


def parquet(columns):
    pq.write_table(pa.table(columns), stream := io.BytesIO(), compression="zstd")
    return stream.getvalue()


def lines(objects):
    return "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in objects).encode()


def read(content, **options):
    Path("export").write_bytes(content)
    log, report = read_files([Path("export")], ReadOptions(**options))
    assert report.rows == report.used + report.skipped.total() + report.bad.total()
    return events_of(log), report


def read_values(content, **given):
    Path("export").write_bytes(content)
    options = ReadOptions(**given)
    with open_tables([Path("export")], options, lambda cells: count_reading_roles(cells, options)) as tables:
        values = read_readings(tables, options)[0].values
    return pd.DataFrame(values.to_table(values.channel_names), columns=values.channel_names).fillna(-1).to_dict("list")


FORMATS = {
    "gzip": lambda: gzip.compress(CSV),
    "gzip in parts": lambda: gzip.compress(CSV[:50]) + gzip.compress(CSV[50:]),
    "bzip2": lambda: bz2.compress(CSV),
    "xz": lambda: lzma.compress(CSV),
    "zstd": lambda: pa.compress(CSV, "zstd", asbytes=True),
    "zip": lambda: archive({"README.txt": "Alarms", "__MACOSX/._a.csv": "\0", "logs/a.csv": CSV}),
    "workbook": lambda: workbook(Notes=[["Exported by", "A"]], Log=[["Alarms"], [], HEADER, *ROWS]),
    "workbook, a sheet a month": lambda: workbook(Jan=[HEADER, *ROWS[:2]], Feb=[HEADER, *ROWS[2:]]),
    "workbook, date and time apart": lambda: workbook(
        Log=[[None, "Date", *HEADER], *([None, moment.date(), moment.time(), *rest] for moment, *rest in ROWS)]
    ),
    "workbook in a zip": lambda: archive({"log.xlsx": workbook(Log=[HEADER, *ROWS])}),
    "parquet": lambda: FRAME.to_parquet(row_group_size=4),
    "parquet with an index and categories": lambda: FRAME.astype({"source": "category"}).set_index("time").to_parquet(),
    "json lines": lambda: lines(OBJECTS),
    "json lines in gzip": lambda: gzip.compress(lines(OBJECTS)),
    "json lines from powershell": lambda: lines(OBJECTS).decode().replace("\n", "\r\n\r\n").encode("utf-16"),
    "json lines of mixed types": lambda: lines(
        [{"time": "2024-01-02", "source": "pümp-0", "alarm": "10"}, *OBJECTS[1:]]
    ),
    "json array": lambda: json.dumps(OBJECTS).encode(),
    "json array in an object": lambda: json.dumps({"count": 6, "alarms": OBJECTS}, indent=2).encode(),
}


@pytest.mark.parametrize("form", FORMATS)
def test_each_format_is_known_by_its_content_also_on_standard_input(form, monkeypatch):
    events, report = read(content := FORMATS[form]())
    assert (events, report.bad) == (EVENTS, {})
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert events_of(read_files([Path("-")], ReadOptions())[0]) == EVENTS


def test_a_folder_gives_its_tables_at_any_depth():
    files = {"a/log.csv": b"time,alarm\n1,A\n", "b/log.CSV.gz": gzip.compress(b"time,alarm\n2,B\n")}
    for name, content in (files | {"a/plan.pdf": b"%PDF", "b/~$log.xlsx": b"lock", "b/none.csv": b""}).items():
        Path("logs", name).parent.mkdir(parents=True, exist_ok=True)
        Path("logs", name).write_bytes(content)
    assert events_of(read_files([Path("logs")], ReadOptions(source="@file"))[0]) == [
        (1, "a/log", "A"),
        (2, "b/log", "B"),
    ]


@pytest.mark.parametrize("padding", [0, 1, 2])
@pytest.mark.parametrize(("name", "encoding"), [("\u22123 必捡僚肚", "utf-8"), ("20 °C", "cp1252")])
def test_a_large_file_keeps_its_encoding_wherever_its_letters_fall(name, encoding, padding):
    content = "time,alarm\n" + " " * padding + "1,A\n" * 300_000 + f"2,{name}\n" * 100_000
    Path("log").write_text(content, encoding)
    assert set(read_files([Path("log")], ReadOptions())[0].alarm_names) == {"A", name}


def test_sheets_of_several_kinds_need_a_choice():
    content = workbook(Alarms=[HEADER, *ROWS], Actions=[[*HEADER, "user"], [*ROWS[0], "A"]])
    with pytest.raises(InputError, match=r"'Alarms', 'Actions'\. Choose with --sheet"):
        read(content)
    assert read(content, sheet="alarms")[0] == EVENTS


@pytest.mark.parametrize(
    ("content", "place"),
    [
        (
            lambda: workbook(Log=[[], [], HEADER, [*ROWS[0][:2], "a\nb"], ["soon", "s", 1], *ROWS]),
            "'Log', row 5: unread",
        ),
        (lambda: parquet({"time": ["1", "2", "soon"], "alarm": ["A"] * 3}), "row 3: unreadable time 'soon'"),
        (lambda: lines(OBJECTS) + b'\n{"time": 1, "sou', "line 8: no JSON object"),
        (lambda: lines(OBJECTS) + b"[" * 100_000, "line 7: no JSON object"),
    ],
)
def test_a_bad_row_is_placed_as_its_format_counts(content, place):
    assert place in read(content())[1].bad_rows[0]


def test_input_messages_read_as_they_do_on_kafka():
    alarm = {"source": "s", "alarm": "A"}
    messages = [{"time": 1, **alarm}] * 40_000 + [{"time": 2, **alarm, "state": s} for s in ("cleared", "raised")]
    _, report = read(lines(messages))
    assert (report.used, report.skipped, report.bad) == (40_001, {"cleared": 1}, {})


READINGS = [
    {"time": 1, "source": "s", "values": {"flow": 1.234, "heat": 2}},
    {"time": 2, "source": "s", "values": {"flow": float("nan"), "late": 3.5}},
]


@pytest.mark.parametrize(
    "write", [lines, lambda rows: parquet(pa.Table.from_pylist(rows, pa.schema(pa.array(rows).type)))]
)
def test_nested_values_are_sensors_by_their_own_names(write):
    assert read_values(write(READINGS)) == {"flow": [1.234, -1], "heat": [2, -1], "late": [-1, 3.5]}


def test_parquet_columns_of_any_type_do_no_harm():
    odd = {
        "list": [[1]],
        "bytes": pa.array([b"\xff"], pa.binary(1)),
        "none": [None],
        "span": pa.array([1], pa.duration("s")),
    }
    columns = {"date": [date(2024, 1, 2)], "time": [time(3)], "flow": [Decimal("1.234")], **odd}
    assert read_values(parquet(columns))["flow"] == [1.234]


def far_corner():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "time", 1
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def long_texts():
    return pa.DictionaryArray.from_arrays(pa.array([0] * 60_000), pa.array(["x" * 1_000_000]))


REFUSALS = {
    "gzip bomb": (lambda: gzip.compress(b"\n" * (8 << 20)) * 2000, "more than 200 times"),
    "zip bomb": (lambda: archive({"a.csv": b"\n" * (64 << 20)}), "more than 200 times"),
    "workbook bomb": (lambda: archive({"xl/workbook.xml": b" " * (64 << 20)}), "more than 200 times"),
    "far corner": (far_corner, "the limit is 50,000,000 cells"),
    "parquet of repeated text": (lambda: parquet({"time": [1] * 60_000, "alarm": long_texts()}), "more than 200 times"),
    "parquet of many rows": (lambda: parquet({"time": pa.nulls(20_000_000, pa.int8())}), "more than 200 times"),
    "packed twice": (lambda: gzip.compress(gzip.compress(CSV)), "packed twice"),
    "deep json": (lambda: b'{"a":' * 9 + b"1" + b"}" * 9, "nests more than 8 deep"),
    "deeper json": (lambda: b'[{"a":' * 100_000, "neither one JSON document"),
    "long json line": (lambda: b'{"a":"' + b"x" * (3 << 20) + b'"}', "overlong line"),
    "many json fields": (lambda: lines({f"f{n}": 1} for n in range(3000)), "more than 2,000 columns"),
    "many columns": (lambda: b"time,alarm" + b",x" * 30_000, "more than 20,000 columns"),
    "many misshapen lines": (lambda: CSV * 100 + b"x\n" * 110_000, "more than 100,000 lines"),
    "empty lines under a wide header": (lambda: b"time,alarm" + b",x" * 9000 + b"\n1,A" + b"\n" * 10**6, "empty lines"),
    "cut gzip": (lambda: gzip.compress(CSV)[:-20], "cut short"),
    "cut workbook": (lambda: workbook(Log=ROWS)[:-200], "cut short"),
    "cut parquet": (lambda: FRAME.to_parquet()[:-20], "as Parquet"),
    "locked workbook": (lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "without a password"),
    "empty workbook": (workbook, "is empty"),
    "zip of no tables": (lambda: archive({"plan.pdf": "%PDF"}), "holds no file with a name such as"),
}


@pytest.mark.parametrize("fault", REFUSALS)
def test_a_bomb_or_a_damaged_file_is_refused_with_its_cause(fault):
    content, message = REFUSALS[fault]
    with pytest.raises(InputError, match=f"export.*{message}"):
        read(content())
