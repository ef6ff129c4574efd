"""Rules and outputs as tables, for terminals."""

import sys
from collections.abc import Iterable, Sequence

import msgspec
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from stream_app.cli.terminal import printable
from stream_app.records.durations import format_duration
from stream_app.records.messages import Outcome, Output, Prediction, Status
from stream_app.rules.rule import Rule

_COLOURS = {"hit": 32, "miss": 2, "reject": 31}


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int) -> None:
    """The first `text_columns` are aligned left, the rest right."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for position, heading in enumerate(headings):
        is_text = position < text_columns
        table.add_column(heading, justify="left" if is_text else "right", overflow="fold", no_wrap=not is_text)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 130).print(table)


def print_rules(rules: Sequence[Rule], window: int) -> None:
    rows = (
        [" + ".join(rule.because), rule.alarm, format_duration(rule.horizon * window), f"{rule.probability:.0%}",
         f"{rule.support:,}", f"{rule.precision:.2f}", f"{rule.recall:.2f}", f"{rule.f_beta:.2f}", f"{rule.lift:,.1f}"]
        for rule in rules
    )  # fmt: skip
    print_table(["When", "Then", "After", "Prob.", "Support", "Prec.", "Recall", "F", "Lift"], rows, text_columns=2)


class OutputTable:
    """Prints outputs as they come. Columns have fixed widths, since the rest is not yet known."""

    def __init__(self) -> None:
        self._decoder = msgspec.json.Decoder(Output)
        print(self._row("Time (UTC)", "Event", "Source", "Alarm", "Window", "Prob.", "Why"))

    def write(self, json_lines: bytes | memoryview) -> None:
        for output in self._decoder.decode_lines(json_lines):
            event, *cells = _cells(output)
            line = printable(self._row(cells[0], event, *cells[1:]))
            print(f"\x1b[{_COLOURS[event]}m{line}\x1b[0m" if event in _COLOURS else line)
        sys.stdout.flush()

    @staticmethod
    def _row(time: str, event: str, source: str, alarm: str, window: str, probability: str, why: str) -> str:
        return f"{time:19}  {event:9}  {source:14}  {alarm:16}  {window:17}  {probability:>5}  {why}"


def describe_window(output: Prediction | Outcome) -> str:
    return f"{output.window_start:%m-%d %H:%M}-{output.window_end:%H:%M}"


def describe_lead(seconds: float) -> str:
    return (
        f"{seconds:.0f} s"
        if seconds < 120
        else f"{seconds / 60:.0f} min"
        if seconds < 7200
        else f"{seconds / 3600:.1f} h"
    )


def _cells(output: Output) -> list[str]:
    if isinstance(output, Prediction):
        event, why = "predict" if output.revision == 1 else "revise", " + ".join(output.because)
    elif isinstance(output, Outcome):
        event, why = (
            output.result,
            "" if output.lead_seconds is None else f"warned {describe_lead(output.lead_seconds)} ahead",
        )
    elif isinstance(output, Status):
        return ["status", f"{output.time:%Y-%m-%d %H:%M:%S}", "", "", "", "", f"{output.event}: {output.detail}"]
    else:
        return ["reject", "", output.source or "", "", "", "", f"{output.reason}: {output.detail}"]
    time = f"{output.issued_at:%Y-%m-%d %H:%M:%S}"
    return [event, time, output.source, output.alarm, describe_window(output), f"{output.probability:.0%}", why]
