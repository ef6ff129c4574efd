"""The parts of a model file: taking one, and replacing one while the others are kept."""

from pathlib import Path
from typing import Any

import msgspec

from stream_app.engine.model import Model
from stream_app.errors import InputError
from stream_app.files.model_file import load_model, save_model
from stream_app.life.model import LifeModel
from stream_app.records.durations import MINUTE


def life_of(model: Model, name: str) -> LifeModel:
    if model.life is None:
        raise InputError(f"{name} has no life model. `forewarn life train` adds one.")
    return model.life


def model_to_update(path: Path) -> Model | None:
    """The model at `path`, if there is one. Call it before long work too: it refuses a file that is no model."""
    if not path.is_file() or not path.stat().st_size:
        return None
    try:
        return load_model(path)
    except InputError as error:
        raise InputError(f"{error} It is left as it is: remove it, or give another name for the output.") from None


def with_parts(old: Model | None, **parts: Any) -> tuple[Model, list[str]]:
    """`old`, or an empty model, with these fields of `Model`; and what to tell users of the other parts."""
    model = msgspec.structs.replace(old or Model.without_rules(10 * MINUTE), **parts)
    remarks = []
    if old and old.policy and old.life and old.life != model.life and "policy" not in parts:
        model = msgspec.structs.replace(model, policy=None)
        remarks.append("Dropped the policy, which was fitted for the old life model. Fit it again.")
    names = {"rules": "rules", "floods": "flood patterns", "life": "life model", "policy": "policy"}
    if kept := [name for field, name in names.items() if field not in parts and getattr(model, field)]:
        remarks.insert(0, f"Kept the {' and the '.join(kept)} of the existing model.")
    return model, remarks


def replace_parts(path: Path, **parts: Any) -> tuple[Model, list[str]]:
    """Write these fields of `Model` into the file at `path`, or into a new one."""
    model, remarks = with_parts(model_to_update(path), **parts)
    save_model(model, path)
    return model, remarks
