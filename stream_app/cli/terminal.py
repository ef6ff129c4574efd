"""What people read on standard error: messages and progress bars."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from stream_app.kafka.settings import Connection
from stream_app.options import updated
from stream_app.progress import Progress, unwatched

if TYPE_CHECKING:
    from stream_app.kafka.clients import Clients


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that none reaches the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def say(message: str = "") -> None:
    print(printable(message), file=sys.stderr, flush=True)


class _Sayer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def show_log_messages() -> None:
    logger = logging.getLogger("forewarn")
    logger.handlers, logger.propagate = [_Sayer()], False
    logger.setLevel(logging.INFO)


@contextmanager
def progress_bars(wanted: bool = True) -> Iterator[Progress]:
    """A bar for each step on a terminal, gone when the work is done."""
    if not (wanted and sys.stderr.isatty()):
        yield unwatched
        return
    from rich.console import Console
    from rich.progress import Progress as Bars

    with Bars(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        tasks: dict[str, Any] = {}

        def update(step: str, done: float) -> None:
            if step not in tasks:
                tasks[step] = bars.add_task(step, total=1)
            bars.update(tasks[step], completed=done)

        yield update


def announce_console(url: str) -> None:
    say(f"The console is at {url} until Ctrl-C.")


@contextmanager
def kafka_clients(connection: dict[str, Any]) -> Iterator["Clients"]:
    from stream_app.kafka.clients import Clients

    clients = Clients(updated(Connection(), connection))
    with clients.explaining():
        yield clients
