"""Ctrl-C, and other signals to stop.

Python would raise KeyboardInterrupt, but only once a kernel has returned and every thread has ended; and the compiler
swallows it. So a thread of its own hears the signal and ends the process. Servers set their own handlers over these.
"""

import os
import signal
import socket
import threading
from contextlib import suppress

from stream_app.files.unfinished import abandon_all

_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_ERRORS = 2
_SHOW_CURSOR = b"\x1b[?25h\n"  # progress bars hide it


def stop_at_signals() -> None:
    heard, told = socket.socketpair()
    told.setblocking(False)
    signal.set_wakeup_fd(told.fileno())
    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda number, _: told.send(bytes([number])))  # for when a server has the wakeup
    threading.Thread(target=_wait, args=[heard], name="signals", daemon=True).start()


def discard_output(descriptor: int) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def _wait(heard: socket.socket) -> None:
    while (number := heard.recv(1)[0]) not in _SIGNALS:
        pass
    with suppress(OSError):
        if os.isatty(_ERRORS):
            os.write(_ERRORS, _SHOW_CURSOR)
        discard_output(_ERRORS)  # the work goes on for a moment, and would miss its files
    abandon_all()
    os._exit(128 + number)
