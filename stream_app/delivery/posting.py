"""Posting JSON to one receiver."""

import base64
import os
import ssl
import string
from collections.abc import Mapping
from http.client import responses
from urllib.parse import quote

import aiohttp
from yarl import URL

from stream_app.delivery.endpoints import HttpReceiver
from stream_app.delivery.notices import Failed, Refused

_ABOUT_THE_MESSAGE = {400, 409, 413, 422}
_LONGEST_ASKED_PAUSE = 300


class Poster:
    """Its errors never hold the URL's path or the answer's body, since either may hold a secret."""

    def __init__(self, receiver: HttpReceiver, path: str) -> None:
        parts = receiver.parts
        origin = URL.build(scheme=parts.scheme, host=receiver.host, port=receiver.port)
        # Sent as it was given: some services sign their URLs, and aiohttp would spell them anew.
        target = quote(path + f"?{parts.query}" * bool(parts.query), safe=string.punctuation)
        self._url = URL(f"{origin}{target}", encoded=True)
        self._receiver, self._tls = receiver, receiver.tls()
        self._headers = {"Content-Type": "application/json", "User-Agent": "forewarn"}
        if receiver.token:
            self._headers["Authorization"] = f"Bearer {receiver.token}"
        elif receiver.login[0]:
            self._headers["Authorization"] = f"Basic {base64.b64encode(':'.join(receiver.login).encode()).decode()}"
        self._session: aiohttp.ClientSession | None = None

    async def post(self, body: bytes, headers: Mapping[str, str]) -> None:
        receiver = self._receiver
        self._session = self._session or aiohttp.ClientSession(
            headers=self._headers,
            timeout=aiohttp.ClientTimeout(receiver.patience),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=receiver.proxy or None,
        )
        try:
            # A redirect would turn the post into a get, or hand the alert to another host.
            async with self._session.post(
                self._url, data=body, headers=headers, allow_redirects=False, ssl=self._tls or True
            ) as answer:
                status, asked = answer.status, answer.headers.get("Retry-After", "")
        except TimeoutError:
            raise Failed(f"no answer from {receiver.host} within {receiver.timeout}") from None
        except (aiohttp.ClientError, OSError) as error:
            raise Failed(f"{receiver.host}:{receiver.port}: {_cause(error)}") from None
        if not 200 <= status < 300:
            failure = Refused if status in _ABOUT_THE_MESSAGE else Failed
            pause = min(float(asked), _LONGEST_ASKED_PAUSE) if asked.isdecimal() else 0
            raise failure(f"HTTP {status} {responses.get(status, '')}".strip(), pause)

    async def close(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()


def _cause(error: BaseException) -> str:
    cause = error.__cause__ or error
    if isinstance(cause, ssl.SSLError):
        return f"TLS failed ({getattr(cause, 'verify_message', cause.reason)})"
    if isinstance(cause, OSError) and cause.errno:
        return os.strerror(cause.errno) if cause.errno > 0 else str(cause.strerror)
    return type(error).__name__
