"""Forewarn's topics, made when they are missing."""

import time
from collections.abc import Iterable

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import ConfigResource, NewTopic, ResourceType  # type: ignore[attr-defined]

from stream_app.kafka.clients import MAX_MESSAGE_BYTES, PATIENCE, Clients, Unavailable
from stream_app.records.durations import DAY

INPUTS = ("alarms", "readings", "maintenance")
OUTPUTS = ("predictions", "outcomes", "anomalies", "floods", "health", "rejects", "status")
OWN = ("journal", "snapshots", "history", "models")

# The broker never expires these. Workers trim the journal and the snapshots once a newer snapshot is committed.
_KEPT = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1", "segment.bytes": str(128 << 20)}
_SETTINGS = {
    "journal": _KEPT | {"message.timestamp.type": "LogAppendTime"},  # one clock for all workers
    "snapshots": _KEPT,
    "models": _KEPT,
    "history": _KEPT | {"retention.ms": str(400 * DAY // 1000)},
    "rejects": {"max.message.bytes": str(MAX_MESSAGE_BYTES)},
}
_FIXED_PARTITIONS = {"history": 1, "models": 2, "status": 1, "maintenance": 1}


def ensure_topics(clients: Clients, roles: Iterable[str], partitions: int = 4) -> None:
    """Topics that exist are left as they are."""
    names = {clients.connection.name(role): role for role in roles}
    counts = partition_counts(clients)
    if "snapshots" in names.values() and clients.connection.name("journal") in counts:
        partitions = counts[clients.connection.name("journal")]
    missing = [
        NewTopic(name, _FIXED_PARTITIONS.get(role, partitions), config=_SETTINGS.get(role, {}))
        for name, role in names.items()
        if name not in counts
    ]
    if not missing:
        return
    for creation in clients.admin.create_topics(missing, request_timeout=PATIENCE).values():
        try:
            creation.result()
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise
    deadline = time.monotonic() + PATIENCE
    while not names.keys() <= partition_counts(clients).keys():
        if time.monotonic() > deadline:
            raise Unavailable("the new topics have not appeared")
        time.sleep(0.05)


def partition_counts(clients: Clients) -> dict[str, int]:
    topics = clients.admin.list_topics(timeout=PATIENCE).topics
    return {name: len(topic.partitions) for name, topic in topics.items() if topic.partitions}


def message_limit(clients: Clients, topic: str) -> int:
    (answer,) = clients.admin.describe_configs(
        [ConfigResource(ResourceType.TOPIC, topic)], request_timeout=PATIENCE
    ).values()
    return min(MAX_MESSAGE_BYTES, int(answer.result()["max.message.bytes"].value))
