"""Folders, pipes and packed files into plain files that can be read more than once."""

import errno
import lzma
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import NamedTuple

import pyarrow as pa

from stream_app.errors import InputError
from stream_app.files.limits import MAX_FILES, check_expansion
from stream_app.files.unfinished import unfinished

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d1AY",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "xz": rb"\xfd7zXZ",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "workbook": rb"\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1",
    "archive": rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]",
}
_CODECS = ("gzip", "bz2", "zstd", "xz")
_PACKED_SUFFIX = r"(\.(gz|bz2|zst|xz))?"
_TABLE_NAME = re.compile(
    rf"(?!readme|licen[cs]e|~\$).*\.(csv|tsv|tab|psv|txt|log|dat|json|jsonl|ndjson|parquet|pq|xls[xmb]?|ods|zip)"
    rf"{_PACKED_SUFFIX}",
    re.IGNORECASE,
)
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_CHUNK = 1 << 20


class PlainFile(NamedTuple):
    path: Path
    name: str  # as users know it
    kind: str  # text, workbook or parquet

    @property
    def stem(self) -> str:
        return PurePath(re.sub(f"{_PACKED_SUFFIX}$", "", self.name, flags=re.IGNORECASE)).stem


class Scratch:
    """A private folder for copies, made when first needed."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup, self._count = cleanup, 0
        self._folder: Path | None = None

    def new_path(self) -> Path:
        if not self._folder:
            self._folder = self._cleanup.enter_context(unfinished(lambda: Path(tempfile.mkdtemp(prefix="forewarn-"))))
        self._count += 1
        return self._folder / str(self._count)


def plain_files(path: Path, scratch: Scratch) -> Iterator[PlainFile]:
    """A file is known by its content, whatever its name; in a folder or archive, names say which files are tables."""
    if str(path) == "-" or (path.exists() and not path.is_file() and not path.is_dir()):
        yield from _unpacked(_copy_of_pipe(path, scratch), str(path), scratch)
    elif path.is_dir():
        found = [str(file.relative_to(path)) for file in path.rglob("*") if file.is_file() and file.stat().st_size]
        for name in _tables_among(found, str(path)):
            yield from _unpacked(path / name, str(path / name), scratch)
    elif path.exists():
        yield from _unpacked(path, str(path), scratch)
    else:
        raise InputError(f"There is no file {path}.")


def _tables_among(names: list[str], place: str) -> list[str]:
    """In the order in which people count: 2 before 10."""
    tables = [
        name
        for name in names
        if _TABLE_NAME.fullmatch(PurePath(name).name) and not any(part.startswith(".") for part in PurePath(name).parts)
    ]
    if not tables:
        raise InputError(f"{place} holds no file with a name such as *.csv, *.xlsx, *.parquet or *.jsonl.")
    if len(tables) > MAX_FILES:
        raise InputError(f"{place} holds {len(tables):,} files; the limit is {MAX_FILES:,}. Give fewer.")
    return sorted(tables, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))


def _copy_of_pipe(path: Path, scratch: Scratch) -> Path:
    copy = scratch.new_path()
    with _explaining(str(path)), copy.open("wb") as stream, ExitStack() as pipe:
        shutil.copyfileobj(sys.stdin.buffer if str(path) == "-" else pipe.enter_context(path.open("rb")), stream)
    return copy


def _unpacked(path: Path, name: str, scratch: Scratch) -> list[PlainFile]:
    with _explaining(name):
        kind = _kind_of(path, name)
        if kind == "zip":
            copies = _members(path, name, scratch)
        else:
            copies = [(_decompressed(path, name, kind, scratch) if kind in _CODECS else path, name)]
        files = [PlainFile(copy, its_name, _kind_of(copy, its_name)) for copy, its_name in copies]
    for file in files:
        if file.kind not in ("text", "workbook", "parquet"):
            raise InputError(f"{file.name} is packed twice, or is a tar, 7z or rar archive. Unpack it first.")
    return files


def _kind_of(path: Path, name: str) -> str:
    with path.open("rb") as stream:
        head = stream.read(512)
    kind = next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, head, re.DOTALL)), "text")
    if kind == "zip":
        with zipfile.ZipFile(path) as archive:
            check_expansion(name, path.stat().st_size, sum(member.file_size for member in archive.infolist()))
            return "workbook" if _WORKBOOK_PARTS.intersection(archive.namelist()) else kind
    return kind


def _decompressed(path: Path, name: str, codec: str, scratch: Scratch) -> Path:
    copy = scratch.new_path()
    with (
        path.open("rb") as packed,
        lzma.open(packed) if codec == "xz" else pa.input_stream(packed, compression=codec) as stream,
        copy.open("wb") as plain,
    ):
        while chunk := stream.read(_CHUNK):
            plain.write(chunk)
            check_expansion(name, packed.tell(), plain.tell())
    return copy


def _members(path: Path, name: str, scratch: Scratch) -> list[tuple[Path, str]]:
    """The library gives no more of a member than the size that the archive states, which has been checked."""
    copies = []
    with zipfile.ZipFile(path) as archive:
        for member in _tables_among(list({info.filename for info in archive.infolist() if info.file_size}), name):
            copies.append((copy := scratch.new_path(), f"{name}/{member}"))
            with archive.open(member) as packed, copy.open("wb") as plain:
                shutil.copyfileobj(packed, plain)
    return copies


def check_room(name: str, complaint: str) -> None:
    """A copy that failed for want of room says nothing of the file."""
    for cause in map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)):
        if cause in complaint:
            raise InputError(
                f"Cannot keep a plain copy of {name} in {tempfile.gettempdir()}: {cause}. "
                "Make room, or set TMPDIR to another folder."
            ) from None


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        check_room(name, str(error))
        cause = getattr(error, "strerror", None) or f"it is damaged, cut short or locked ({error}). Export it again"
        raise InputError(f"Cannot read {name}: {cause}.") from None
