"""The console's routes, for Faust's web server or for one of its own."""

import asyncio
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeAlias
from zoneinfo import ZoneInfo

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from stream_app.console.access import guard
from stream_app.console.events import Streams
from stream_app.console.plant import NotReady, Plant, Scene
from stream_app.console.query import Query
from stream_app.console.rendering import render_page, render_plain
from stream_app.console.settings import ConsoleSettings
from stream_app.console.views import models, plant, source, sources
from stream_app.errors import InputError

DEFAULT_PORT = 6066

View: TypeAlias = Callable[[Scene, Query], object]
VIEWS: dict[str, View] = {
    "overview": plant.overview,
    "predictions": plant.predictions,
    "outcomes": plant.outcomes,
    "anomalies": plant.anomalies,
    "floods": plant.floods,
    "health": plant.health,
    "rejects": plant.rejects,
    "sources": sources.sources,
    "rules": models.rules,
    "models": models.models,
}
PAGES = ("predictions", "outcomes", "sources", "source", "anomalies", "health", "floods", "rules", "models", "rejects")

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def add_console(app: web.Application, shown: Plant, settings: ConsoleSettings) -> None:
    routes, streams = _Routes(shown, ZoneInfo(settings.web_timezone)), Streams(shown)
    for name in (*VIEWS, "source"):
        app.router.add_get(f"/api/{name}", _own(partial(routes.answer, name)))
    for name in PAGES:
        app.router.add_get("/" if name == "predictions" else f"/{name}", _own(partial(routes.page, name)))
    app.router.add_get("/api/events", _own(streams.stream), allow_head=False)
    app.router.add_static("/static", Path(__file__).with_name("static"))
    app.on_shutdown.append(streams.close)


def add_guard(app: web.Application, settings: ConsoleSettings) -> None:
    """Over all of the server's routes, also those that users add."""

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.setdefault("Cache-Control", "no-cache" if request.path.startswith("/static") else "no-store")
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)

    app.middlewares.append(guard(settings.web_token))
    app.on_response_prepare.append(add_headers)


def serve(shown: Plant, settings: ConsoleSettings, announce: Callable[[str], object]) -> None:
    """Until SIGINT or SIGTERM."""
    app, port = web.Application(), free_port(settings)
    add_guard(app, settings)
    add_console(app, shown, settings)
    with shown.scene(None):  # so that the first page need not wait
        pass

    def on_listening(_: str) -> None:
        announce(address(settings.web_host, port))

    web.run_app(app, host=settings.web_host, port=port, print=on_listening, access_log=None)


def address(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def free_port(settings: ConsoleSettings) -> int:
    family = socket.AF_INET6 if ":" in settings.web_host else socket.AF_INET
    for port in (DEFAULT_PORT, 0) if settings.web_port is None else (settings.web_port,):
        try:
            with socket.create_server((settings.web_host, port), family=family) as probe:
                return int(probe.getsockname()[1])
        except OSError as error:
            cause = error.strerror
    raise InputError(f"Cannot serve on {settings.web_host}:{port}: {cause}. Give another --web-host or --web-port.")


class _Routes:
    def __init__(self, shown: Plant, zone: ZoneInfo) -> None:
        self._plant, self._zone = shown, zone
        # Off the event loop, which probes and agents need; and few, as they share the interpreter with the stream.
        self._threads = ThreadPoolExecutor(2, "console")

    async def answer(self, name: str, request: web.Request) -> web.StreamResponse:
        query = Query.parse(request.query)
        body = await self._run(lambda: msgspec.json.encode(self._look(query, name)[0]))
        return web.Response(body=body, content_type="application/json")

    async def page(self, name: str, request: web.Request) -> web.StreamResponse:
        query = Query.parse({"distinct": "true", **request.query})

        def render() -> bytes:
            view, overview = self._look(query, name, "overview")
            return render_page(name, request.rel_url, query, self._zone, view, overview).encode()

        return web.Response(body=await self._run(render), content_type="text/html", charset="utf-8")

    async def _run(self, work: Callable[[], bytes]) -> bytes:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    def _look(self, query: Query, *names: str) -> list[object]:
        views = VIEWS
        if "source" in names:  # fetched first, so that no scene is held meanwhile
            views = views | {"source": partial(source.source, readings=self._plant.readings(query.source))}
        with self._plant.scene(query.at) as scene:
            return [views[name](scene, query) for name in names]


def _own(handler: Handler) -> Handler:
    """With bad requests explained."""

    async def explaining(request: web.Request) -> web.StreamResponse:
        try:
            return await handler(request)
        except (InputError, NotReady) as error:
            status = {source.UnknownSource: 404, NotReady: 503}.get(type(error), 400)
            headers = {"Retry-After": "2", "Refresh": "2"} if status == 503 else {}
            if request.path.startswith("/api"):
                return web.json_response({"error": str(error)}, status=status, headers=headers)
            page = render_plain("error", error=error, waiting=status == 503)
            return web.Response(text=page, content_type="text/html", status=status, headers=headers)

    return explaining
