from pathlib import Path
from typing import Annotated

import typer

from stream_app.errors import InputError, shorten


def schema(
    message: Annotated[
        str | None, typer.Argument(metavar="[MESSAGE]", help="Such as alarm or prediction. By default all, by name.")
    ] = None,
    folder: Annotated[Path | None, typer.Option(help="Write NAME.schema.json for each into this folder.")] = None,
) -> None:
    """Print the JSON Schemas of the messages, in and out."""
    import json

    from stream_app.files.atomic import replacing
    from stream_app.records.schemas import schemas

    chosen = schemas()
    if message is not None:
        message = message.lower()
        if message not in chosen:
            raise InputError(f"There is no message {shorten(message)}. Give one of {', '.join(chosen)}.")
        chosen = {message: chosen[message]}
    if not folder:
        print(json.dumps(chosen[message] if message else chosen, indent=2))
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Give another --folder.") from None
    for name, content in chosen.items():
        with replacing(folder / f"{name}.schema.json") as stream:
            stream.write(json.dumps(content, indent=2).encode() + b"\n")
