"""Rules and outputs as tables, for terminals."""

import sys
from collections.abc import Iterable, Sequence

import msgspec
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from stream_app.cli.terminal import printable
from stream_app.records.durations import describe_lead, format_duration
from stream_app.records.floods import Flood
from stream_app.records.health import Health
from stream_app.records.messages import Anomaly, Outcome, Output, Prediction, Status
from stream_app.rules.rule import Rule

_COLOURS = {"hit": 32, "miss": 2, "reject": 31, "low life": 33}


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
        [" + ".join(rule.because), rule.alarm, f"{rule.horizon} x {format_duration(window)}", f"{rule.precision:.2f}",
         f"{rule.recall:.2f}", f"{rule.f_beta:.2f}", f"{rule.lift:,.1f}", f"{rule.support:,}", f"{rule.weight:.2f}"]
        for rule in rules
    )  # fmt: skip
    print_table(["When", "Then", "After", "Prec.", "Recall", "F", "Lift", "Support", "Weight"], rows, text_columns=2)


def print_episodes(episodes: Sequence[Anomaly]) -> None:
    rows = (
        [episode.source, f"{episode.started_at:%Y-%m-%d %H:%M:%S}",
         f"{episode.time:%m-%d %H:%M:%S}, {episode.ending}" if episode.ending else "still open",
         _blame(episode), f"{episode.score:,.1f}", f"{episode.threshold:,.1f}"]
        for episode in episodes
    )  # fmt: skip
    print_table(["Source", "Opened", "Closed", "Sensors", "Peak", "Threshold"], rows, text_columns=4)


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
    """With seconds, and with the end's date, only where it would mislead without them."""
    start, end = output.window_start, output.window_end
    clock = "%H:%M:%S" if start.second or end.second else "%H:%M"
    return f"{start:%m-%d {clock}}" + (f" to {end:%m-%d {clock}}" if (end - start).days else f"-{end:{clock}}")


def describe_life(health: Health) -> str:
    if health.life is None:
        return f"unknown: {health.note}"
    if health.at_least:
        return f"at least {health.life:g} {health.unit}"
    return f"{health.life:g} {health.unit} ({health.low:g} to {health.high:g})"


def _blame(episode: Anomaly) -> str:
    return ", ".join(f"{part.sensor} {part.share:.0%}" for part in episode.sensors)


def _describe_notice(notice: Anomaly | Flood | Health) -> tuple[str, str]:
    if isinstance(notice, Anomaly):
        return "anomaly", f"{notice.ending or notice.event}, score {notice.score:,.1f}: {_blame(notice)}"
    if isinstance(notice, Flood):
        return "flood", f"{notice.event}, {notice.alarms:,} alarms" + f", like {notice.pattern}" * bool(notice.pattern)
    return "low life" if notice.alert else "health", describe_life(notice) + f"; {notice.action}" * bool(notice.action)


def _cells(output: Output) -> list[str]:
    if isinstance(output, Anomaly | Flood | Health):
        event, why = _describe_notice(output)
        return [event, f"{output.time:%Y-%m-%d %H:%M:%S}", output.source, "", "", "", why]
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
