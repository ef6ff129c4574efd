"""What the broker knows of the running service: its models and its lag."""

from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition

from stream_app.console.plant import Catalogue, Change, Lag, ModelEntry
from stream_app.kafka.clients import PATIENCE, Clients
from stream_app.kafka.following import places_of, spans_of
from stream_app.kafka.intake import Intake
from stream_app.kafka.processor import Processor
from stream_app.kafka.registry import Registry
from stream_app.kafka.settings import InputSettings
from stream_app.records.durations import format_duration

_LATEST = 1000


def read_catalogue(registry: Registry) -> Catalogue:
    current = registry.current
    entries = [
        ModelEntry(model, model == current.model, entry.time, entry.origin, format_duration(entry.window), entry.rules)
        for model, entry in list(registry.models.items())[-_LATEST:]
    ]
    changes = [
        Change(activation.time, "activation", f"{activation.reason}: model {activation.model or '(none yet)'}")
        for activation in registry.activations[-_LATEST:]
    ]
    changes += [
        Change(retraining.time, "retraining", f"{retraining.trigger}: {retraining.result}")
        for retraining in registry.retrainings[-_LATEST:]
        if retraining.result
    ]
    model = registry.load(current.model) if current.model else None
    return Catalogue(model, entries, changes, current.settings.engine.block, current.settings.flat())


def measure_lag(clients: Clients, inputs: InputSettings, console: int) -> Lag:
    """From the groups' committed offsets, which every worker sees alike."""
    name = clients.connection.name
    group = name(Processor.name)
    workers = clients.admin.describe_consumer_groups([group], request_timeout=PATIENCE)[group].result().members
    intake = sum(_uncommitted(clients, name(Intake.name), list(inputs.roles(clients.connection))))
    # The marker that ends intake's last transaction takes an offset, but is never read.
    processor = sum(max(0, count - 1) for count in _uncommitted(clients, group, [name("journal")]))
    return Lag(len(workers), intake, processor, console)


def _uncommitted(clients: Clients, group: str, topics: list[str]) -> list[int]:
    spans = spans_of(clients, places_of(clients, topics))
    if not spans:
        return []
    asked = ConsumerGroupTopicPartitions(group, [TopicPartition(*place) for place in spans])
    answer = clients.admin.list_consumer_group_offsets([asked], request_timeout=PATIENCE)[group].result()
    committed = {(place.topic, place.partition): place.offset for place in answer.topic_partitions}
    return [len(range(max(span.start, committed[place]), span.stop)) for place, span in spans.items()]
