"""The far ends of delivery: where each one is, how to log in, and what it wants."""

import base64
import binascii
import re
import ssl
from typing import Annotated, ClassVar, Literal
from urllib.parse import SplitResult, unquote, urlsplit

import msgspec

from stream_app.errors import InputError
from stream_app.options import Settings, option
from stream_app.records.durations import SECOND, parse_duration

TOPIC_OF_TYPE = {"prediction": "predictions", "anomaly": "anomalies", "flood": "floods", "health": "health"}

Protocol = Annotated[Literal["5", "3.1.1"], option("The version of MQTT: 5 or 3.1.1.")]


class Endpoint(Settings, frozen=True):
    """A URL may itself be a secret, so only `name` and `host` are ever shown."""

    SCHEMES: ClassVar[dict[str, int]] = {"http": 80, "https": 443}

    url: Annotated[str, option("Where it is.")] = ""
    name: Annotated[str, option("Letters, digits, - and _ will do.", pattern=r"^[A-Za-z0-9_-]{0,40}$")] = ""
    username: Annotated[str, option("Log in under this name.")] = ""
    password: Annotated[str, option("Its password.")] = ""
    ca: Annotated[str, option("A PEM file with the authority that signed its certificate.")] = ""
    cert: Annotated[str, option("A PEM file with this client's certificate and, unless key= is given, its key.")] = ""
    key: Annotated[str, option("A PEM file with this client's key.")] = ""
    timeout: Annotated[str, option("How long to wait for one answer.")] = "10s"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    @property
    def parts(self) -> SplitResult:
        return urlsplit(self.url, allow_fragments=False)  # in MQTT, # is a wildcard

    @property
    def host(self) -> str:
        return self.parts.hostname or ""

    @property
    def port(self) -> int:
        return self.parts.port or self.SCHEMES[self.parts.scheme]

    @property
    def login(self) -> tuple[str, str]:
        return self.username or unquote(self.parts.username or ""), self.password or unquote(self.parts.password or "")

    @property
    def patience(self) -> float:
        return parse_duration(self.timeout, "timeout") / SECOND

    def secrets(self) -> list[str]:
        return [self.login[1], self.parts.password or ""]

    def tls(self) -> ssl.SSLContext | None:
        if not self.parts.scheme.endswith("s"):
            return None
        context = ssl.create_default_context(cafile=self.ca or None)
        if self.cert:
            context.load_cert_chain(self.cert, self.key or None, password="")  # or OpenSSL asks at the terminal
        return context

    def check(self) -> None:
        """Refuse what could never work."""
        try:
            usable = self.parts.scheme in self.SCHEMES and self.port and self.host.encode("idna")
        except ValueError:
            usable = False
        if not usable or not re.fullmatch(r"[\w.:-]+", self.host):
            raise InputError(
                f"It must start with a URL such as {' or '.join(f'{scheme}://host' for scheme in self.SCHEMES)}. "
                "A password with punctuation goes in password=."
            )
        if self.login[1] and not self.login[0]:
            raise InputError("A password needs a username=.")
        if not 0 < self.patience <= 120:
            raise InputError("The timeout must be over 0 and at most 2m.")
        if self.key and not self.cert:
            raise InputError("key= needs a cert=.")
        try:
            if not self.tls() and (self.ca or self.cert):
                raise InputError(f"ca= and cert= need TLS. Start the URL with {self.parts.scheme}s://.")
        except OSError as error:
            raise InputError(f"Cannot use ca=, cert= or key=: {error.strerror}. Give unencrypted PEM files.") from None


class Receiver(Endpoint, frozen=True):
    types: Annotated[
        tuple[Literal["prediction", "anomaly", "flood", "health"], ...],
        option("Give some of prediction, anomaly, flood and health."),
    ] = ()
    min_probability: Annotated[float, option("The least probability of a prediction, from 0 to 1.", ge=0, le=1)] = 0.0
    source: Annotated[tuple[str, ...], option("Only these sources.")] = ()
    alarm: Annotated[tuple[str, ...], option("Only predictions of these alarms.")] = ()
    repeat: Annotated[bool | None, option("Give false to leave out repeats, true for nothing else.")] = None
    follow: Annotated[bool, option("Give true to send revisions and endings too.")] = False
    backlog: Annotated[str, option("On its first start, begin so far back.")] = "0"

    @property
    def topics(self) -> list[str]:
        """Only a prediction has an alarm, so a filter on alarms lets nothing else through unasked."""
        return [
            TOPIC_OF_TYPE[name]
            for name in dict.fromkeys(self.types or (["prediction"] if self.alarm else TOPIC_OF_TYPE))
        ]

    def check(self) -> None:
        super().check()
        parse_duration(self.backlog, "backlog")


class HttpReceiver(Receiver, frozen=True):
    token: Annotated[str, option("A bearer token, of printable ASCII.", pattern=r"^[ -~]*\Z")] = ""
    proxy: Annotated[str, option("The proxy, as http://host:port.", pattern=r"^(https?://\S+)?\Z")] = ""

    def secrets(self) -> list[str]:
        path = self.parts.path if len(self.parts.path) > 8 else ""  # a short one hides no token
        query = self.parts.query if len(self.parts.query) > 4 else ""
        return [*super().secrets(), self.token, self.proxy if "@" in self.proxy else "", path, query]

    def check(self) -> None:
        super().check()
        if self.token and self.login[0]:
            raise InputError("Give a token= or a username, not both.")


class Webhook(HttpReceiver, frozen=True):
    secret: Annotated[str, option("Sign with this.")] = ""

    @property
    def signing_key(self) -> bytes:
        encoded = self.secret.removeprefix("whsec_")
        return self.secret.encode() if encoded == self.secret else base64.b64decode(encoded, validate=True)

    def secrets(self) -> list[str]:
        return [*super().secrets(), self.secret]

    def check(self) -> None:
        super().check()
        try:
            usable = self.signing_key or not self.secret
        except binascii.Error:
            usable = False
        if not usable:
            raise InputError("A secret that starts with whsec_ must go on in base64.")


class Alertmanager(HttpReceiver, frozen=True):
    follow: Annotated[bool, option("Give false to leave alerts to expire.")] = True
    hold: Annotated[str, option("How long an alert with no known end fires after its last message.")] = "1d"

    def check(self) -> None:
        super().check()
        if not parse_duration(self.hold, "hold"):
            raise InputError("With a hold of 0 no alert would fire. Give a longer one.")


class MqttEndpoint(Endpoint, frozen=True):
    SCHEMES: ClassVar[dict[str, int]] = {"mqtt": 1883, "mqtts": 8883}

    @property
    def topic(self) -> str:
        return unquote(self.parts.path[1:])


class MqttReceiver(Receiver, MqttEndpoint, frozen=True):
    protocol: Protocol = "5"

    def check(self) -> None:
        super().check()
        if re.search(r"[+#\0]|^\$", self.topic):
            raise InputError("A topic to publish under cannot hold + or #, or start with $.")


class MqttSource(MqttEndpoint, frozen=True):
    protocol: Protocol = "5"
    source_level: Annotated[
        Annotated[int, msgspec.Meta(ge=1)] | None, option("The level of the topic that names the source, from 1.")
    ] = None

    def check(self) -> None:
        super().check()
        if not self.topic or not re.fullmatch(r"(?!\$share/)((\+|[^+#/\0]*)/)*(\+|#|[^+#/\0]*)", self.topic):
            raise InputError(
                "The URL must end in a topic filter, such as /plant/+/alarms or /plant/#, and not a shared one."
            )
        if (self.source_level or 0) > self.topic.count("/") + 1 and not self.topic.endswith("#"):
            raise InputError("The topic has fewer levels than source-level= counts.")
