"""A worker's log: a JSON object a line, or plain lines on a terminal. Secrets are blotted out."""

import logging
import sys
from collections.abc import Iterable
from datetime import UTC, datetime

import msgspec

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "data"}


class Formatter(logging.Formatter):
    def __init__(self, secrets: Iterable[str], as_json: bool) -> None:
        super().__init__()
        self._secrets, self._as_json = [secret for secret in secrets if secret], as_json

    def format(self, record: logging.LogRecord) -> str:
        details = {name: value for name, value in vars(record).items() if name not in _STANDARD}
        if record.exc_info:
            details["exception"] = self.formatException(record.exc_info)
        details = {name: self._blot(value) if isinstance(value, str) else value for name, value in details.items()}
        time, message = datetime.fromtimestamp(record.created, UTC), self._blot(record.getMessage())
        if self._as_json:
            fields = {"time": time, "level": record.levelname.lower(), "logger": record.name, "message": message}
            return msgspec.json.encode(fields | details, enc_hook=lambda value: self._blot(str(value))).decode()
        return " ".join(
            [
                f"{time:%H:%M:%S} {record.levelname:7} {message}",
                *(f"{name}={value!r}" for name, value in details.items()),
            ]
        )

    def _blot(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text


def set_up_logging(secrets: Iterable[str]) -> None:
    handler = logging.StreamHandler(sys.__stderr__)
    handler.setFormatter(Formatter(secrets, as_json=not (sys.__stderr__ and sys.__stderr__.isatty())))
    root = logging.getLogger()
    # Faust lowers the root to DEBUG for its spinner, and keeps the level asked for on its first handler.
    root.setLevel(max([root.level, *(first.level for first in root.handlers[:1])]) or logging.WARNING)
    root.handlers = [handler]
    own = logging.getLogger("forewarn")
    own.handlers, own.propagate = [], True
    own.setLevel(logging.INFO)
