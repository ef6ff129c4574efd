"""Text files: their encoding, and what can go wrong in reading them."""

import codecs
import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self, TextIO

import charset_normalizer
import pyarrow as pa

from stream_app.errors import InputError
from stream_app.files.limits import MAX_LINE_BYTES

_ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_16_le"]
_NOT_ASCII = bytes(range(128, 256))


class TextFile(NamedTuple):
    path: Path
    name: str
    encoding: str
    head: str  # as much as the longest line may be

    @classmethod
    def at(cls, path: Path, name: str, encoding: str | None) -> Self:
        with explaining_errors(name), path.open("rb") as stream:
            head = telling = stream.read(MAX_LINE_BYTES)
            while not encoding and telling.isascii() and (block := stream.read(MAX_LINE_BYTES)):
                telling = block  # the first degree sign may be far down
            encoding = codecs.lookup(encoding or _encoding_of(telling, name)).name
            return cls(path, name, encoding, head.decode(encoding, "replace").lstrip("\ufeff"))

    def open(self, newline: str | None = None, errors: str = "replace") -> TextIO:
        return self.path.open(encoding=self.encoding, errors=errors, newline=newline)


def _encoding_of(block: bytes, name: str) -> str:
    if len(block) == MAX_LINE_BYTES:  # do not cut a character in two
        block = block[: len(block.rstrip(_NOT_ASCII)) // 2 * 2]
    encodings = _ENCODINGS if b"\0" in block else _ENCODINGS[:2]  # in UTF-16, each separator has a NUL
    matches = charset_normalizer.from_bytes(block, threshold=100, cp_isolation=encodings, preemptive_behaviour=False)
    if not matches:
        raise InputError(f"{name} is not text in a usual encoding. Export it as CSV, or give --encoding.")
    # The library ranks by looks, but bytes are not valid UTF-8 by chance.
    return max(matches, key=lambda match: match.encoding == "utf_8" and not block.isascii()).encoding


@contextmanager
def explaining_errors(name: str) -> Iterator[None]:
    try:
        yield
    except LookupError as error:
        raise InputError(f"--encoding: {error}. Give one such as utf-8, utf-16 or cp1252.") from None
    except (OSError, UnicodeError, csv.Error, pa.ArrowInvalid) as error:
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            raise InputError(f"{name} is not all in one encoding. Give --encoding, such as cp1252.") from None
        if isinstance(error, csv.Error) or "straddl" in str(error):
            raise InputError(f"{name} has an overlong line or a quote that is never closed.") from None
        raise InputError(f"Cannot read {name}: {error}.") from None
