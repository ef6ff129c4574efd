"""A log's times. What a single value leaves open, the whole column may settle."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.compiled import Array
from stream_app.errors import InputError, shorten
from stream_app.files.coded import joined
from stream_app.files.local_times import Instants, choose_by_order, instants_of
from stream_app.files.options import ReadOptions
from stream_app.files.report import MAX_BAD_ROWS_LISTED
from stream_app.records.durations import DAY, SECOND
from stream_app.records.times import NO_TIME, Readings, TimeFormat, format_time, midnight_of, parse_wall_times

_SPREADSHEET_DAYS = (25_000, 60_000)  # 1968 to 2064
_ORDERS: tuple[TimeFormat, ...] = ("day-first", "month-first")


class TimeColumn:
    def __init__(self, table_name: str, options: ReadOptions) -> None:
        self._table_name, self._format = table_name, options.time_format
        self._zone = options.timezone
        self._blocks: list[Readings] = []
        self._is_local: list[Array] = [np.empty(0, bool)]
        self._side = 0
        self._proofs: dict[TimeFormat, str] = {}  # by order of day and month, a date that allows no other
        self.order_matters = False
        self.is_newest_first = False  # known once settled
        self.notes: list[str] = []  # for the report: what had to be assumed
        self.rows = 0
        self._first = ""
        self.unreadable: dict[int, str] = {}  # the first few by row, for messages
        self.blank: list[Array] = [np.empty(0, np.int64)]

    def add_parts(self, parts: Sequence[pa.Array]) -> None:
        """One column, or a date and a time. A date beside a blank time is not taken for its midnight."""
        if len(parts) == 1:
            return self.add(parts[0])
        has_time = pc.binary_length(pc.utf8_trim_whitespace(parts[-1].cast(pa.string()))).cast(pa.bool_())
        return self.add(pc.if_else(has_time, joined(parts, " "), pa.nulls(len(has_time), pa.string())))

    def add(self, column: pa.Array) -> None:
        readings, is_local = parse_wall_times(column, self._format)
        self._is_local.append(np.broadcast_to(is_local, len(column)))
        failed = np.flatnonzero((readings.day_first == NO_TIME) & (readings.month_first == NO_TIME))
        if len(failed):
            self._note_failures(column, failed)
        if len(failed) < len(column) and not self._first:
            self._first = str(column[int(np.argmax(np.maximum(*readings) != NO_TIME))]).strip()
        if readings.day_first is not readings.month_first:
            self._note_order(column, readings)
        self._blocks.append(readings)
        self.rows += len(column)

    def shown_order(self) -> TimeFormat | None:
        """Whether day or month comes first, if the dates so far show it."""
        return next(iter(self._proofs)) if len(self._proofs) == 1 else None

    def settle(self) -> Array:
        """All times in UTC, NO_TIME where unreadable."""
        self._side = self._order()
        times = self._gathered(self._side)
        known = times if times.min(initial=0) != NO_TIME else times[times != NO_TIME]
        self.is_newest_first = _runs_backwards(known)
        if self._format == "auto" and re.match(r"\d\d([-/.])\d\d\1\d\d(?!\d)", self._first):
            self._refuse_doubtful_years(known)
        elif self._format == "auto" and re.fullmatch(r"\d{8}", self._first):
            times = self._as_plain_dates(times, known)
        elif self._format == "auto" and re.fullmatch(r"\d+([.,]\d+)?", self._first):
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

    def _note_failures(self, column: pa.Array, failed: Array) -> None:
        texts = pc.utf8_trim_whitespace(column.take(failed).cast(pa.string())).fill_null("")
        is_blank = pc.equal(texts, "").to_numpy(zero_copy_only=False)
        self.blank.append(self.rows + failed[is_blank])
        for position in np.flatnonzero(~is_blank)[: MAX_BAD_ROWS_LISTED if len(self.unreadable) < 1000 else 0]:
            self.unreadable[self.rows + int(failed[position])] = texts[position].as_py()

    def _note_order(self, column: pa.Array, readings: Readings) -> None:
        self.order_matters |= not np.array_equal(*readings)
        for order, ours, other in zip(_ORDERS, readings, readings[::-1], strict=True):
            if order not in self._proofs and (proves := (ours != NO_TIME) & (other == NO_TIME)).any():
                self._proofs[order] = str(column[int(proves.argmax())])

    def _order(self) -> int:
        """0 for day first, 1 for month first."""
        order = self._format if self._format in _ORDERS else self.shown_order()
        if order or not self.order_matters:
            return int(order == "month-first")
        cause = f"does not show whether day or month comes first (its times begin with {shorten(self._first)})"
        if self._proofs:
            cause = f"mixes day-first and month-first dates ({' and '.join(map(shorten, self._proofs.values()))})"
        raise InputError(f"{self._table_name} {cause}. Give --time-format day-first or --time-format month-first.")

    def _as_plain_dates(self, times: Array, known: Array) -> Array:
        """20240501 is a count of seconds unless every time in the column is such a date."""
        dates = midnight_of(times // SECOND // 10_000, times // SECOND // 100 % 100, times // SECOND % 100)
        if np.count_nonzero(dates != NO_TIME) < len(known):
            return times
        self._is_local = [np.ones(len(times), bool)]
        return dates

    def _refuse_doubtful_years(self, times: Array) -> None:
        """24-05-01, 24-05-02 ... would be the 24th of May in one year after another."""
        days = np.unique(times // DAY).astype("datetime64[D]")
        if len(np.unique(days.astype("datetime64[Y]"))) > len(np.unique(days - days.astype("datetime64[M]"))):
            raise InputError(
                f"The dates in {self._table_name}, such as {shorten(self._first)}, may begin with the year. "
                "Give --time-format year-first, day-first or month-first."
            )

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
