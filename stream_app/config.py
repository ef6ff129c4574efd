"""Options from `forewarn.toml` and `FOREWARN_*` variables. The command line wins, then variables, then the file."""

import os
import tomllib
from collections.abc import Container
from pathlib import Path
from typing import Any

from stream_app.errors import InputError

PREFIX = "FOREWARN_"
ALARM_LOGS, SENSOR_READINGS = "alarm_logs", "sensor_readings"
# A plant's alarms and readings come from different systems, whose columns have different names.
_READERS = {
    ALARM_LOGS: ("train", "evaluate", "replay", "audit", "sequences", "itemsets", "publish"),
    SENSOR_READINGS: ("score",),
}


def config_path() -> Path:
    return Path(os.environ.get(f"{PREFIX}CONFIG", "forewarn.toml"))


def read_config_file() -> dict[str, Any]:
    """To check its names. Those in the table of a kind of file must be options of `inspect`, and are moved there."""
    file = _read_file()
    for kind in _READERS:
        if isinstance(file.get(kind), dict):
            file["inspect"] = file.pop(kind) | _table(file, "inspect")
    return file


def configured(command: str, kind: str | None = None) -> dict[str, Any]:
    """The file's top level, its table for the kind of file that the command reads, the command's, and the variables."""
    file = _read_file()
    shared = {key: value for key, value in file.items() if not isinstance(value, dict)}
    kind = kind or next((kind for kind, commands in _READERS.items() if command in commands), "")
    variables = {
        name[len(PREFIX) :].lower(): value for name, value in os.environ.items() if name.startswith(PREFIX) and value
    }
    return shared | _table(file, kind) | _table(file, command) | variables


def for_readings(given: dict[str, Any]) -> dict[str, Any]:
    """A command's options as they apply to readings: the file's table for those takes the place of that for alarms."""
    file = _read_file()
    for_alarms = {name: as_typed(value) for name, value in _table(file, ALARM_LOGS).items()}
    own = {name: as_typed(value) for name, value in _table(file, SENSOR_READINGS).items()}
    return own | {name: value for name, value in given.items() if for_alarms.get(name) != value}


def with_options(text: str, kind: str, options: dict[str, Any]) -> tuple[str, list[str]]:
    """The file's text with these options in a kind's table, and a line for each change. All else stays as written."""
    import tomlkit

    def spelling(name: str, table: Container[str]) -> str:
        return name if name in table else name.replace("_", "-")

    document = tomlkit.parse(text)
    table = document.setdefault(spelling(kind, document), tomlkit.table())
    changes = []
    for name, value in options.items():
        key = spelling(name, table)
        if key not in table or as_typed(table[key]) != as_typed(value):
            was = f"  (was {tomlkit.item(table[key]).as_string()})" if key in table else ""
            table[key] = value
            changes.append(f"{key} = {tomlkit.item(value).as_string()}{was}")
    return tomlkit.dumps(document), changes


def as_typed(value: Any) -> str:
    """A value as the command line would give it."""
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _read_file() -> dict[str, Any]:
    path = config_path()
    if not path.exists() and f"{PREFIX}CONFIG" not in os.environ:
        return {}
    try:
        return _with_underscores(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None


def _table(file: dict[str, Any], name: str) -> dict[str, Any]:
    table = file.get(name)
    return table if isinstance(table, dict) else {}


def _with_underscores(table: dict[str, Any]) -> dict[str, Any]:
    return {
        key.replace("-", "_"): _with_underscores(value) if isinstance(value, dict) else value
        for key, value in table.items()
    }
