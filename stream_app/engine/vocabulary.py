"""Names interned to integers, with what the output kernels need of each."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from stream_app.compiled import Array


class Texts(NamedTuple):
    """Text `i` is the bytes `content[starts[i]:starts[i + 1]]`."""

    starts: Array
    content: Array

    @classmethod
    def of(cls, texts: Sequence[bytes]) -> "Texts":
        starts = np.cumsum([0, *map(len, texts)], dtype=np.int64)
        return cls(starts, np.frombuffer(b"".join(texts), np.uint8).copy())

    def extended(self, more: "Texts") -> "Texts":
        return Texts(np.append(self.starts, more.starts[1:] + self.starts[-1]), np.append(self.content, more.content))


class Vocabulary:
    """Numbers names in the order that it first meets them."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names: list[str] = []
        self.numbers: dict[str, int] = {}
        self.as_json = Texts.of([])
        self.hashes = np.empty((0, 2), np.uint64)
        self.intern(list(names))

    def __len__(self) -> int:
        return len(self.names)

    def intern(self, names: Sequence[str]) -> Array:
        if new := [name for name in dict.fromkeys(names) if name not in self.numbers]:
            self.numbers.update({name: len(self.names) + position for position, name in enumerate(new)})
            self.names += new
            self.as_json = self.as_json.extended(Texts.of([msgspec.json.encode(name) for name in new]))
            digests = b"".join(hashlib.blake2b(name.encode(), digest_size=16).digest() for name in new)
            self.hashes = np.concatenate([self.hashes, np.frombuffer(digests, "<u8").reshape(-1, 2)])
        return self.look_up(names, -1)

    def look_up(self, names: Sequence[str], missing: int) -> Array:
        return np.array([self.numbers.get(name, missing) for name in names], np.int32)
