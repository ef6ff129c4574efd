"""A full disk, a signal or a closed pipe leaves no half-written file and no traceback."""

import gzip
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support import FOREWARN, forewarn

resource = pytest.importorskip("resource")

# A command that drafts a file and a scratch copy, and then does what KeyboardInterrupt cannot end.
BUSY = """
import sys
from contextlib import ExitStack
from pathlib import Path

from stream_app.cli import main
from stream_app.cli.commands import app


@app.command()
def busy(how: str):
    import numba

    from stream_app.files.atomic import replacing
    from stream_app.files.unpacking import Scratch
    from stream_app.threads import in_parallel

    def for_ever(number):
        while number > 0:
            number = number % 7 + 1
        return number

    spin = numba.njit(nogil=True)(for_ever)
    with replacing(Path("out")) as stream, ExitStack() as cleanup:
        stream.write(b"half")
        Scratch(cleanup).new_path().write_text("copy")
        spin(0)
        print("ready", flush=True)
        while how == "compiling":
            numba.njit(for_ever)(0)
        spin(1) if how == "kernel" else list(in_parallel(spin, [1, 1]))


main()
"""


@pytest.fixture
def scratch(monkeypatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    return folder


def files_of_at_most(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize(
    ("how", "number"), [("kernel", signal.SIGINT), ("threads", signal.SIGTERM), ("compiling", signal.SIGINT)]
)
def test_a_signal_ends_any_work_and_leaves_the_old_file(scratch, how, number):
    Path("out").write_text("old")
    with subprocess.Popen(
        [sys.executable, "-c", BUSY, "busy", how], stdout=subprocess.PIPE, stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:  # fmt: skip
        try:
            assert process.stdout.readline() == b"ready\n"
            assert (len(list(Path().iterdir())), len(list(scratch.iterdir()))) == (2, 1)
            time.sleep(0.1)
            process.send_signal(number)
            assert (process.communicate(timeout=60)[1], process.returncode) == (b"", 128 + number)
        finally:
            process.kill()
    assert ([path.read_text() for path in Path().iterdir()], list(scratch.iterdir())) == (["old"], [])


def test_ctrl_c_during_the_first_imports_ends_in_silence():
    Path("typer.py").write_text("import os, signal, time\nos.kill(os.getpid(), signal.SIGINT)\ntime.sleep(60)\n")
    done = subprocess.run(
        [sys.executable, "-m", "stream_app", "--help"], capture_output=True, timeout=120,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )  # fmt: skip
    assert (done.stderr, done.returncode) == (b"", 128 + signal.SIGINT)


def test_a_file_that_does_not_fit_leaves_the_old_one():
    Path("out").write_text("old")
    done = forewarn("simulate", "--alarms", 1000, "-o", "out", status=2, preexec_fn=files_of_at_most(1000))
    assert "Cannot write" in done.stderr
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


def test_no_room_to_unpack_is_not_blamed_on_the_file(scratch):
    Path("log.gz").write_bytes(gzip.compress(b"time,source,alarm\n" + b"1772370725,a,b\n" * 10_000))
    assert "set TMPDIR" in forewarn("inspect", "log.gz", status=2, preexec_fn=files_of_at_most(1000)).stderr
    assert not list(scratch.iterdir())


# The first writes less than a buffer holds, and so fails only as it ends.
@pytest.mark.parametrize("command", [["schema", "outcome"], ["simulate", "--alarms", "1000"]])
def test_output_with_nowhere_to_go_ends_in_a_line_or_in_silence(scratch, command):
    def ending(output):
        done = subprocess.run([*FOREWARN, *command], stdout=output, stderr=subprocess.PIPE, text=True, timeout=300)
        return done.returncode, done.stderr

    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as closed, Path("/dev/full").open("wb") as full:
        assert ending(closed) == (1, "")
        assert ending(full) == (1, "forewarn: No space left on device.\n")
