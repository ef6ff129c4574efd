"""Tables of readings as historians and loggers export them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import stream_app
from stream_app import InputError
from stream_app.engine.model import Model
from stream_app.engine.sensors import Sensors
from stream_app.engine.settings import SensorSettings
from stream_app.engine.symptoms import Level
from stream_app.files.events import read_events
from stream_app.files.opening import open_tables
from stream_app.files.options import ReadOptions
from stream_app.files.reading_columns import role_counter
from stream_app.records.durations import HOUR

ROWS = range(12)
START = pd.Timestamp("2026-03-13", tz="UTC")
CLEAN = pd.DataFrame({"time": [START + pd.Timedelta(minutes=n) for n in ROWS], "source": "plant"})
CLEAN = CLEAN.assign(flow=[n + 0.5 for n in ROWS], heat=[n + 70.5 for n in ROWS])


def table(head, *patterns):
    fields = [
        {"time": f"{row.time:%Y-%m-%d %H:%M:%S}", "epoch": row.time.timestamp(), "n": row.Index}
        | {"flow": row.flow, "heat": row.heat}
        for row in CLEAN.itertuples()
    ]
    return "\n".join([head, *(pattern.format(**row) for row in fields for pattern in patterns)])


def events_in(*texts):
    """As `replay` and `train` read them, with no word that they are readings."""
    paths, options = [Path(f"{number}.csv") for number in range(len(texts))], ReadOptions()
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    with open_tables(paths, options, role_counter(options)) as tables:
        return read_events(tables, [], options, options).log


def read(*texts):
    assert events_in(*texts).values is not None
    return stream_app.read_readings([f"{number}.csv" for number in range(len(texts))])


EXPORTS = {
    "facts above": table("Start time,2026-03-13\nDevice,logger 7\n\nZeit,flow,heat", "{time},{flow},{heat}"),
    "units below": table("Zeit;flow;heat\n;m3/h;°C", "{time};{flow};{heat}"),
    "units in the cells": table("time,flow,heat", "{time},{flow} m³/h,{heat}°C"),
    "units in a long table": table("time;tag;value", "{time};flow;{flow} l/s", "{time};heat;{heat} K").replace(
        ".", ","
    ),
    "date and time apart": table("Datum;Uhrzeit;flow;heat", "13.03.2026;00:{n:02}:00;{flow};{heat}"),
    "record numbers": table("TIMESTAMP,RECORD,flow,heat\nTS,RN,m3/h,Deg C\n,,Smp,Avg", "{time},{n},{flow},{heat}"),
    "qualities": table("time,flow,flow Quality,heat,heat Quality", "{time},{flow},192,{heat},192"),
    "a remark": table("time,flow,heat,mode", "{time},{flow},{heat},auto"),
    "Ignition": table("tagpath,floatvalue,t_stamp", "flow,{flow},{epoch:.0f}000", "heat,{heat},{epoch:.0f}000"),
    "WinCC": table("VarName;TimeString;VarValue;Validity", "flow;{time};{flow};1", "heat;{time};{heat};1"),
    "PI": table("Tag,Timestamp,Value,Status", "flow,{time},{flow},Good", "heat,{time},{heat},Good"),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_gives_the_clean_tables_readings(export):
    assert read(EXPORTS[export]).to_dict("list") == CLEAN.to_dict("list")


@pytest.mark.parametrize("export", ["units in the cells", "units in a long table"])
def test_a_sensor_in_two_units_is_refused(export):
    with pytest.raises(InputError, match=r"values both in (°C|K) and in °F"):
        read(EXPORTS[export].replace("75.5°C", "75.5°F").replace("75,5 K", "75,5 °F"))


def test_a_name_that_ends_in_a_letter_is_no_measurement():
    readings = read(table("time,Anlage,heat", "{time},101A,{heat}", "{time},102A,{heat}"))
    assert (list(readings), set(readings.source)) == (["time", "source", "heat"], {"101A", "102A"})


def test_switches_are_ones_and_zeros():
    readings = read(table("time,heat,running,valve", "{time},{heat},TRUE,Closed").replace("TRUE", "false", 1))
    assert (readings.running.tolist(), readings.valve.tolist()) == ([0] + [1] * 11, [0] * 12)


def test_a_value_of_bad_quality_is_missing():
    readings = read(table("time,tag,value,quality", "{time},flow,{flow},Good").replace("3.5,Good", "0,Bad - Comm"))
    assert readings.flow.isna().tolist() == [n == 3 for n in ROWS]


@pytest.mark.parametrize(("header", "names"), [("Anlage", ["P1", "P2"]), ("pump_id", ["1", "2"])])
def test_a_column_that_tells_the_rows_of_one_time_apart_is_the_source(header, names):
    readings = read(table(f"time,{header},flow", f"{{time}},{names[0]},{{flow}}", f"{{time}},{names[1]},{{heat}}"))
    assert list(readings.columns) == ["time", "source", "flow"]
    assert readings.groupby("source", observed=True).flow.first().to_dict() == {names[0]: 0.5, names[1]: 70.5}


def test_values_that_take_turns_are_sources_only_under_a_fitting_header():
    turns = ["Mon", "Tue"] * 6
    assert set(stream_app.read_readings(CLEAN.drop(columns="source").assign(pump=turns)).source) == set(turns)
    others = CLEAN.drop(columns="source").assign(weekday=turns, humid=[40, 41] * 6)
    assert set(stream_app.read_readings(others).source) == {"plant"}


def test_interleaved_sources_are_refused_and_a_coarse_clock_is_not():
    noise, time = np.random.default_rng(0).normal(size=200), START + pd.to_timedelta(np.arange(200) // 2, "min")
    mixed = pd.DataFrame({"time": time, "heat": noise + [20, 70] * 100})
    with pytest.raises(InputError, match=r"mix several sources.*--source @plant"):
        stream_app.read_readings(mixed)
    assert len(stream_app.read_readings(mixed, source="@plant")) == 200
    assert len(stream_app.read_readings(mixed.assign(heat=noise))) == 200


def test_sensors_with_times_of_their_own_are_refused():
    with pytest.raises(InputError, match="times of its own"):
        read(table("A Time,A ValueY,B Time,B ValueY", "{time},{flow},2026-03-14 00:{n:02}:00,{heat}"))


def test_a_sensor_keeps_its_name_in_another_letter_case():
    first, later = table("time,heat", "{time},{heat}"), table("Time,HEAT", "2026-03-14 00:{n:02}:00,{heat}")
    assert list(read(first, later).columns) == ["time", "source", "heat"]
    level = Level("heat", 80, True)
    sensors = Sensors(replace(Model.without_rules(HOUR), levels=[level]), SensorSettings())
    assert sensors.process(events_in(later)).symptoms == [(10, level.symptom)]


def test_an_alarm_log_with_an_unusual_header_is_not_taken_for_readings():
    with pytest.raises(InputError, match=r"--alarm.*--readings"):
        events_in(table("time,machine,Meldung,duration", "{time},a,HOT,{flow}"))


def test_nasas_layout_is_scored_and_replayed_as_readings(tmp_path):
    rows = [[unit, cycle, *(cycle % 7 + np.arange(24))] for unit in (1, 2) for cycle in range(1, 40)]
    np.savetxt(path := tmp_path / "runs.txt", rows, "%d")
    assert stream_app.score(path, warmup=24).source.tolist() == ["1"] * 39 + ["2"] * 39
    assert stream_app.replay(path, warmup=24).empty
