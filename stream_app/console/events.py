"""Server-sent events: each output message as it comes, and a tick every second."""

import asyncio
import time
import typing
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import msgspec
from aiohttp import web

from stream_app.console.plant import News, NotReady, Plant
from stream_app.console.query import Query
from stream_app.errors import InputError, shorten
from stream_app.records.messages import Output

MOST_STREAMS = 200
_TYPES = {kind: kind.__struct_config__.tag for kind in typing.get_args(Output)}
_PAUSE_SECONDS, _TICK_SECONDS = 0.25, 1.0
_STALLED_SECONDS = 30


class Streams:
    def __init__(self, plant: Plant) -> None:
        self._plant = plant
        self._threads = ThreadPoolExecutor(2, "events")  # not the loop's own, which delivery needs
        self._open: set[asyncio.Task[object]] = set()

    async def close(self, _: web.Application) -> None:
        """The server would wait for them, and they never end."""
        for task in self._open:
            task.cancel()

    async def stream(self, request: web.Request) -> web.StreamResponse:
        query = Query.parse(request.query)
        types = set(query.type.split(",")) if query.type else {*_TYPES.values()}
        if unknown := types - {*_TYPES.values(), "tick"}:
            raise InputError(
                f"There is no type {shorten(min(unknown))}. There are: tick, {', '.join(_TYPES.values())}."
            )
        if len(self._open) >= MOST_STREAMS:
            return web.json_response({"error": f"{MOST_STREAMS} streams are open already."}, status=503)
        task = asyncio.current_task()
        assert task
        self._open.add(task)
        try:
            in_thread = partial(asyncio.get_running_loop().run_in_executor, self._threads)
            news = await in_thread(self._plant.follow, query.at, query.speed)
            response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
            with suppress(ConnectionError, TimeoutError, NotReady):
                await response.prepare(request)
                await _send(response, partial(in_thread, news), query, types)
            return response
        finally:
            self._open.discard(task)


async def _send(
    response: web.StreamResponse, ask: Callable[[], Awaitable[News]], query: Query, types: set[str]
) -> None:
    next_tick = 0.0
    while True:
        news = await ask()
        events = []
        if types != {"tick"}:
            events += [_event("gap", {"missed": news.missed})] * bool(news.missed)
            events += [_event(_TYPES[type(m)], m) for m in news.messages if _is_wanted(m, query, types)]
        if news.ended or time.monotonic() >= next_tick:
            next_tick = time.monotonic() + _TICK_SECONDS - _PAUSE_SECONDS / 2
            events.append(_event("tick", {"now": news.now, "version": news.version, "ended": news.ended}))
        if events:
            await asyncio.wait_for(response.write(b"".join(events)), _STALLED_SECONDS)
        if news.ended:
            return
        await asyncio.sleep(_PAUSE_SECONDS)


def _is_wanted(message: Output, query: Query, types: set[str]) -> bool:
    return (
        _TYPES[type(message)] in types
        and (not query.source or message.source == query.source)
        and getattr(message, "probability", 1) >= query.min_probability
        and not (query.new and getattr(message, "repeat", False))
    )


def _event(name: str, data: object) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (name.encode(), msgspec.json.encode(data))
