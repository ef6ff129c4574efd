"""The subcommands, and their defaults. Each imports what is heavy only when it runs."""

from difflib import get_close_matches
from typing import Annotated, Any

import typer

from stream_app.cli import (
    audit,
    demo,
    evaluate,
    inspect,
    itemsets,
    life,
    models,
    policy,
    publish,
    replay,
    rules,
    schema,
    score,
    sequences,
    simulate,
    tail,
    train,
    worker,
)
from stream_app.cli.terminal import show_log_messages
from stream_app.config import as_typed, config_path, configured, read_config_file
from stream_app.errors import InputError
from stream_app.kafka.settings import Connection

app = typer.Typer(
    help="Timed, explained predictions from a plant's alarms. Start with `forewarn demo`.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    demo.demo,
    simulate.simulate,
    inspect.inspect,
    train.train,
    rules.rules,
    evaluate.evaluate,
    replay.replay,
    score.score,
    audit.audit,
    itemsets.itemsets,
    sequences.sequences,
    publish.publish,
    worker.worker,
    tail.tail,
    schema.schema,
):
    app.command()(command)
app.add_typer(life.app, name="life")
app.add_typer(policy.app, name="policy")
app.add_typer(models.app, name="models")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"forewarn {version('forewarn')}")
        raise typer.Exit


@app.callback()
def _apply_configuration(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    show_log_messages()
    commands = context.command.commands  # type: ignore[attr-defined]
    options = {name: {option.name for option in _parameters(command)} for name, command in commands.items()}
    _refuse_unknown(read_config_file(), set().union(*options.values()), options)
    name = context.invoked_subcommand or ""
    defaults: dict[str, Any] = {key: as_typed(value) for key, value in configured(name).items()}
    lists = {parameter.name for parameter in _parameters(commands[name]) if parameter.multiple}
    defaults |= {key: [defaults[key]] for key in lists & defaults.keys()}
    # `models set` changes only what its own command line names.
    connection = {key: value for key, value in defaults.items() if key in Connection.__struct_fields__}
    subcommands = dict.fromkeys(getattr(commands[name], "commands", ()), defaults)
    context.default_map = {
        name: subcommands or defaults,
        "models": dict.fromkeys(commands["models"].commands, connection),
    }


def _parameters(command: Any) -> list[Any]:
    return [parameter for part in (command, *getattr(command, "commands", {}).values()) for parameter in part.params]


def _refuse_unknown(table: dict[str, Any], known: set[str], tables: dict[str, set[str]]) -> None:
    for key, value in table.items():
        if isinstance(value, dict) and key in tables:
            _refuse_unknown(value, tables[key], {})
        elif isinstance(value, dict) or key not in known:
            near = get_close_matches(key, known | set(tables), 1)
            raise InputError(
                f"{config_path()} has an unknown option {key!r}." + (f" Is it {near[0]!r}?" if near else "")
            )
