"""The `forewarn` command: how it starts and ends."""

import atexit
import gc
import sys
from typing import NoReturn

from stream_app.cli.stopping import discard_output, stop_at_signals
from stream_app.errors import InputError


def main() -> None:
    # Imports and batches make many objects and few cycles; collecting as often as usual costs a tenth of the time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    stop_at_signals()  # before the imports, which Ctrl-C would end with a traceback
    from stream_app.cli.commands import app

    try:
        try:
            app(prog_name="forewarn")
        finally:
            sys.stdout.flush()  # at exit, a failure would be past handling
    except InputError as error:
        _fail(str(error), 2)
    except BrokenPipeError:
        _fail("", 1)
    except OSError as error:
        _fail(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.", 1)
    except MemoryError:
        _fail("Out of memory. Give less input at a time.", 1)


def _fail(message: str, status: int) -> NoReturn:
    from stream_app.cli.terminal import say

    discard_output(sys.stdout.fileno())  # or the flush at exit fails again
    try:
        if message:
            say(f"forewarn: {message}")
    except OSError:
        discard_output(sys.stderr.fileno())
    sys.exit(status)
