"""Input messages into a batch: each one is accepted, skipped for a reason, or found unusable."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from stream_app.compiled import Array
from stream_app.errors import shorten
from stream_app.kafka.avro import AvroReader
from stream_app.kafka.fields import FieldReader, Scalar, Unusable
from stream_app.kafka.settings import InputSettings, Role
from stream_app.kafka.values import gather_values
from stream_app.records.batch import AlarmBatch, Signal
from stream_app.records.durations import parse_duration
from stream_app.records.maintenance import ACTIONS, read_action
from stream_app.records.names import encode, fault_in, tidy
from stream_app.records.states import State, is_return_to_normal, read_state
from stream_app.records.times import NO_TIME, format_time, parse_times

KEY = "@key"
QUIET_FIELD = "quiet_until"


@dataclass(frozen=True)
class Decoded:
    """A row for each message."""

    batch: AlarmBatch
    accepted: Array
    routes: Array  # index `route_names`: the area, else the source
    route_names: list[str]
    quiet_until: Array
    unusable: dict[int, Unusable]
    skipped: Counter[str]


class _Text:
    """A column as indexes into its distinct, tidied values. A missing value is empty."""

    def __init__(self, columns: Sequence[list[Scalar]]) -> None:
        values = (
            columns[0]
            if len(columns) == 1
            else [" ".join(filter(None, map(_text, row))) for row in zip(*columns, strict=True)]
        )
        distinct = set(values)
        if len(distinct) > 1 and {0, 1} & distinct:  # True equals 1, but is spelt otherwise
            values = list(map(_text, values))
            distinct = set(values)
        renumbered, self.names = encode([_text(value) for value in distinct])
        position = dict(zip(distinct, renumbered.tolist(), strict=True))
        self.codes = np.fromiter(map(position.__getitem__, values), np.int32, len(values))

    def rows_where(self, test: Callable[[str], object]) -> Array:
        return np.asarray(np.array([bool(test(name)) for name in self.names], bool)[self.codes])

    def __getitem__(self, row: int) -> str:
        return self.names[int(self.codes[row])]


class Decoder:
    """Alarms and readings are read under a plant's mapping of fields; maintenance has Forewarn's own."""

    def __init__(self, settings: InputSettings, avro: AvroReader | None, role: Role = "alarms") -> None:
        self._max_skew, self._role = parse_duration(settings.max_skew), role
        self._fields = fields = InputSettings(alarm_field=("action",)) if role == "maintenance" else settings
        self._value_fields = [fields.values_field, fields.channel_field, fields.value_field, "cycle"]
        own = self._value_fields if role == "readings" else [*fields.alarm_field, fields.state_field]
        paths = [fields.time_field, *fields.source_field, fields.area_field, QUIET_FIELD, *own]
        mapping = fields.values_field if role == "readings" else None
        self._reader = FieldReader([path for path in paths if path != KEY], avro, mapping)

    def decode(
        self,
        values: list[bytes | None],
        keys: Callable[[], list[bytes | None]],
        now: int,
        known_areas: Mapping[str, str] | None = None,
    ) -> Decoded:
        """A source whose message names no area has the one in `known_areas`."""
        structs, unusable = self._reader.read(values)

        def column(path: str) -> list[Any]:
            if path == KEY:
                return [key and key.decode(errors="backslashreplace") for key in keys()]
            return self._reader.column(structs, path)

        fields = self._fields
        source, given_areas = _Text([column(path) for path in fields.source_field]), column(fields.area_field)
        if known_areas:
            usual = map([known_areas.get(name) for name in source.names].__getitem__, source.codes.tolist())
            given_areas = [
                known if given in (None, "") else given for given, known in zip(given_areas, usual, strict=True)
            ]
        area = _Text([given_areas])
        given_times = column(fields.time_field)
        time, quiet_until = _times(given_times), _times(column(QUIET_FIELD))

        accepted = np.ones(len(values), bool)
        accepted[list(unusable)] = False
        skipped: Counter[str] = Counter()

        def refuse(rows: Array, reason: str, detail: Callable[[int], str]) -> None:
            unusable.update({row: Unusable(reason, detail(row)) for row in np.flatnonzero(rows & accepted).tolist()})
            accepted[rows] = False

        def skip(rows: Array, reason: str) -> None:
            skipped[reason] += int(np.count_nonzero(rows & accepted))
            accepted[rows] = False

        named_by, readings = {"source": source, "area": area}, None
        if self._role == "readings":
            readings, problems = gather_values(*map(column, self._value_fields))
            refuse(np.isin(np.arange(len(values)), list(problems)), "invalid", problems.__getitem__)
            codes, names = np.zeros(len(values), np.int32), [Signal.READING.value]
        else:
            alarm = named_by["alarm"] = _Text([column(path) for path in fields.alarm_field])
            codes, names = alarm.codes, alarm.names
        if self._role == "maintenance":
            names = [read_action(name) or "" for name in names]
            refuse(alarm.rows_where(lambda name: not read_action(name)), "invalid",
                   lambda row: f"the action {shorten(alarm[row])} is none of: {', '.join(ACTIONS)}")  # fmt: skip
        elif self._role == "alarms":
            state = _Text([column(fields.state_field)])
            meanings = np.array([read_state(name) or ("?" if name else "") for name in state.names])[state.codes]
            for meaning in (State.CLEARED, State.ACKNOWLEDGED, State.SHELVED):
                skip(meanings == meaning, meaning.value)
            skip(alarm.rows_where(is_return_to_normal) & (meanings == ""), State.CLEARED.value)
            refuse(meanings == "?", "invalid", lambda row: f"unknown state {shorten(state[row])}")
        for role, text in named_by.items():
            faults = {name: fault_in(name, role) or "" for name in text.names if name or role != "area"}
            refuse(text.rows_where(faults.get), "invalid", lambda row: faults[text[row]])  # noqa: B023
        refuse(time == NO_TIME, "invalid", lambda row: _time_fault(given_times[row]))
        refuse(time > now + self._max_skew, "future",
               lambda row: f"dated {format_time(time[row])} UTC, but it arrived at {format_time(now)}")  # fmt: skip

        named = np.flatnonzero(accepted & area.rows_where(bool))
        sources, first = np.unique(source.codes[named], return_index=True)
        areas = np.full(len(source.names), "", object)
        areas[sources] = np.array(area.names, object)[area.codes[named[first]]]
        routes = np.where(area.rows_where(bool), len(source.names) + area.codes, source.codes)
        quiet_until = np.where(accepted & (quiet_until <= now + self._max_skew), quiet_until, NO_TIME)
        batch = AlarmBatch(
            time, source.codes, codes, source.names, names, areas.tolist() if len(named) else [], readings
        )
        return Decoded(batch, accepted, routes, source.names + area.names, quiet_until, unusable, +skipped)


def _text(value: Scalar) -> str:
    if isinstance(value, str):
        return tidy(value)
    return "" if value is None else str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _time_fault(value: Scalar) -> str:
    return "no time" if value is None else f"unreadable or ambiguous time {shorten(str(value))}"


def _times(values: list[Scalar]) -> Array:
    """One message cannot show whether day or month comes first, so both readings must agree."""
    kinds = set(map(type, values))
    if kinds == {type(None)}:
        return np.full(len(values), NO_TIME)
    if kinds <= {float, int} and min(values) > -1e30 and max(values) < 1e30:  # type: ignore[type-var, operator]
        column = pa.array(np.array(values, np.float64))
    else:
        column = pa.array(values if kinds <= {str, type(None)} else list(map(str, values)), pa.string())
    day_first, month_first = parse_times(column)
    return np.where(day_first == month_first, day_first, NO_TIME)
