"""Models on disk."""

from pathlib import Path

from stream_app.engine.model import Model
from stream_app.errors import InputError
from stream_app.files.atomic import replacing

MAX_MODEL_BYTES = 1 << 30


def save_model(model: Model, path: Path) -> None:
    with replacing(path) as stream:
        stream.write(model.to_bytes())


def load_model(path: Path) -> Model:
    try:
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise InputError("it is larger than a model can be (1 GiB)")
        return Model.from_bytes(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"Cannot load {path}: {error}. `forewarn train` makes a new model.") from None
