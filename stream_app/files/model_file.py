"""Models on disk."""

from pathlib import Path

from stream_app.engine.model import FORMAT_VERSION, Model
from stream_app.errors import InputError
from stream_app.files.atomic import replacing
from stream_app.records.envelope import HEADER_BYTES, read_header

MAX_MODEL_BYTES = 1 << 30


def save_model(model: Model, path: Path) -> None:
    with replacing(path) as stream:
        stream.write(model.to_bytes())


def load_model(path: Path) -> Model:
    try:
        _check_size(path.stat().st_size)
        with path.open("rb") as stream:
            stored = bytearray(stream.read(HEADER_BYTES))
            read_header("model", FORMAT_VERSION, bytes(stored))
            while block := stream.read(1 << 20):  # a pipe does not tell its size
                stored += block
                _check_size(len(stored))
        return Model.from_bytes(bytes(stored))
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"Cannot load {path}: {error}. `forewarn train` makes a new model.") from None


def _check_size(size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise InputError(f"it is larger than a model can be ({MAX_MODEL_BYTES >> 30} GiB)")
