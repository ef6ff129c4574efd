"""The registry: an append-only record of models, activations and retrainings, shared by all workers.

Partition 0 of the models topic holds the entries, partition 1 the models' bytes.
"""

import threading
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache
from typing import TypeAlias

import msgspec
from confluent_kafka import OFFSET_BEGINNING, Message, TopicPartition

from stream_app.engine.model import Model
from stream_app.engine.rulebook import Rulebook
from stream_app.errors import InputError, shorten
from stream_app.kafka.blobs import Pointer, read_blob, write_blob
from stream_app.kafka.clients import PATIENCE, Clients, Record, deliver, read_until
from stream_app.kafka.settings import PlantSettings
from stream_app.records.envelope import seal, unseal

FORMAT_VERSION = 1
_ENTRIES, _BLOBS = 0, 1


def now() -> datetime:
    return datetime.now(UTC)


class Registered(msgspec.Struct, tag=True, frozen=True):
    time: datetime
    model: str
    blob: Pointer
    origin: str
    rules: int
    window: int


class Activation(msgspec.Struct, tag=True, frozen=True):
    """The model and settings in force. Of two with one number, only the first written counts."""

    time: datetime
    number: int
    model: str | None
    settings: PlantSettings
    reason: str
    earlier_models: tuple[str, ...] = ()  # what rollbacks return to, the last first


class Retraining(msgspec.Struct, tag=True, frozen=True):
    """Written when one starts, and again with its result."""

    time: datetime
    trigger: str
    history_end: int
    result: str | None = None


Entry: TypeAlias = Registered | Activation | Retraining


class Registry:
    """This process's copy. Safe to share between threads."""

    def __init__(self, clients: Clients) -> None:
        self._clients, self._topic = clients, clients.connection.name("models")
        self.models: dict[str, Registered] = {}
        self.activations: list[Activation] = []
        self.retrainings: list[Retraining] = []
        self._position = 0
        self._lock = threading.Lock()
        self._consumer = clients.consumer(enable_partition_eof=True, fetch_wait_max_ms=100)
        self._consumer.assign([TopicPartition(self._topic, _ENTRIES, OFFSET_BEGINNING)])
        self.load = lru_cache(maxsize=2)(self._load)
        self.rulebook = lru_cache(maxsize=3)(self._rulebook)

    @property
    def current(self) -> Activation:
        return self.activations[-1] if self.activations else Activation(now(), -1, None, PlantSettings(), "")

    def close(self) -> None:
        self._consumer.close()

    def refresh(self) -> None:
        """Take in what has arrived, without waiting."""
        if self._lock.acquire(blocking=False):
            try:
                for message in self._consumer.consume(1000, 0):
                    self._take(message)
            finally:
                self._lock.release()

    def sync(self) -> None:
        """Take in everything written before this call."""
        with self._lock:
            low, end = self._consumer.get_watermark_offsets(TopicPartition(self._topic, _ENTRIES), timeout=PATIENCE)
            if low > self._position:
                raise InputError(f"The start of {self._topic} has been deleted. Its retention must be unlimited.")
            if self._position < end:
                for message in read_until(self._consumer, end):
                    self._take(message)

    def activation(self, number: int) -> Activation:
        if number >= len(self.activations):
            self.sync()
        if number >= len(self.activations):
            raise InputError(
                f"The journal refers to activation {number}, which {self._topic} lacks. Was that topic deleted?"
            )
        return self.activations[number]

    def append(self, entry: Entry) -> None:
        value = seal("entry", FORMAT_VERSION, msgspec.json.encode(entry))
        deliver(self._clients.producer(linger_ms=0), [Record(self._topic, value, None, _ENTRIES)])
        self.sync()

    def register(self, model: Model, origin: str) -> None:
        if model.id not in self.models:
            blob = write_blob(self._clients, self._topic, _BLOBS, model.to_bytes())
            self.append(Registered(now(), model.id, blob, origin, len(model.rules), model.window))

    def change(self, reason: str, edit: Callable[[Activation], Activation]) -> Activation:
        """Put an edit of the current activation in force. If another writer comes first, it is edited anew."""
        self.sync()
        while True:
            current = self.current
            edited = edit(current)
            if edited == current and self.activations:
                return current
            if edited.model:
                edited.settings.engine.grace_for(self.models[edited.model].window)
            edited = msgspec.structs.replace(edited, time=now(), number=current.number + 1, reason=reason)
            self.append(edited)
            if self.activations[edited.number] == edited:
                return edited

    def find(self, start_of_id: str) -> Registered:
        found = [entry for model, entry in self.models.items() if model.startswith(start_of_id)]
        if len(found) != 1:
            raise InputError(
                f"{len(found) or 'No'} models match {shorten(start_of_id)}. `forewarn models list` shows their ids."
            )
        return found[0]

    def _take(self, message: Message) -> None:
        if message.error():
            return
        self._position = (message.offset() or 0) + 1
        try:
            entry = msgspec.json.decode(unseal("entry", FORMAT_VERSION, message.value() or b""), type=Entry)
        except (InputError, msgspec.DecodeError) as error:
            raise InputError(f"Cannot read offset {message.offset()} of {self._topic}: {error}.") from None
        if isinstance(entry, Registered):
            self.models.setdefault(entry.model, entry)
        elif isinstance(entry, Retraining):
            self.retrainings.append(entry)
        elif entry.number == len(self.activations):
            self.activations.append(entry)

    def _load(self, model: str) -> Model:
        return Model.from_bytes(read_blob(self._clients, self._topic, _BLOBS, self.models[model].blob))

    def _rulebook(self, number: int) -> Rulebook | None:
        activation = self.activation(number)
        return Rulebook(self.load(activation.model), activation.settings.engine) if activation.model else None


def with_model(activation: Activation, model: str) -> Activation:
    if model == activation.model:
        return activation
    earlier = (activation.model, *activation.earlier_models[:99]) if activation.model else ()
    return msgspec.structs.replace(activation, model=model, earlier_models=earlier)


def rolled_back(activation: Activation) -> Activation:
    if not activation.earlier_models:
        raise InputError("No model was in use before this one, so there is nothing to roll back to.")
    return msgspec.structs.replace(
        activation, model=activation.earlier_models[0], earlier_models=activation.earlier_models[1:]
    )
