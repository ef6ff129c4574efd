import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from stream_app.cli.inputs import read_alarm_logs
from stream_app.cli.options import options_of, reads_logs
from stream_app.cli.terminal import say
from stream_app.options import updated
from stream_app.records.durations import parse_duration
from stream_app.sequences.settings import SequenceSettings

_TERMINAL_ROWS = 40


@reads_logs
@options_of("given", SequenceSettings)
def sequences(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Alarm logs, or one file in cSPADE's format.")],
    *,
    term: Annotated[
        str, typer.Option("--term", "--window", help="In a log, a source's alarms within so long are one term.")
    ] = "10m",
    given: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Find the sequences of alarms that many sources share."""
    from stream_app.files.export import write_columns
    from stream_app.files.sequences import is_sequence_file, read_sequence_file
    from stream_app.sequences.mining import in_windows, mine_sequences

    settings, length = updated(SequenceSettings(), given), parse_duration(term, "window")
    is_ready = len(files) == 1 and is_sequence_file(files[0])
    found = mine_sequences(
        read_sequence_file(files[0]) if is_ready else in_windows(read_alarm_logs(files, reading), length), settings
    )
    if sys.stdout.isatty():
        from stream_app.cli.display import print_table

        rows = zip(found.sequence[:_TERMINAL_ROWS], found.support, found.count, strict=False)
        print_table(
            ["Sequence", "Support", "Count"],
            ([text, f"{share:.1%}", f"{count:,}"] for text, share, count in rows),
            text_columns=1,
        )
    else:
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        write_columns(vars(found), sys.stdout)
    cut = " Pipe the output to get all." * (sys.stdout.isatty() and len(found.count) > _TERMINAL_ROWS)
    say(f"{len(found.count):,} frequent sequences.{cut}")
