"""How to reach Kafka, how to read the plant's topics, and what is one worker's own."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

from stream_app.anomaly.settings import AnomalySettings
from stream_app.engine.settings import EngineSettings, RetrainingSettings, SensorSettings
from stream_app.errors import InputError
from stream_app.life.settings import HealthSettings
from stream_app.options import Settings, option, updated
from stream_app.records.durations import parse_duration

_TOPIC = r"^[A-Za-z0-9._-]{1,200}$"
Role = Literal["alarms", "readings", "maintenance"]
TopicName = Annotated[str, msgspec.Meta(pattern=_TOPIC)]


class Connection(Settings, frozen=True):
    """Never stored in Kafka, and never printed: it holds secrets."""

    broker: Annotated[str, option("Kafka's address as host:port; several with commas between.")] = "localhost:9092"
    prefix: Annotated[str, option("What Forewarn's topics and groups are named after.", pattern=_TOPIC)] = "forewarn"
    tls: Annotated[bool, option("Connect with TLS. Any other TLS option implies it.")] = False
    tls_ca: Annotated[str, option("A PEM file with the authority that signed the brokers' certificates.")] = ""
    tls_cert: Annotated[str, option("A PEM file with this client's certificate.")] = ""
    tls_key: Annotated[str, option("A PEM file with this client's key.")] = ""
    tls_key_password: Annotated[str, option("That key's password. Best given as FOREWARN_TLS_KEY_PASSWORD.")] = ""
    sasl_mechanism: Annotated[
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], option("PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512.")
    ] = "SCRAM-SHA-512"
    sasl_username: Annotated[str, option("Log in with SASL under this name.")] = ""
    sasl_password: Annotated[str, option("Its password. Best given as FOREWARN_SASL_PASSWORD.")] = ""

    def __post_init__(self) -> None:
        if not all(re.fullmatch(r"([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?", server) for server in self.servers):
            raise InputError("--broker takes host:port, or several with commas between. Logins go in --sasl-username.")
        if bool(self.sasl_username) != bool(self.sasl_password):
            raise InputError("SASL needs both --sasl-username and a password, best given as FOREWARN_SASL_PASSWORD.")

    def __repr__(self) -> str:
        return f"Connection({self.broker!r}, {self.prefix!r})"

    @property
    def servers(self) -> list[str]:
        return [server.strip().removeprefix("kafka://") for server in self.broker.split(",")]

    @property
    def uses_tls(self) -> bool:
        return bool(self.tls or self.tls_ca or self.tls_cert or self.tls_key)

    def name(self, suffix: str) -> str:
        return f"{self.prefix}.{suffix}"


class WorkerSettings(Settings, frozen=True):
    """What may differ between workers without changing any output."""

    model: Annotated[str, option("A model to start with. It is used only while the registry has none.")] = ""
    partitions: Annotated[
        int, option("Partitions of the topics made on first start; the most workers of use.", ge=1, le=1000)
    ] = 4
    snapshot_every: Annotated[str, option("The longest time between snapshots.")] = "5m"
    schema_registry: Annotated[str, option("The URL of the schema registry, for Avro input.")] = ""
    schema_registry_login: Annotated[str, option("user:password. Best given as FOREWARN_SCHEMA_REGISTRY_LOGIN.")] = ""
    accept_lost_state: Annotated[bool, option("Go on without open predictions if what recovery needs is gone.")] = False

    def __post_init__(self) -> None:
        parse_duration(self.snapshot_every, "time between snapshots")
        if self.schema_registry and not re.fullmatch(r"https?://[^@\s]+", self.schema_registry):
            raise InputError("--schema-registry takes an http or https URL. Logins go in --schema-registry-login.")

    def __repr__(self) -> str:
        return f"WorkerSettings(model={self.model!r})"


class InputSettings(Settings, frozen=True):
    """Fields are named by their path, with dots into nested objects."""

    alarm_topics: Annotated[
        tuple[TopicName, ...], option("Topics to read alarms from, in place of PREFIX.alarms.")
    ] = ()
    reading_topics: Annotated[
        tuple[TopicName, ...], option("Topics to take readings from, in place of PREFIX.readings.")
    ] = ()
    time_field: Annotated[str, option("The field with an event's time.", min_length=1)] = "time"
    source_field: Annotated[
        tuple[str, ...], option("The fields that name its source; @key is the message's key.", min_length=1)
    ] = ("source",)
    alarm_field: Annotated[tuple[str, ...], option("The fields that name the alarm.", min_length=1)] = ("alarm",)
    state_field: Annotated[str, option("The field that tells onsets from clears.", min_length=1)] = "state"
    area_field: Annotated[str, option("The field with the source's area.", min_length=1)] = "area"
    values_field: Annotated[str, option("The object with a reading's values by sensor.", min_length=1)] = "values"
    channel_field: Annotated[str, option("The field that names the sensor of a single value.", min_length=1)] = (
        "channel"
    )
    value_field: Annotated[str, option("The field with that value.", min_length=1)] = "value"
    topic_lag: Annotated[
        str, option("How long events wait for earlier ones on other topics, if the model has symptoms or life.")
    ] = "2s"
    max_skew: Annotated[str, option("Reject an event dated further ahead of its arrival.")] = "1h"
    feed_timeout: Annotated[
        str, option("Call the feed dead after so long without a message; auto learns it; or off.")
    ] = "auto"
    max_sources: Annotated[int, option("The most sources in one journal partition.", ge=1, le=10**7)] = 250_000
    forget_after: Annotated[str, option("Forget a source that has been silent so long.")] = "30d"

    def __post_init__(self) -> None:
        parse_duration(self.max_skew, "skew")
        parse_duration(self.topic_lag, "topic lag")
        parse_duration(self.forget_after, "time to forget")
        if self.feed_timeout not in ("auto", "off"):
            parse_duration(self.feed_timeout, "feed timeout")
        for own in ([*self.alarm_field, self.state_field], [self.values_field, self.channel_field, self.value_field]):
            paths = {self.time_field, *self.source_field, self.area_field, *own}
            if clash := next((path for path in paths for other in paths if other.startswith(f"{path}.")), None):
                raise InputError(f"The field {clash} cannot be both a value and the object that holds another field.")
        if shared := set(self.alarm_topics) & set(self.reading_topics):
            raise InputError(f"The topic {min(shared)} cannot hold both alarms and readings.")

    def roles(self, connection: Connection) -> dict[str, Role]:
        """What each input topic holds."""
        named: dict[Role, tuple[str, ...]] = {
            "alarms": self.alarm_topics,
            "readings": self.reading_topics,
            "maintenance": (),
        }
        return {topic: role for role, topics in named.items() for topic in topics or [connection.name(role)]}


class PlantSettings(msgspec.Struct, frozen=True):
    """What all workers must agree on. It lives in the registry."""

    engine: EngineSettings = EngineSettings()
    inputs: InputSettings = InputSettings()
    retraining: RetrainingSettings = RetrainingSettings()
    anomalies: AnomalySettings = AnomalySettings()
    health: HealthSettings = HealthSettings()

    @property
    def sensors(self) -> SensorSettings:
        return SensorSettings(self.anomalies, self.health)

    def updated(self, given: Mapping[str, Any]) -> "PlantSettings":
        return PlantSettings(*(updated(group, given) for group in msgspec.structs.astuple(self)))

    def flat(self) -> dict[str, Any]:
        return {
            name: value
            for group in msgspec.structs.astuple(self)
            for name, value in msgspec.structs.asdict(group).items()
        }
