"""A log's times. What a single value leaves open, the whole column may settle."""

import re

import numpy as np
import pyarrow as pa

from stream_app.compiled import Array
from stream_app.errors import InputError, shorten
from stream_app.files.local_times import Instants, choose_by_order, instants_of
from stream_app.files.options import ReadOptions
from stream_app.files.report import MAX_BAD_ROWS_LISTED
from stream_app.records.durations import SECOND
from stream_app.records.times import NO_TIME, Readings, format_time, parse_wall_times

_SPREADSHEET_DAYS = (25_000, 60_000)  # 1968 to 2064
_MARKED_NUMBER = re.compile(r"\s*\d+([.,]\d+)?\s*")


class TimeColumn:
    def __init__(self, table_name: str, options: ReadOptions) -> None:
        self._table_name, self._format = table_name, options.time_format
        self._zone = options.timezone
        self._blocks: list[Readings] = []
        self._is_local: list[Array] = [np.empty(0, bool)]
        self._side = 0
        self.is_newest_first = False  # known once settled
        self.notes: list[str] = []  # for the report: what had to be assumed
        self.rows = 0
        self._first = ""
        self.unreadable: dict[int, str] = {}  # the first few by row, for messages
        self.blank: list[Array] = [np.empty(0, np.int64)]

    def add(self, column: pa.Array) -> None:
        readings, is_local = parse_wall_times(column, self._format)
        self._is_local.append(np.broadcast_to(is_local, len(column)))
        self._first = self._first or (str(column[0]) if len(column) else "")
        failed = np.flatnonzero((readings.day_first == NO_TIME) | (readings.month_first == NO_TIME))
        if len(failed):
            texts = pa.compute.utf8_trim_whitespace(column.take(failed).cast(pa.string())).fill_null("")
            is_blank = pa.compute.equal(texts, "").to_numpy(zero_copy_only=False)
            self.blank.append(self.rows + failed[is_blank])
            hopeless = (readings.day_first[failed] == readings.month_first[failed]) & ~is_blank
            for position in np.flatnonzero(hopeless)[: MAX_BAD_ROWS_LISTED if len(self.unreadable) < 1000 else 0]:
                self.unreadable[self.rows + int(failed[position])] = texts[position].as_py()
        self._blocks.append(readings)
        self.rows += len(column)

    def settle(self) -> Array:
        """All times in UTC, NO_TIME where unreadable."""
        self._side = self._order()
        times = self._gathered(self._side)
        known = times if times.min(initial=0) != NO_TIME else times[times != NO_TIME]
        self.is_newest_first = _runs_backwards(known)
        if self._format == "auto" and _MARKED_NUMBER.fullmatch(self._first):
            self._refuse_doubtful_numbers(known)
        if not self._zone:
            return times
        instants = self._instants(times, self._zone)
        for row in np.flatnonzero((instants.earlier == NO_TIME) & (times != NO_TIME))[:MAX_BAD_ROWS_LISTED].tolist():
            self.unreadable[row] = f"{format_time(times[row])}, which clocks in {self._zone} skip"
        times, unsettled = choose_by_order(instants, self.is_newest_first)
        if unsettled:
            self.notes.append(
                f"{self._table_name}: {unsettled:,} times are in an hour that clocks in {self._zone} repeat, and the "
                "order of the rows does not show in which pass. They are taken as the first."
            )
        return times

    def settle_after(self, starts: "TimeColumn", start: Array) -> Array:
        """For the ends of what began at `start`, the settled times of `starts`: these are spelt as those are."""
        times = self._gathered(starts._side)
        if not self._zone:
            return times
        earlier, later = self._instants(times, self._zone)
        return np.where(earlier < start, later, earlier)

    def _gathered(self, side: int) -> Array:
        blocks, self._blocks = self._blocks, []
        return np.concatenate([np.empty(0, np.int64), *(readings[side] for readings in blocks)])

    def _instants(self, times: Array, zone: str) -> Instants:
        return instants_of(times, np.concatenate(self._is_local), zone)

    def _order(self) -> int:
        """0 for day first, 1 for month first."""
        if self._format in ("day-first", "month-first"):
            return int(self._format == "month-first")
        differing = [readings for readings in self._blocks if not np.array_equal(*readings)]
        if not differing:
            return 0
        only_day, only_month = (
            sum(int(((readings[side] != NO_TIME) & (readings[1 - side] == NO_TIME)).sum()) for readings in differing)
            for side in (0, 1)
        )
        if bool(only_day) == bool(only_month):
            cause = (
                "mixes day-first and month-first dates"
                if only_day
                else "does not show whether day or month comes first"
            )
            raise InputError(
                f"{self._table_name} {cause} (its times begin with {shorten(self._first)}). "
                "Give --time-format day-first or --time-format month-first."
            )
        return int(only_month > 0)

    def _refuse_doubtful_numbers(self, times: Array) -> None:
        if not (times % SECOND).any():
            return
        if times.min() >= _SPREADSHEET_DAYS[0] * SECOND and times.max() <= _SPREADSHEET_DAYS[1] * SECOND:
            cause = "a spreadsheet's days. Give --time-format excel or --time-format seconds"
        elif times.min() >= 0 and times.max() < 1000 * SECOND and not (times % 1000).any():
            cause = "written with points between thousands. Remove those, or give --time-format seconds"
        else:
            return
        raise InputError(f"The times in {self._table_name}, such as {shorten(self._first)}, may be seconds or {cause}.")


def _runs_backwards(times: Array) -> bool:
    """Most steps decide, as a file may be grouped by source, or span the night in which clocks go back."""
    return bool(np.count_nonzero(times[1:] < times[:-1]) > 2 * np.count_nonzero(times[1:] > times[:-1]))
