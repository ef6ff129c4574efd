"""One worker: start-up, its three threads, and whether they are well."""

import logging
import math
import threading
import time
from collections.abc import Mapping
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import closing
from typing import Any

import msgspec
from confluent_kafka import KafkaError, KafkaException

from stream_app.engine.model import Model
from stream_app.kafka.avro import AvroReader
from stream_app.kafka.clients import PATIENCE, TRANSIENT, Clients, Unavailable
from stream_app.kafka.effects import EffectWriter
from stream_app.kafka.intake import Intake
from stream_app.kafka.loop import TransactionalLoop
from stream_app.kafka.metrics import Metrics
from stream_app.kafka.processor import Processor
from stream_app.kafka.registry import Activation, Registry, now, with_model
from stream_app.kafka.rejects import RejectWriter
from stream_app.kafka.retrainer import Retrainer
from stream_app.kafka.settings import Connection, WorkerSettings
from stream_app.kafka.topics import INPUTS, OUTPUTS, OWN, ensure_topics, message_limit, partition_counts
from stream_app.kafka.warm_up import warm_up

# Intake reports each second even when the plant is silent, so both loops commit at least that often.
READY_SECONDS = 10
HEALTHY_SECONDS = 60

logger = logging.getLogger("forewarn")


class Worker:
    """`given` holds the plant's settings that this worker was started with."""

    def __init__(
        self, connection: Connection, settings: WorkerSettings, given: Mapping[str, Any], seed: Model | None
    ) -> None:
        self._settings, self._given, self._seed = settings, given, seed
        self._clients = Clients(connection)
        self._avro = AvroReader(settings, connection) if settings.schema_registry else None
        self.metrics = Metrics()
        self.loops: list[TransactionalLoop] = []
        self.stop = threading.Event()

    def run(self) -> None:
        """Until `stop` is set or a thread fails."""
        warm_up()
        quiet_until = time.monotonic() + 5
        while not self.stop.is_set():
            try:
                ensure_topics(self._clients, (*INPUTS, *OUTPUTS, *OWN), self._settings.partitions)
                with closing(Registry(self._clients)) as registry:
                    self._start(registry)
                    self._run_threads(registry)
            except TRANSIENT as error:
                # New topics take a moment to get their leaders.
                if time.monotonic() > quiet_until:
                    logger.warning(f"Waiting for Kafka: {self._clients.explain(error)}")
                self.stop.wait(0.2 if time.monotonic() < quiet_until else 2)
                self._clients.reconnect()

    def _run_threads(self, registry: Registry) -> None:
        retrainer = Retrainer(self._clients, registry, self.metrics, self._is_leader)
        with ThreadPoolExecutor(3) as pool:
            threads = [pool.submit(run, self.stop) for run in (retrainer.run, *(loop.run for loop in self.loops))]
            wait(threads, return_when=FIRST_COMPLETED)
            self.stop.set()
        for thread in threads:
            thread.result()

    def stuck(self) -> list[str]:
        """What a restart might cure."""
        return [
            f"{loop.stage.name} is stuck" for loop in self.loops if time.monotonic() - loop.turned_at > HEALTHY_SECONDS
        ]

    def unready(self) -> list[str]:
        if not self.loops:
            return ["starting, or waiting for Kafka"]
        idle = (loop for loop in self.loops if time.monotonic() - (loop.progressed_at or -math.inf) > READY_SECONDS)
        return [f"{loop.stage.name} has committed nothing for {READY_SECONDS} s" for loop in idle]

    def _is_leader(self) -> bool:
        """The group gives journal partition 0 to one worker at a time."""
        return any(place.partition == 0 for place in self.loops[-1].assigned)

    def _start(self, registry: Registry) -> None:
        clients, name = self._clients, self._clients.connection.name
        registry.sync()
        self._agree_on_settings(registry)
        if (
            missing := registry.current.settings.inputs.roles(clients.connection).keys()
            - partition_counts(clients).keys()
        ):
            raise Unavailable(f"there is no topic {', '.join(sorted(missing))}")
        self.metrics.model_age.set_function(lambda: _model_age(registry))
        rejects = RejectWriter(name("rejects"), message_limit(clients, name("rejects")))
        intake = Intake(clients, registry, self._avro, rejects, self.metrics)
        processor = Processor(
            clients, registry, self._settings, EffectWriter(clients.connection, rejects), self.metrics
        )
        self.loops = [TransactionalLoop(stage, clients, self.metrics) for stage in (intake, processor)]
        logger.info("Worker started", extra={"model": registry.current.model, "broker": clients.connection.broker})

    def _agree_on_settings(self, registry: Registry) -> None:
        """A worker that starts alone puts its settings in force. One that joins others follows theirs."""
        alone = not registry.activations or not self._others_are_running()
        seed = self._seed
        if seed and not registry.current.model:
            registry.register(seed, "given to a worker")

        def edit(current: Activation) -> Activation:
            current = with_model(current, seed.id) if seed and not current.model else current
            settings = current.settings.updated(self._given)
            # Blocks are lifted only by `forewarn models unblock`.
            blocked = sorted({*current.settings.engine.block, *settings.engine.block})
            return msgspec.structs.replace(current, settings=settings.updated({"block": blocked})) if alone else current

        current = registry.change("a worker started", edit)
        if seed and seed.id != current.model:
            logger.warning(
                f"--model is not used: the registry already runs model {current.model}. "
                f"`forewarn models activate {self._settings.model}` puts it in force."
            )
        in_force = current.settings.flat()
        wanted = current.settings.updated(self._given).flat()
        if ignored := [
            f"--{name.replace('_', '-')}" for name in in_force if name != "block" and wanted[name] != in_force[name]
        ]:
            logger.warning(
                f"Following the running workers, not {', '.join(ignored)}. `forewarn models set` changes all workers."
            )

    def _others_are_running(self) -> bool:
        group = self._clients.connection.name(Processor.name)
        try:
            return bool(
                self._clients.admin.describe_consumer_groups([group], request_timeout=PATIENCE)[group].result().members
            )
        except KafkaException as error:
            if error.args[0].code() != KafkaError.GROUP_ID_NOT_FOUND:
                raise
            return False


def _model_age(registry: Registry) -> float:
    model = registry.current.model
    return (now() - registry.models[model].time).total_seconds() if model else math.nan
