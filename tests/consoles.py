"""Messages made by hand, and a console served from a thread."""

import asyncio
import json
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager
from datetime import timedelta
from urllib.parse import urlencode

import msgspec
from aiohttp import web

from stream_app.console.offline import OfflineConsole
from stream_app.console.server import add_console, add_guard
from stream_app.console.settings import ConsoleSettings
from stream_app.records.batch import AlarmBatch
from stream_app.records.floods import Expected, Flood
from stream_app.records.health import Health
from stream_app.records.messages import Anomaly, Contribution, Origin, Outcome, Prediction, Reject
from stream_app.records.times import EPOCH
from tests.support import batch_of, model_of, rule

TOKEN = "0123456789abcdef0123"


def moment(seconds):
    return EPOCH + timedelta(seconds=seconds)


def stamp(seconds):
    return moment(seconds).isoformat().replace("+00:00", "Z")


def prediction(id_, source="pump", alarm="B", issued=0, window=(600, 1200), probability=0.7, **fields):
    made = Prediction(
        id_, 1, source, alarm, probability, moment(issued), *map(moment, window), 1, False, ["A"], "r", "m", []
    )
    return msgspec.structs.replace(made, **fields)


def outcome(of, result="hit", at=None):
    time = of.window_end if at is None else moment(at)
    lead = (time - of.issued_at).total_seconds() if result == "hit" else None
    return Outcome(of.id, of.source, of.alarm, of.probability, time, of.window_start, of.window_end, 1, result, lead)


def anomaly(source, at, event="opened", started=None, sensor="vibration"):
    began, ending = moment(at if started is None else started), "recovered" if event == "closed" else None
    id_, sensors = f"{source} {began}", [Contribution(sensor, 0.9)]
    return Anomaly(id_, 1, source, event, moment(at), began, moment(at), 7.5, 4, sensors, ending)


def flood(source, at, event="start", started=None, alarm="TRIP"):
    began = moment(at if started is None else started)
    return Flood(f"{source} {began}", 1, source, event, moment(at), began, 11, "p1", 0.8, [Expected(alarm, 0.6)])


def health(source, at, life, action=None):
    low = life < 30
    return Health(
        f"{source} {at}", source, moment(at), at, 0.5, life, life / 2, life * 2, "cycles", False, low, low,
        ["vibration"], action=action, reason=action and "it pays",
    )  # fmt: skip


def reject(source, content):
    return Reject("x", source, "invalid", "no time", Origin("forewarn.alarms", 0, 5), len(content), content)


def recorded(messages, events=((0, "pump", "A"),), model=None, readings=None, areas=None):
    model = model or model_of([rule("A", "B")], window=600)
    log = batch_of(events, areas)
    if readings is not None:
        log = AlarmBatch.join([log, AlarmBatch.of_readings(readings)]).in_time_order()
    console = OfflineConsole(model, ConsoleSettings(web_port=0), log)
    console.feed(msgspec.json.Encoder().encode_lines(messages))
    return console


class Client:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"

    def open(self, path, headers=None, **parameters):
        request = urllib.request.Request(f"{self.url}{path}?{urlencode(parameters)}", headers=headers or {})
        try:
            return urllib.request.urlopen(request, timeout=60)
        except urllib.error.HTTPError as error:
            return error

    def get(self, path, headers=None, **parameters):
        with self.open(path, headers, **parameters) as response:
            return response.status, response.read().decode()

    def api(self, name, **parameters):
        status, body = self.get(f"/api/{name}", **parameters)
        assert status == 200, body
        return json.loads(body)

    def ids(self, name, key="id", **parameters):
        return [item[key] for item in self.api(name, **parameters)["items"]]

    def events(self, **parameters):
        """Each one's name and data."""
        with self.open("/api/events", **parameters) as response:
            assert response.headers["Content-Type"] == "text/event-stream"
            for name, data, _ in zip(response, response, response, strict=False):
                yield name.decode().removeprefix("event: ").strip(), json.loads(data.removeprefix(b"data: "))


@contextmanager
def served(plant, **options):
    async def probe(request):
        return web.Response(text="ok")

    def run(work):
        asyncio.run_coroutine_threadsafe(work, loop).result()

    app, settings, loop = web.Application(), ConsoleSettings(**options), asyncio.new_event_loop()
    add_guard(app, settings)
    add_console(app, plant, settings)
    app.router.add_get("/healthz", probe)
    runner = web.AppRunner(app, access_log=None)
    (thread := threading.Thread(target=loop.run_forever)).start()
    try:
        run(runner.setup())
        run(web.TCPSite(runner, "127.0.0.1", settings.web_port or 0).start())
        yield Client(runner.addresses[0][1])
    finally:
        run(runner.cleanup())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@contextmanager
def offline(page):
    """For reports. Fails if the page opens a dialog, or misses anything without a network."""
    trouble = []
    page.context.set_offline(True)
    for event in ("dialog", "requestfailed"):
        page.on(event, lambda what: trouble.append(what))
    yield
    assert trouble == []
