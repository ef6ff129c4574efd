"""Delivery within the Faust app: a supervised service for each receiver and each MQTT source.

They are not `app.agent`s. An app's agents share one consumer group and one fetcher, which waits on the slowest; and
Faust acknowledges an event even when its agent was cancelled or raised.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeAlias

import faust
from prometheus_client import CollectorRegistry

from stream_app.delivery.configuration import Plan, read_plan
from stream_app.delivery.courier import Courier
from stream_app.delivery.endpoints import Alertmanager, MqttReceiver, Receiver, Webhook
from stream_app.delivery.metrics import DeliveryMetrics
from stream_app.delivery.notices import Sender
from stream_app.errors import InputError
from stream_app.kafka.clients import TRANSIENT, Clients
from stream_app.kafka.settings import Connection, InputSettings, WorkerSettings
from stream_app.options import updated

Run: TypeAlias = Callable[[threading.Event], Awaitable[None]]

STOP_SECONDS = 6
"""How long a worker that is stopping waits for what it has begun to send."""

logger = logging.getLogger("forewarn")


def add_delivery(
    app: faust.App, connection: Connection, given: Mapping[str, Any], registry: CollectorRegistry | None = None
) -> list[str]:
    """Add what the options ask for, with its metrics in `registry`. Gives the secrets to keep out of logs."""
    plan = read_plan(given)
    if not plan.endpoints:
        return []
    inputs = updated(InputSettings(), given)
    _refuse_unread(plan, connection, inputs)
    field = _field_for_level(inputs) if any(source.source_level for _, source in plan.sources) else ""
    clients, partitions = Clients(connection), updated(WorkerSettings(), given).partitions
    metrics = DeliveryMetrics(registry or CollectorRegistry())
    runs: dict[str, Run] = {}
    for receiver in plan.receivers:
        sender, gauges = _sender_for(receiver, connection), metrics.of(receiver.name)
        runs[receiver.name] = Courier(clients, partitions, receiver, sender, gauges).run
    for role, source in plan.sources:
        from stream_app.delivery.mqtt_in import Bridge

        runs[source.name] = Bridge(clients, partitions, source, role, field, metrics.of(source.name)).run

    @app.service
    class Delivery(faust.Service):
        async def on_start(self) -> None:
            _announce(plan)
            self._ending = threading.Event()
            self._running = [
                asyncio.create_task(_keep_running(name, run, self._ending, clients)) for name, run in runs.items()
            ]

        async def on_stop(self) -> None:
            self._ending.set()
            _, late = await asyncio.wait(self._running, timeout=STOP_SECONDS)
            for task in late:
                task.cancel()
            await asyncio.wait(self._running)

    return plan.secrets()


def _sender_for(receiver: Receiver, connection: Connection) -> Sender:
    if isinstance(receiver, Webhook):
        from stream_app.delivery.webhook import WebhookSender

        return WebhookSender(receiver)
    if isinstance(receiver, Alertmanager):
        from stream_app.delivery.alertmanager import AlertmanagerSender

        return AlertmanagerSender(receiver, connection.prefix)
    from stream_app.delivery.mqtt_out import MqttSender

    assert isinstance(receiver, MqttReceiver)
    return MqttSender(receiver, connection.prefix)


def _refuse_unread(plan: Plan, connection: Connection, inputs: InputSettings) -> None:
    for role, _ in plan.sources:
        if (own := connection.name(role)) not in inputs.roles(connection):
            option = f"--{role.removesuffix('s')}-topics"
            raise InputError(f"--mqtt-{role} writes to {own}, which would not be read. Add it to {option}.")


def _field_for_level(inputs: InputSettings) -> str:
    """Where a source that is taken from the MQTT topic must go, for intake to find it."""
    field = "source" if "source" in inputs.source_field else inputs.source_field[-1]
    if field == "@key" or "." in field:
        raise InputError(f"source-level= cannot fill in --source-field {field}. Name a plain field, or leave it out.")
    return field


def _announce(plan: Plan) -> None:
    for receiver in plan.receivers:
        logger.info(f"Delivering {', '.join(receiver.topics)} to {receiver.name} at {receiver.host}:{receiver.port}")
        if isinstance(receiver, Webhook) and not receiver.secret:
            logger.warning(f"Posts to {receiver.name} are not signed. Set FOREWARN_WEBHOOK_SECRET to sign them")


async def _keep_running(name: str, run: Run, stop: threading.Event, clients: Clients) -> None:
    """Whatever goes wrong, go back to the last commit: no receiver may bring down the worker."""
    quiet_until = time.monotonic() + 5  # new topics take a moment to get their leaders
    while not stop.is_set():
        try:
            await run(stop)
        except TRANSIENT as error:
            if time.monotonic() > quiet_until:
                logger.warning(f"{name} is waiting for Kafka: {clients.explain(error)}")
        except Exception:
            logger.exception(f"{name} failed, and goes back to its last commit")
        if not stop.is_set():
            await asyncio.sleep(0.2 if time.monotonic() < quiet_until else 2)
