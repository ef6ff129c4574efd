"""`forewarn inspect`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from stream_app.cli.options import reads_both
from stream_app.cli.terminal import printable, progress_bars, say
from stream_app.config import ALARM_LOGS, SENSOR_READINGS, as_typed, config_path, configured, with_options

if TYPE_CHECKING:
    from stream_app.files.inspection import File, Inspection

_SENSORS_SHOWN = 6


@reads_both
def inspect(
    context: typer.Context,
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Alarm logs or readings; - for standard input.")
    ],
    reading: dict[str, Any],
    read_as: Annotated[
        str | None, typer.Option(metavar="KIND", help="alarms or readings, if the columns do not show which.")
    ] = None,
    save: Annotated[bool, typer.Option("--save", help="Keep the columns and formats in forewarn.toml.")] = False,
) -> None:
    """Show how files will be read: their columns, first rows, and what is skipped."""
    from stream_app.files.inspection import READINGS, inspect_files
    from stream_app.files.options import ReadOptions

    def options_for(kind: str) -> ReadOptions:
        given: dict[str, Any] = {name: as_typed(value) for name, value in configured("inspect", kind).items()}
        given |= {name: value for name, value in reading.items() if _is_typed(context, name)}
        return ReadOptions(**{name: value for name, value in given.items() if name in ReadOptions.__dataclass_fields__})

    with progress_bars() as progress:
        found, report = inspect_files(files, options_for(ALARM_LOGS), options_for(SENSOR_READINGS), read_as, progress)
    if sys.stdout.isatty():
        _show(found)
    else:
        sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(found)) + b"\n")
    for line in (*found.problems, report.summary()):
        say(line)
    if save:
        _save(SENSOR_READINGS if found.kind == READINGS else ALARM_LOGS, found.options)


def _save(kind: str, options: dict[str, Any]) -> None:
    from stream_app.files.atomic import replacing

    path = config_path()
    text, changes = with_options(path.read_bytes().decode("utf-8-sig") if path.exists() else "", kind, options)
    if changes:
        with replacing(path) as stream:
            stream.write(text.encode())
    say(f"Saved in {path}:" if changes else f"{path} says all this already.")
    for change in changes:
        say(f"  {change}")


def _is_typed(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


def _show(found: "Inspection") -> None:
    from stream_app.cli.display import print_table

    shapes: dict[object, list[File]] = {}
    for file in found.files:
        shapes.setdefault((file.form, *(column.name for column in file.columns)), []).append(file)
    for file, *alike in shapes.values():
        print(printable(f"{file.name}{f' and {len(alike):,} more like it' * bool(alike)}: {file.form}"))
        rows = ([column.name, ", ".join(column.roles) or "-", " | ".join(column.examples)] for column in file.columns)
        print_table(["Column", "Used as", "Values"], rows, text_columns=3)
    flat = [_flat(row) for row in found.first_rows]
    headings = list(dict.fromkeys(heading for row in flat for heading in row))[: 2 + _SENSORS_SHOWN]
    print(f"The first {found.kind}:")
    print_table(
        [printable(heading) for heading in headings],
        ([row.get(heading, "") for heading in headings] for row in flat),
        text_columns=len(headings),
    )
    span = f", {found.first} to {found.last}" * bool(found.first)
    print(
        f"Sources: {found.sources:,}, {'alarm types' if found.kind == 'alarms' else 'sensors'}: {found.names:,}{span}"
    )


def _flat(row: dict[str, Any]) -> dict[str, str]:
    known = {name.capitalize(): value for name, value in row.items() if name != "values" and value is not None}
    return known | {name: f"{value:.10g}" for name, value in row.get("values", {}).items()}
