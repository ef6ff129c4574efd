"""Where the console is served, and to whom."""

import ipaddress
import re
from typing import Annotated
from zoneinfo import ZoneInfo

import msgspec

from stream_app.errors import InputError, shorten
from stream_app.options import Settings, option

SHORTEST_TOKEN = 16


class ConsoleSettings(Settings, frozen=True):
    """Never printed: it holds a secret."""

    web_host: Annotated[str, option("The console's address. Any but loopback needs a token.")] = "127.0.0.1"
    web_port: Annotated[
        Annotated[int, msgspec.Meta(ge=0, le=65535)] | None,
        option("Its port. By default 6066, or a free one if that is taken."),
    ] = None
    web_token: Annotated[str, option("What viewers must show. Best given as FOREWARN_WEB_TOKEN.")] = ""
    web_timezone: Annotated[str, option("The time zone of the pages, such as Europe/Oslo.")] = "UTC"

    def __post_init__(self) -> None:
        if self.web_token and not re.fullmatch(rf"[!-~]{{{SHORTEST_TOKEN},1000}}", self.web_token):
            raise InputError(
                f"--web-token takes at least {SHORTEST_TOKEN} ASCII characters and no spaces. "
                "`openssl rand -hex 16` makes one."
            )
        try:
            ZoneInfo(self.web_timezone)
        except (KeyError, ValueError, OSError):
            raise InputError(
                f"--web-timezone {shorten(self.web_timezone)} is not a time zone. Write it like Europe/Oslo."
            ) from None

    def __repr__(self) -> str:
        return f"ConsoleSettings({self.web_host!r}, {self.web_port})"

    def check_exposure(self) -> None:
        if not self.web_token and not is_loopback(self.web_host):
            raise InputError(
                f"--web-host {shorten(self.web_host)} would show the plant to other machines, so it needs a token. "
                "Set FOREWARN_WEB_TOKEN; `openssl rand -hex 16` makes one."
            )


class WorkerConsoleSettings(ConsoleSettings, frozen=True):
    no_console: Annotated[bool, option("Serve only /healthz, /readyz and /metrics, which need no token.")] = False

    def check_exposure(self) -> None:
        try:
            if not self.no_console:
                super().check_exposure()
        except InputError as error:
            raise InputError(f"{error} Or give --no-console.") from None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
