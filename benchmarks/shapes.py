"""Inputs of every kind, in several shapes and at any size, as files."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from stream_app.files.export import write_log, write_readings
from stream_app.records.batch import AlarmBatch, Signal
from stream_app.records.durations import SECOND
from stream_app.records.readings import ReadingBatch, Values
from stream_app.simulator.log import Activity, simulate
from stream_app.simulator.plant import build_plant
from stream_app.simulator.wear import simulate_wear


@dataclass(frozen=True)
class Shape:
    sources: int = 20
    alarm_types: int = 200
    activity: Activity = Activity()  # noqa: RUF009
    padding: str = ""
    rows_a_source: int = 0  # if given, the sources grow with the rows


SHAPES = {
    "usual": Shape(),
    "one source": Shape(sources=1),
    "many sources": Shape(rows_a_source=25),
    "sparse": Shape(alarm_types=2000, activity=Activity(noise=0.02, incidents=0.004, chatter=0, floods=0)),
    "flooded": Shape(activity=Activity(floods=0.1, chatter=0.2, cascades=0.02)),
    "long names": Shape(padding="-" + "x" * 200),
}


@dataclass(frozen=True)
class Inputs:
    shape: Shape
    rows: int
    seed: int
    folder: Path

    @cached_property
    def log(self):
        shape = self.shape
        sources = self.rows // shape.rows_a_source if shape.rows_a_source else shape.sources
        log = simulate(build_plant(sources, shape.alarm_types, seed=self.seed), self.rows, self.seed, shape.activity)
        names = {
            role: [name + shape.padding for name in getattr(log, role)] for role in ("source_names", "alarm_names")
        }
        return msgspec.structs.replace(log, **names)

    @cached_property
    def readings(self):
        """One at each alarm's time."""
        table = np.random.default_rng(self.seed).normal(size=(self.rows, 4)).round(3)
        values = Values.of_table(table, [name + self.shape.padding for name in "abcd"])
        return ReadingBatch(self.log.time, self.log.source, self.log.source_names, values)

    @cached_property
    def maintenance(self):
        actions = [Signal.INSPECTED.value, Signal.REPLACED.value]
        log = self.log.take(slice(self.rows // 10))
        return AlarmBatch(log.time, log.source, log.alarm % 2, log.source_names, actions)

    def write(self):
        """Runs and episodes have a tenth of the rows, as they are scarcer in plants."""
        self.folder.mkdir(exist_ok=True)
        runs = simulate_wear(max(self.rows // 2000, 18), self.seed).readings
        runs = msgspec.structs.replace(runs, time=runs.time // SECOND * SECOND)
        for name, write, content in (
            ("log", write_log, self.log), ("readings", write_readings, self.readings), ("runs", write_readings, runs),
        ):  # fmt: skip
            with (self.folder / f"{name}.csv").open("wb") as stream:
                write(content, stream)
        random, count = np.random.default_rng(self.seed), max(self.rows // 10, 1000)
        episodes = pd.DataFrame(random.normal(size=(count, 8)).round(2), columns=list("abcdefgh"))
        episodes["episode"], episodes["action"] = np.arange(count) // 20, random.choice(["go", "stay"], count)
        episodes["reward"] = ((episodes.action == "go") == (episodes.a.shift() > 0)).astype(int)
        episodes.to_csv(self.folder / "episodes.csv", index=False)
