"""The history topic: every accepted alarm, symptom and maintenance action, packed, for retraining."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice

import numpy as np
from confluent_kafka import TopicPartition

from stream_app.errors import InputError
from stream_app.kafka.clients import PATIENCE, Clients, Record, read_until
from stream_app.kafka.journal import MAX_ENTRY_BYTES
from stream_app.records.batch import AlarmBatch
from stream_app.records.names import MAX_ALARM_TYPES
from stream_app.records.packing import pack, unpack

FORMAT_VERSION = 1
MAX_TRAINING_ALARMS = 10_000_000


def history_records(topic: str, batch: AlarmBatch) -> Iterator[Record]:
    packed = pack("history", FORMAT_VERSION, batch.compact())
    if len(packed) <= MAX_ENTRY_BYTES:
        yield Record(topic, packed, None, 0)
    else:
        for half in batch.slices((len(batch) + 1) // 2):
            yield from history_records(topic, half)


def history_batch(stored: bytes) -> AlarmBatch:
    batch = unpack("history", FORMAT_VERSION, stored, AlarmBatch)
    if not batch.is_whole():
        raise InputError("the history is damaged (a batch's parts do not agree)")
    return batch


def history_end(clients: Clients) -> int:
    with closing(clients.consumer()) as consumer:
        return consumer.get_watermark_offsets(TopicPartition(clients.connection.name("history"), 0), timeout=PATIENCE)[
            1
        ]


def read_history(clients: Clients, end: int) -> AlarmBatch:
    """The alarms that arrived last, in time order, within the limits of training.

    The topic may hold far more, so it is read from its end, in ever longer stretches.
    """
    topic, stretch = clients.connection.name("history"), 16
    parts: list[AlarmBatch] = []
    with closing(clients.consumer(enable_partition_eof=True, fetch_wait_max_ms=10)) as consumer:
        low = consumer.get_watermark_offsets(TopicPartition(topic, 0), timeout=PATIENCE)[0]
        while end > low and sum(map(len, parts)) < MAX_TRAINING_ALARMS:
            start = max(low, end - stretch)
            consumer.assign([TopicPartition(topic, 0, start)])
            batches = (history_batch(message.value() or b"") for message in read_until(consumer, end))
            earlier = []
            while group := list(islice(batches, 100)):
                earlier.append(AlarmBatch.join(group))
            parts, end, stretch = earlier + parts, start, 2 * stretch
    history = AlarmBatch.join(parts).take(slice(-MAX_TRAINING_ALARMS, None))
    if len(history.alarm_names) > MAX_ALARM_TYPES:
        most_frequent = np.argsort(-np.bincount(history.alarm), kind="stable")[:MAX_ALARM_TYPES]
        history = history.take(np.isin(history.alarm, most_frequent))
    return history.compact().in_time_order()
