"""Options from `forewarn.toml` and `FOREWARN_*` variables. The command line wins, then variables, then the file."""

import os
import tomllib
from pathlib import Path
from typing import Any

from stream_app.errors import InputError

PREFIX = "FOREWARN_"


def config_path() -> Path:
    return Path(os.environ.get(f"{PREFIX}CONFIG", "forewarn.toml"))


def read_config_file() -> dict[str, Any]:
    path = config_path()
    if not path.exists() and f"{PREFIX}CONFIG" not in os.environ:
        return {}
    try:
        return _with_underscores(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None


def configured(command: str) -> dict[str, Any]:
    """The file's top level, then its table for the command, then the variables."""
    file = read_config_file()
    shared = {key: value for key, value in file.items() if not isinstance(value, dict)}
    own = file.get(command)
    variables = {
        name[len(PREFIX) :].lower(): value for name, value in os.environ.items() if name.startswith(PREFIX) and value
    }
    return shared | (own if isinstance(own, dict) else {}) | variables


def _with_underscores(table: dict[str, Any]) -> dict[str, Any]:
    return {
        key.replace("-", "_"): _with_underscores(value) if isinstance(value, dict) else value
        for key, value in table.items()
    }
