import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stream_app.cli.inputs import say_read
from stream_app.cli.options import options_of, reads_logs
from stream_app.cli.terminal import progress_bars, say
from stream_app.itemsets.settings import ItemsetSettings, LayoutSettings
from stream_app.options import updated

if TYPE_CHECKING:
    from stream_app.itemsets.finding import NamedItemsets

_TERMINAL_ROWS = 40


@reads_logs
@options_of("given", ItemsetSettings, LayoutSettings)
def itemsets(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="A FIMI file, baskets, a long or one-hot table or an alarm log; - for standard input."
        ),
    ],
    *,
    given: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Find the items or alarms that often come together."""
    from stream_app.files.opening import open_tables
    from stream_app.files.options import ReadOptions
    from stream_app.files.transactions import header_finder, read_transactions
    from stream_app.itemsets.finding import find

    settings, layout = updated(ItemsetSettings(), given), updated(LayoutSettings(), given)
    options = ReadOptions(**reading)
    with progress_bars() as progress, open_tables([file], options, header_finder(layout, options)) as tables:
        transactions, report = read_transactions(tables, layout, options, settings, progress)
    say_read(report)
    with progress_bars() as progress:
        found = find(transactions, settings, progress)
    if sys.stdout.isatty():
        _show(found)
    else:
        sys.stdout.buffer.writelines(found.lines())
    say(
        f"{len(found):,} {settings.kind} itemsets in {found.min_count:,} or more of {found.transactions:,} "
        f"transactions, by {found.algorithm}."
        + " Lower --min-count to find some." * (not len(found) and found.min_count > 1)
        + " Pipe the output to get all." * (sys.stdout.isatty() and len(found) > _TERMINAL_ROWS)
    )


def _show(found: "NamedItemsets") -> None:
    from stream_app.cli.display import print_table
    from stream_app.itemsets.finding import as_word

    rows = [
        [" ".join(as_word(found.names[item]) for item in found.items[start:end]),
         f"{count / found.transactions:.1%}", f"{count:,}"]
        for start, end, count in zip(found.starts, found.starts[1:], found.counts[:_TERMINAL_ROWS], strict=False)
    ]  # fmt: skip
    if rows:
        print_table(["Itemset", "Support", "Count"], rows, text_columns=1)
