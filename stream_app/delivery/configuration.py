"""Endpoints from their options: `URL setting=value ...`, with commas between several.

Any word here may be a secret, so no error repeats what was given.
"""

import os
import re
import shlex
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple, TypeVar

from stream_app.delivery.endpoints import Alertmanager, Endpoint, MqttReceiver, MqttSource, Receiver, Webhook
from stream_app.delivery.settings import DeliverySettings
from stream_app.errors import InputError
from stream_app.options import updated

Kind = TypeVar("Kind", bound=Endpoint)

_BEFORE_URL = re.compile(r",\s*(?=[A-Za-z]+://)")
_SECRET = {"password", "token", "secret", "proxy"}


class Plan(NamedTuple):
    receivers: list[Receiver]
    sources: list[tuple[str, MqttSource]]  # with the input topic that each feeds

    @property
    def endpoints(self) -> list[Endpoint]:
        return [*self.receivers, *(source for _, source in self.sources)]

    def secrets(self) -> list[str]:
        """The longest first, since one may hold another."""
        secrets = {secret for endpoint in self.endpoints for secret in endpoint.secrets() if secret}
        return sorted(secrets, key=len, reverse=True)


def read_plan(given: Mapping[str, Any]) -> Plan:
    secret = updated(DeliverySettings(), {"webhook_secret": given.get("webhook_secret")}).webhook_secret
    receivers = [
        *_read(given, "webhook", Webhook(secret=secret)),
        *_read(given, "alertmanager", Alertmanager()),
        *_read(given, "mqtt", MqttReceiver()),
    ]
    sources = [
        (role, source) for role in ("alarms", "readings") for source in _read(given, f"mqtt_{role}", MqttSource())
    ]
    plan = Plan(receivers, sources)
    names = [endpoint.name for endpoint in plan.endpoints]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(
            f"Two receivers or MQTT sources are named {twice}. Put a name= after the new one's URL: "
            "Kafka keeps each one's place under its name."
        )
    return plan


def _read(given: Mapping[str, Any], option: str, defaults: Kind) -> list[Kind]:
    value, name = given.get(option) or [], option.replace("_", "-")
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    entries = [entry for entry in _BEFORE_URL.split(text.strip().strip(",")) if entry]
    endpoints = []
    for number, entry in enumerate(entries, 1):
        try:
            endpoints.append(updated(defaults, {"name": name} | _settings_in(entry, type(defaults))))
            endpoints[-1].check()
        except InputError as error:
            which = f" (number {number})" if len(entries) > 1 else ""
            raise InputError(f"Bad --{name}{which}. {str(error).replace('Bad --', 'Check ')}") from None
    return endpoints


def _settings_in(entry: str, kind: type[Endpoint]) -> dict[str, str]:
    if entry.startswith("{"):
        raise InputError('Write each as one text, not as a table: "URL setting=value ...".')
    words = shlex.shlex(entry, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", ""
    try:
        url, *rest = words
    except ValueError:
        raise InputError("A quotation mark is not closed.") from None
    known = [name.replace("_", "-") for name in kind.__struct_fields__ if name != "url"]
    settings = {"url": url}
    for number, word in enumerate(rest, 1):
        name, _, value = word.partition("=")
        name = name.lower().replace("_", "-")
        if name not in known or not value.strip(", "):
            near = get_close_matches(name, known, 1)
            raise InputError(
                f"Word {number} after the URL is no setting=value. "
                + (f"Is it {near[0]}=VALUE?" if near else f"The settings are {', '.join(known)}.")
                + " Put quotes around a value with spaces."
            )
        if name.replace("-", "_") in settings:
            raise InputError(f"{name}= is given twice. Put commas between several values.")
        settings[name.replace("-", "_")] = value
    return {name: _looked_up(name, value) if name in _SECRET else value for name, value in settings.items()}


def _looked_up(name: str, value: str) -> str:
    """`env:NAME` stands for that variable's value."""
    if not value.startswith("env:"):
        return value
    if not (found := os.environ.get(value.removeprefix("env:"))):
        raise InputError(f"The variable that {name}=env: names is not set.")
    return found
