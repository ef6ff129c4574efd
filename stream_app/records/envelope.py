"""The wrapping of everything that Forewarn stores: `forewarn KIND VERSION CHECKSUM`, a line end, the content."""

import hashlib
import re

from stream_app.errors import InputError

HEADER_BYTES = 200
_HEADER = re.compile(rb"forewarn ([a-z]+) (\d{1,9}) ([^\n]*)\n")


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def seal(kind: str, version: int, content: bytes) -> bytes:
    return f"forewarn {kind} {version} {checksum(content)}\n".encode() + content


def read_header(kind: str, version: int, sealed: bytes) -> re.Match[bytes]:
    """If it is of this kind, and of a format that this release reads."""
    header = _HEADER.match(sealed[:HEADER_BYTES])
    if not header or header[1] != kind.encode():
        raise InputError(f"not a Forewarn {kind}, or its first line is damaged")
    if int(header[2]) > version:
        raise InputError(
            f"a newer Forewarn wrote this {kind} (format {int(header[2])}; this release reads up to {version}). "
            "Upgrade Forewarn"
        )
    return header


def unseal(kind: str, version: int, sealed: bytes) -> bytes:
    """The content, if it is whole."""
    header = read_header(kind, version, sealed)
    content = sealed[header.end() :]
    if checksum(content).encode() != header[3]:
        raise InputError(f"the {kind} is damaged or cut short (its checksum does not match)")
    return content
