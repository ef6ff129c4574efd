"""Bytes of any size in a topic, as chunks that fit a broker's default limit."""

import uuid
from contextlib import closing

import msgspec
from confluent_kafka import TopicPartition

from stream_app.errors import InputError
from stream_app.kafka.clients import PATIENCE, Clients, Record, deliver, read_until
from stream_app.records.envelope import checksum

CHUNK_BYTES = 512 << 10


class Pointer(msgspec.Struct, frozen=True):
    """Where a blob lies. Another writer's chunks may lie between its own, hence the key."""

    key: str
    first: int
    end: int
    checksum: str


def write_blob(clients: Clients, topic: str, partition: int, content: bytes) -> Pointer:
    key = uuid.uuid4().hex
    chunks = (content[start : start + CHUNK_BYTES] for start in range(0, len(content), CHUNK_BYTES))
    offsets = deliver(
        clients.producer(linger_ms=0), (Record(topic, chunk, key.encode(), partition) for chunk in chunks)
    )
    return Pointer(key, offsets[0], offsets[-1] + 1, checksum(content))


def read_blob(clients: Clients, topic: str, partition: int, pointer: Pointer) -> bytes:
    with closing(clients.consumer(enable_partition_eof=True, fetch_wait_max_ms=10)) as consumer:
        low, high = consumer.get_watermark_offsets(TopicPartition(topic, partition), timeout=PATIENCE)
        if pointer.first < low or pointer.end > high:
            raise InputError(f"offsets {pointer.first} to {pointer.end - 1} of {topic}[{partition}] are gone")
        consumer.assign([TopicPartition(topic, partition, pointer.first)])
        content = b"".join(
            message.value() or b""
            for message in read_until(consumer, pointer.end)
            if message.key() == pointer.key.encode()
        )
    if checksum(content) != pointer.checksum:
        raise InputError(f"offsets {pointer.first} to {pointer.end - 1} of {topic}[{partition}] are damaged")
    return content
