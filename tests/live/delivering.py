"""A Faust app with delivery and nothing else, set up by variables."""

import tempfile

import faust
from prometheus_client import CollectorRegistry, generate_latest

from stream_app.config import configured
from stream_app.delivery.agents import add_delivery
from stream_app.kafka.logs import set_up_logging
from stream_app.kafka.settings import Connection
from stream_app.options import updated


class WithoutFaustsClients(faust.App):
    class BootStrategy(faust.App.BootStrategy):
        enable_kafka = False


def main():
    given, registry, folder = configured("worker"), CollectorRegistry(), tempfile.gettempdir()
    app = WithoutFaustsClients(
        "delivering", datadir=folder, tabledir=folder, web_bind="127.0.0.1", web_port=int(given["web_port"])
    )

    @app.service
    class Logging(faust.Service):
        async def on_start(self):
            set_up_logging([])  # nothing is blotted out, so that tests see whatever would leak

    @app.page("/metrics")
    async def metrics(view, request):
        return view.bytes(generate_latest(registry))

    add_delivery(app, updated(Connection(), given), given, registry)
    app.finalize()
    process = faust.Worker(app, loglevel="WARNING", quiet=True)
    process.spinner = None
    process.execute_from_commandline()


if __name__ == "__main__":
    main()
