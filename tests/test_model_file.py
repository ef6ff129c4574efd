import os

import msgspec
import pytest

from stream_app.engine.model import FORMAT_VERSION, Model
from stream_app.errors import InputError
from stream_app.files.model_file import load_model, save_model
from stream_app.records.envelope import checksum, seal, unseal


def test_a_model_comes_back_whole(plant_model, model_file):
    assert load_model(model_file) == plant_model
    assert load_model(model_file).id == plant_model.id


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda stored: stored[:-20], "damaged or cut short"),
        (lambda stored: stored.replace(b"SEAL_LEAK", b"SEAL_LEAC", 1), "damaged or cut short"),
        (lambda stored: b"", "not a Forewarn model"),
        (lambda stored: b"\x80\x04cos\nsystem\n.", "not a Forewarn model"),
        (lambda stored: seal("model", FORMAT_VERSION + 1, b"{}"), "newer Forewarn.*Upgrade"),
        (lambda stored: seal("model", FORMAT_VERSION, b"\x81\xa6window\x00"), "damaged.*window"),
        (lambda stored: seal("model", FORMAT_VERSION, b"\x81\xa1x" + b"\x91" * 100_000), "damaged"),
    ],
)
def test_a_damaged_or_newer_model_gets_a_clear_error(model_file, tmp_path, damage, message):
    (tmp_path / "bad.fw").write_bytes(damage(model_file.read_bytes()))
    with pytest.raises(InputError, match=f"bad.fw: .*{message}"):
        load_model(tmp_path / "bad.fw")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(plant_model, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "m.fw").write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(InputError, match="No space left"):
        save_model(plant_model, tmp_path / "m.fw")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("m.fw", "old")]


def test_a_model_stored_without_a_later_field_keeps_its_id(plant_model):
    content = msgspec.msgpack.decode(unseal("model", FORMAT_VERSION, plant_model.to_bytes()))
    del content["areas"]
    stored = seal("model", FORMAT_VERSION, msgspec.msgpack.encode(content))
    loaded = Model.from_bytes(stored)
    assert (loaded.id, loaded.to_bytes()) == (checksum(stored)[:12], stored)
    assert msgspec.structs.replace(loaded, rules=[]).id != loaded.id
