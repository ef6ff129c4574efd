"""The Faust app. `forewarn worker` and `faust -A stream_app.app worker` both run it.

`app` is built on first use, from `forewarn.toml` and the `FOREWARN_*` variables. Add agents to it as to any.
"""

import asyncio
import functools
import logging
import ssl
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import faust
from faust import web
from faust.app.base import BootStrategy
from faust.transport.drivers import aiokafka as driver
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from stream_app.config import configured
from stream_app.console.live import LivePlant
from stream_app.console.server import add_console, add_guard, address, free_port
from stream_app.console.settings import WorkerConsoleSettings
from stream_app.delivery.agents import add_delivery
from stream_app.files.model_file import load_model
from stream_app.kafka.avro import AvroReader
from stream_app.kafka.logs import set_up_logging
from stream_app.kafka.settings import Connection, PlantSettings, WorkerSettings
from stream_app.kafka.worker import Worker
from stream_app.options import updated

logger = logging.getLogger("forewarn")


class _ReadCommittedThread(driver.AIOKafkaConsumerThread):
    """Faust's agents would see aborted outputs, unless Faust itself ran transactions."""

    def _create_worker_consumer(self, transport: driver.Transport) -> Any:
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"
        return consumer


class _ReadCommittedConsumer(driver.Consumer):
    def _new_consumer_thread(self) -> driver.AIOKafkaConsumerThread:
        return _ReadCommittedThread(self, loop=self.loop, beacon=self.beacon)


class _Boot(BootStrategy):
    """Faust's own Kafka clients serve only agents, and start only if there are any."""

    def server(self) -> Any:
        self.enable_kafka = bool(self.app.agents)
        return super().server()


class ForewarnApp(faust.App):
    BootStrategy = _Boot
    failure: BaseException | None = None

    def _new_transport(self) -> Any:
        transport: Any = super()._new_transport()
        transport.Consumer = _ReadCommittedConsumer
        return transport


def build_app(given: Mapping[str, Any]) -> ForewarnApp:
    """From options by name. Bad ones are refused here, before anything starts."""
    connection, settings = updated(Connection(), given), updated(WorkerSettings(), given)
    console = updated(WorkerConsoleSettings(), given)
    console.check_exposure()
    seed = load_model(Path(settings.model)) if settings.model else None
    plant = PlantSettings().updated(given)
    if seed:
        plant.engine.grace_for(seed.window)
    worker = Worker(connection, settings, given, seed)
    app = ForewarnApp(
        connection.name("agents"),
        broker=[f"kafka://{server}" for server in connection.servers],
        broker_credentials=_credentials(connection),
        broker_session_timeout=10,
        datadir=Path(tempfile.gettempdir()),  # Faust insists on one; nothing is kept there
        tabledir=Path(tempfile.gettempdir()),
        web_bind=console.web_host,
        web_port=free_port(console),
        web_stats_enabled=False,
        web_graph_enabled=False,
        web_router_enabled=False,
        web_tables_enabled=False,
        worker_redirect_stdouts=False,
    )
    secrets = [connection.sasl_password, connection.tls_key_password, settings.schema_registry_login.partition(":")[2]]
    _add_service(app, worker, secrets)  # first, as it sets up the log; it reads `secrets` only when it starts
    secrets += [console.web_token, *add_delivery(app, connection, given, worker.metrics.registry)]
    _add_console(app, console, connection, settings)
    _add_check(app, "/healthz", worker.stuck)
    _add_check(app, "/readyz", worker.unready)

    @app.page("/metrics")
    async def metrics(view: web.View, request: web.Request) -> web.Response:
        return view.bytes(generate_latest(worker.metrics.registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    return app


def _add_service(app: ForewarnApp, worker: Worker, secrets: list[str]) -> None:
    @app.service
    class Stream(faust.Service):
        """The worker's threads, within Faust's life cycle."""

        async def on_start(self) -> None:
            set_up_logging(secrets)
            self._running = asyncio.get_running_loop().run_in_executor(None, worker.run)
            self._running.add_done_callback(self._on_end)

        async def on_stop(self) -> None:
            worker.stop.set()
            await asyncio.wait([self._running])
            logger.info("Worker stopped")

        def _on_end(self, running: "asyncio.Future[None]") -> None:
            if error := running.exception():
                app.failure = error
                self._crashing = asyncio.ensure_future(self.crash(error))


def _add_console(
    app: ForewarnApp, console: WorkerConsoleSettings, connection: Connection, settings: WorkerSettings
) -> None:
    server: Any = app.web
    add_guard(server.web_app, console)
    plant = LivePlant(connection, AvroReader(settings, connection) if settings.schema_registry else None)
    if not console.no_console:
        add_console(server.web_app, plant, console)

    @app.service
    class Console(faust.Service):
        async def on_start(self) -> None:
            served = "/healthz, /readyz and /metrics"
            served = served if console.no_console else f"the console, {served}"
            logger.info(f"Serving {served}", extra={"address": address(app.conf.web_bind, app.conf.web_port)})

        async def on_stop(self) -> None:
            await asyncio.to_thread(plant.close)


def _add_check(app: faust.App, path: str, problems: Callable[[], list[str]]) -> None:
    @app.page(path, name=path.strip("/"))
    async def check(view: web.View, request: web.Request) -> web.Response:
        found = problems()
        return view.json({"ok": not found, "problems": found}, status=503 if found else 200)


def _credentials(connection: Connection) -> Any:
    context = None
    if connection.uses_tls:
        context = ssl.create_default_context(cafile=connection.tls_ca or None)
        if connection.tls_cert:
            context.load_cert_chain(
                connection.tls_cert, connection.tls_key or None, connection.tls_key_password or None
            )
    if not connection.sasl_username:
        return context and faust.SSLCredentials(context)
    return faust.SASLCredentials(
        username=connection.sasl_username,
        password=connection.sasl_password,
        mechanism=connection.sasl_mechanism,
        ssl_context=context,
    )


@functools.cache
def _configured_app() -> ForewarnApp:
    return build_app(configured("worker"))


def __getattr__(name: str) -> ForewarnApp:
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _configured_app()
