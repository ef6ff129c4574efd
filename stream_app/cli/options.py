"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from stream_app.kafka.settings import Connection
from stream_app.options import describe

Logs = Annotated[
    list[Path], typer.Argument(metavar="LOG...", help="Files or folders of alarm logs, or - for standard input.")
]
Maintenance = Annotated[Path | None, typer.Option(help="A maintenance log with time, source and action columns.")]
Seed = Annotated[int, typer.Option(min=0, help="Another seed gives another log of the same plant.")]


def text_option(help_text: str, metavar: str) -> Any:
    return Annotated[str | None, typer.Option(help=help_text, metavar=metavar)]


def list_option(help_text: str, metavar: str) -> Any:
    """For an `option_group`. Its parts may have commas between, or each the option before it."""
    return Annotated[list[str] | None, typer.Option(help=help_text, metavar=metavar)]


def option_group(name: str, options: dict[str, Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these options. It gets those that are set as a dict, in its parameter `name`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_group(**given: Any) -> None:
            group = {option: value for option in options if (value := given.pop(option)) is not None}
            group |= {option: ",".join(value) for option, value in group.items() if isinstance(value, list)}
            command(**given, **{name: group})

        own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != name]
        added = [
            inspect.Parameter(option, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for option, annotation in options.items()
        ]
        with_group.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
        with_group.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
        return with_group

    return decorate


def options_of(
    name: str, *groups: type[msgspec.Struct], leave_out: Collection[str] = ()
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """An `option_group` of the fields of settings structs. The structs convert and check the values."""
    options = {}
    for group in groups:
        helps = describe(group)
        for field in msgspec.structs.fields(group):
            default = ",".join(map(str, field.default)) if isinstance(field.default, tuple) else field.default
            if isinstance(default, bool):
                flag = typer.Option(f"--{field.name.replace('_', '-')}", help=helps[field.name])
                options[field.name] = Annotated[bool | None, flag]
            else:
                kind = list_option if isinstance(field.default, tuple) else text_option
                options[field.name] = kind(helps[field.name] + f"  [default: {default}]" * bool(default), "VALUE")
    return option_group(name, {option: annotation for option, annotation in options.items() if option not in leave_out})


connects = options_of("connection", Connection)

_TABLE_OPTIONS = {
    "time": list_option("The time column, or DATE,TIME.", "COLUMNS"),
    "source": list_option("The source columns; @file for the file's name, @plant for one source.", "COLUMNS"),
    "area": text_option("The column with a source's area; none to ignore one.", "COLUMN"),
}
_ALARM_OPTIONS = {
    "alarm": list_option("The columns that name an alarm, with commas between.", "COLUMNS"),
    "state": text_option("The column that tells onsets from clears; none to take every row.", "COLUMN"),
    "onset": list_option("The states that mean an onset, if they are unusual ones.", "VALUES"),
    "priority": text_option("The column with an alarm's priority; none to ignore one.", "COLUMN"),
    "clear_time": list_option("The column in which an onset's row says when it ended; none to ignore one.", "COLUMNS"),
}
_READING_OPTIONS = {
    "ignore": list_option("Columns of numbers that are no sensors, with commas between.", "COLUMNS"),
    "channel": text_option("The column that names the sensor, where each row has one value.", "COLUMN"),
    "value": text_option("The column with that value.", "COLUMN"),
    "cycle": text_option("The column that counts a unit's cycles.", "COLUMN"),
}
SPELLING_OPTIONS = {
    "time_format": text_option("day-first, month-first, year-first, seconds, milliseconds or excel.", "FORMAT"),
    "timezone": text_option("The zone of times that have no offset, such as Europe/Berlin.  [default: UTC]", "ZONE"),
    "decimal": text_option("point or comma: the decimal mark, if numbers such as 1.234 leave it open.", "MARK"),
    "sheet": text_option("The sheets to read from a workbook, if it is not evident.", "NAMES"),
    "encoding": text_option("The files' encoding, if not UTF-8, UTF-16 or Windows-1252.", "NAME"),
}
reads_logs = option_group("reading", _TABLE_OPTIONS | _ALARM_OPTIONS | SPELLING_OPTIONS)
reads_readings = option_group("reading", _TABLE_OPTIONS | _READING_OPTIONS | SPELLING_OPTIONS)
reads_both = option_group("reading", _TABLE_OPTIONS | _ALARM_OPTIONS | _READING_OPTIONS | SPELLING_OPTIONS)
