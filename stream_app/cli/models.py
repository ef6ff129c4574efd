"""`forewarn models`: the registry of the live service."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from stream_app.cli.options import connects, options_of
from stream_app.cli.terminal import kafka_clients, say
from stream_app.engine.settings import SENSOR_GROUPS, EngineSettings, RetrainingSettings
from stream_app.errors import InputError, shorten
from stream_app.kafka.settings import InputSettings
from stream_app.records.durations import format_duration

if TYPE_CHECKING:
    from stream_app.kafka.registry import Activation, Registered, Registry

app = typer.Typer(
    help="See and choose the live service's models and settings.", no_args_is_help=True, rich_markup_mode=None
)
RuleIds = Annotated[list[str], typer.Argument(metavar="RULE...", help="Ids, as in predictions and `forewarn rules`.")]


@app.command("list")
@connects
def list_models(*, connection: dict[str, Any]) -> None:
    """List the models, oldest first."""
    with _open_registry(connection) as registry:
        models = [_summary(entry, registry) for entry in registry.models.values()]
    if not sys.stdout.isatty():
        _print_json(models)
        return
    from stream_app.cli.display import print_table

    rows = (
        [
            m["id"],
            "active" * m["active"],
            f"{m['registered']:%Y-%m-%d %H:%M}",
            m["origin"],
            m["window"],
            f"{m['rules']:,}",
        ]
        for m in models
    )
    print_table(["Model", "", "Registered (UTC)", "Origin", "Window", "Rules"], rows, text_columns=4)


@app.command()
@connects
def show(
    model_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="By default the model in use.")] = None,
    *,
    save: Annotated[Path | None, typer.Option("--save", "-o", help="Also write the model to this file.")] = None,
    connection: dict[str, Any],
) -> None:
    """Show a model, the settings in force and the latest retrainings."""
    from stream_app.files.model_file import save_model

    with _open_registry(connection) as registry:
        shown: dict[str, Any] = {
            "settings": registry.current.settings.flat(),
            "retrainings": [entry for entry in registry.retrainings if entry.result][-5:],
        }
        if chosen := model_id or registry.current.model:
            entry = registry.find(chosen)
            model = registry.load(entry.model)
            shown = _summary(entry, registry) | {"training": model.training} | shown
            if save:
                save_model(model, save)
        elif save:
            raise InputError("No model is in use yet, so there is none to save.")
    _print_json(shown)


@app.command()
@connects
def activate(
    chosen: Annotated[str, typer.Argument(metavar="ID|FILE", help="A model's id or its start, or a model file.")],
    *,
    connection: dict[str, Any],
) -> None:
    """Put a model in force on all workers, with no restart."""
    from stream_app.files.model_file import load_model
    from stream_app.kafka.registry import with_model
    from stream_app.kafka.topics import ensure_topics

    model = load_model(Path(chosen)) if Path(chosen).is_file() or not chosen.isalnum() else None
    if model:
        with kafka_clients(connection) as clients:
            ensure_topics(clients, ["models"])
    with _open_registry(connection) as registry:
        if model:
            registry.register(model, f"the file {Path(chosen).name}")
        model_id = model.id if model else registry.find(chosen).model
        _change(registry, "activated by hand", lambda current: with_model(current, model_id))


@app.command()
@connects
def rollback(*, connection: dict[str, Any]) -> None:
    """Return to the model that was in use before this one."""
    from stream_app.kafka.registry import rolled_back

    with _open_registry(connection) as registry:
        _change(registry, "rolled back", rolled_back)


@app.command()
@connects
def block(rules: RuleIds, *, connection: dict[str, Any]) -> None:
    """Stop rules from firing, in this model and every later one."""
    with _open_registry(connection) as registry:
        known = {rule.id for rule in registry.load(registry.current.model).rules} if registry.current.model else set()
        _require_known(rules, known | set(registry.current.settings.engine.block), "The model in use has no rule")
        _change_settings(registry, "rules blocked", lambda now: {"block": sorted({*now.settings.engine.block, *rules})})


@app.command()
@connects
def unblock(rules: RuleIds, *, connection: dict[str, Any]) -> None:
    """Let blocked rules fire again."""
    with _open_registry(connection) as registry:
        _require_known(rules, set(registry.current.settings.engine.block), "There is no blocked rule")
        _change_settings(
            registry, "rules unblocked", lambda now: {"block": sorted(set(now.settings.engine.block) - set(rules))}
        )


@app.command("set")
@connects
@options_of("given", EngineSettings, RetrainingSettings, InputSettings, *SENSOR_GROUPS, leave_out={"block"})
def set_settings(*, given: dict[str, Any], connection: dict[str, Any]) -> None:
    """Change settings on all workers, with no restart."""
    with _open_registry(connection) as registry:
        _change_settings(registry, "settings changed", lambda now: given)


@contextmanager
def _open_registry(connection: dict[str, Any]) -> Iterator["Registry"]:
    from stream_app.kafka.registry import Registry
    from stream_app.kafka.topics import partition_counts

    with kafka_clients(connection) as clients:
        if (topic := clients.connection.name("models")) not in partition_counts(clients):
            raise InputError(f"There is no topic {topic}. Start a worker first, or check --prefix.")
        with closing(Registry(clients)) as registry:
            registry.sync()
            yield registry


def _summary(entry: "Registered", registry: "Registry") -> dict[str, Any]:
    return {
        "id": entry.model,
        "active": entry.model == registry.current.model,
        "registered": entry.time,
        "origin": entry.origin,
        "window": format_duration(entry.window),
        "rules": entry.rules,
    }


def _require_known(rules: list[str], known: set[str], problem: str) -> None:
    if unknown := [rule for rule in rules if rule not in known]:
        raise InputError(
            f"{problem} {shorten(unknown[0])}. `forewarn models show -o FILE` and `forewarn rules FILE` give the ids."
        )


def _change_settings(registry: "Registry", reason: str, changes: Callable[["Activation"], dict[str, Any]]) -> None:
    _change(registry, reason, lambda now: msgspec.structs.replace(now, settings=now.settings.updated(changes(now))))


def _change(registry: "Registry", reason: str, edit: Callable[["Activation"], "Activation"]) -> None:
    activation = registry.change(reason, edit)
    say(f"Model {activation.model or '(none yet)'} is in force. Workers follow within seconds.")
    if not sys.stdout.isatty():
        _print_json(
            {"activation": activation.number, "model": activation.model, "settings": activation.settings.flat()}
        )


def _print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(value)) + b"\n")
