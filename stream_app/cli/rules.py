import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from stream_app.cli.terminal import say

_TERMINAL_ROWS = 40


def rules(
    path: Annotated[Path, typer.Argument(metavar="MODEL")],
    predicts: Annotated[str, typer.Option(help="Only rules for this alarm; * and ? are wildcards.")] = "*",
    because: Annotated[str, typer.Option(help="Only rules that ask for this alarm; * and ? are wildcards.")] = "*",
    horizon: Annotated[str | None, typer.Option(help="Only rules with this horizon.")] = None,
    precision: Annotated[
        float, typer.Option("--min-precision", min=0, max=1, help="Only rules at least this precise.")
    ] = 0,
    new: Annotated[
        bool, typer.Option("--new", help="Only rules that predict an alarm that they do not ask for.")
    ] = False,
    sort: Annotated[
        Literal["weight", "support", "precision", "recall", "f_beta", "lift"] | None,
        typer.Option(help="Highest first.  [default: the most convincing first]"),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=0, help=f"At most so many.  [default: all; {_TERMINAL_ROWS} on a terminal]")
    ] = None,
) -> None:
    """List and filter a model's rules."""
    from stream_app.files.model_file import load_model
    from stream_app.rules.course import matches

    model = load_model(path)
    chosen = [
        rule
        for rule in model.rules
        if matches(rule.alarm, predicts)
        and any(matches(item.alarm, because) for item in rule.items)
        and horizon in (None, str(rule.horizon))
        and rule.precision >= precision
        and not (new and any(item.alarm == rule.alarm for item in rule.items))
    ]
    if sort:
        chosen.sort(key=lambda rule: -getattr(rule, sort))
    shown = chosen[: _TERMINAL_ROWS if limit is None and sys.stdout.isatty() else limit]
    if sys.stdout.isatty():
        from stream_app.cli.display import print_rules

        print_rules(shown, model.window)
    else:
        from stream_app.files.export import rule_columns, write_columns

        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        write_columns(rule_columns(shown), sys.stdout)
    more = f" --limit {len(chosen)} shows all that match." if len(shown) < len(chosen) else ""
    say(f"{len(shown):,} of the {len(model.rules):,} rules of model {model.id}.{more}")
