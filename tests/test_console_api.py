"""The JSON API, the events and who may see them, over a replay."""

import asyncio
import re
import signal
import socket
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
from aiohttp.test_utils import make_mocked_request

from stream_app.console.access import guard
from stream_app.console.query import Query
from stream_app.console.server import PAGES, VIEWS
from stream_app.console.settings import ConsoleSettings
from stream_app.errors import InputError
from stream_app.records.batch import Signal
from stream_app.records.durations import SECOND
from stream_app.records.readings import ReadingBatch, Values
from tests.consoles import (
    TOKEN,
    Client,
    anomaly,
    flood,
    health,
    outcome,
    prediction,
    recorded,
    reject,
    served,
    stamp,
)
from tests.support import ROOT, forewarn, model_of, rule

ROUTES = ["/", *(f"/{page}" for page in PAGES[1:]), *(f"/api/{view}" for view in (*VIEWS, "source", "events"))]


def test_new_alarms_come_first_then_the_soonest_then_the_likeliest():
    messages = [
        prediction("repeat", "a", probability=0.99, repeat=True),
        prediction("later", "b", window=(1200, 1800), probability=0.9),
        prediction("weaker", "c", probability=0.6),
        prediction("stronger", "d", "Seal leak", probability=0.8),
        prediction("same", "d", "Seal leak", probability=0.55, horizon=2),
        prediction("closed", "e", window=(0, 50)),
    ]
    with served(recorded(messages, [(0, "a", "A"), (100, "a", "A")])) as client:
        assert client.ids("predictions") == ["stronger", "weaker", "same", "later", "repeat", "closed"]
        assert client.ids("predictions", distinct="true", limit=2, offset=1) == ["weaker", "later"]
        assert client.ids("predictions", new="true", min_probability=0.8) == ["stronger", "later"]
        assert client.ids("predictions", search="LEAK seal") == client.ids("predictions", source="d") != []
        assert [client.api("overview")[name] for name in ("predictions", "new_alarms")] == [6, 4]


def test_a_moment_of_a_replay_shows_nothing_after_it():
    first = prediction("p", issued=100)
    revised = prediction("p", issued=200, probability=0.9, revision=2)
    messages = [first, revised, outcome(revised, at=700), anomaly("pump", 300), anomaly("pump", 500, "closed", 300)]
    with served(recorded(messages, [(0, "pump", "A"), (700, "pump", "B"), (900, "pump", "C")])) as client:

        def seen(at):
            view = client.api("source", source="pump", at=stamp(at))
            parts = {"predictions": "probability", "anomalies": "event", "outcomes": "result", "alarms": "alarm"}
            return [item[key] for part, key in parts.items() for item in view[part]]

        assert [seen(at) for at in (700, 99, 100, 400)] == [
            ["closed", "hit", "B", "A"], ["A"], [0.7, "A"], [0.9, "opened", "A"]
        ]  # fmt: skip
        overview = client.api("overview", at="1970-01-01T00:03:00")
        assert [overview["recording"][end] for end in ("previous", "next", "last")] == [*map(stamp, (100, 300, 900))]
        assert client.api("overview", at=stamp(10**6))["now"] == stamp(900)


def test_sources_that_need_attention_come_first():
    events = [(0, f"pump-{n}", "A") for n in (10, 9, 2, 3, 4, 5, 6)] + [(1, "pump-2", "B")]
    messages = [
        prediction("r", "pump-3", probability=0.9, repeat=True),
        prediction("n", "pump-4"),
        anomaly("pump-5", 0),
        health("pump-6", 0, 10),
        health("pump-1", 0, 100),
        flood("hall", 0),
    ]
    with served(recorded(messages, events, areas={"pump-2": "hall"})) as client:
        assert client.ids("sources", "source") == [f"pump-{n}" for n in (6, 2, 5, 4, 3, 1, 9, 10)]
        (row,) = client.api("sources", search="hall")["items"]
        assert (row["source"], row["flood"], row["last_alarm"]["alarm"]) == ("pump-2", True, "B")
        assert client.api("source", source="pump-2")["floods"][0]["source"] == "hall"
        assert client.ids("health", "source") == ["pump-6", "pump-1"]


def test_a_sources_sensors_are_thinned_without_losing_a_spike():
    table = np.random.default_rng(0).normal(size=(6000, 2))
    table[1234, 1], table[1235, 1], table[::2][::2, 0] = 99, 1000, np.nan
    source = np.arange(6000, dtype=np.int32) % 2
    readings = ReadingBatch(np.arange(6000) * SECOND, source, ["pump", "fan"], Values.of_table(table, ["a", "z"]))
    events = [(0, "pump", "A"), (5, "pump", Signal.REPLACED.value), (6, "pump", Signal.QUIET.value)]
    with served(recorded([anomaly("pump", 1234, sensor="z")], events, readings=readings)) as client:
        view = client.api("source", source="pump", at=stamp(4000), span="2h")
        assert client.api("source", source="fan")["sensor_count"] == 2
    suspect, other = view["sensors"]
    assert (suspect["name"], max(suspect["values"]), suspect["times"][-1], other["name"]) == ("z", 99, 4000, "a")
    assert len(suspect["times"]) <= 400
    assert (view["alarm_count"], [done["action"] for done in view["maintenance"]]) == (1, ["replaced"])


def test_rules_show_stated_and_live_precision_and_those_that_fall_short_first():
    good, bad, idle = rule("A", "B"), rule("C", "B", hits=9), rule("D", "B", hits=7)
    made = [prediction(str(n), rule=(good if n < 50 else bad).id, probability=0.8) for n in range(80)]
    results = ["hit"] * 40 + ["miss"] * 35 + ["prevented"] * 5
    model = model_of([idle, good, bad])
    with served(recorded([*made, *map(outcome, made, results)], model=model)) as client:
        rows = client.api("rules")["items"]
        assert client.ids("rules", sort="outcomes") == [good.id, bad.id, idle.id]
        assert client.ids("rules", search=idle.id) == [idle.id]
    assert [(row["stated"], *map(row["precision"].get, ("outcomes", "live", "short"))) for row in rows] == [
        (0.9, 25, 0, True), (0.8, 50, 0.8, False), (0.7, 0, None, False)
    ]  # fmt: skip


def test_a_retrained_model_is_in_force_from_its_time_on():
    console, retrained = recorded([prediction("p", issued=50)], [(0, "a", "A"), (99, "a", "A")]), model_of([])
    console.feed(b"", retrained)
    with served(console) as client:
        assert [client.api("rules", at=stamp(at))["total"] for at in (49, 50)] == [1, 0]
        assert [(m["id"] == retrained.id, m["active"]) for m in client.api("models")["models"]] == [(1, 1), (0, 0)]


def test_events_play_a_replay_to_its_end():
    made = [prediction(f"p{n}", "pump" if n % 2 else "fan", issued=n) for n in range(1, 7)]
    with served(recorded([*made, anomaly("pump", 4)])) as client:
        events = list(client.events(at=stamp(1), speed=20, source="pump"))
        assert [name for name, _ in events if name != "tick"] == ["prediction", "anomaly", "prediction"]
        assert (events[-1][1]["now"], events[-1][1]["ended"]) == (stamp(6), True)
        assert {name for name, _ in client.events(at=stamp(0), speed=1e6, type="anomaly")} == {"anomaly", "tick"}


def test_an_empty_replay_shows_every_page():
    with served(recorded([], events=())) as client:
        statuses = {route: client.get(route)[0] for route in ROUTES}
    assert {route for route, status in statuses.items() if status != 200} == {"/source", "/api/source"}


def test_bad_requests_name_their_cause():
    with served(recorded([reject("pump", b"\xff")])) as client:
        for route, parameters, status, cause in [
            ("/api/predictions", {"limit": 5000}, 400, "limit"),
            ("/api/predictions", {"sorce": "pump"}, 400, "sorce"),
            ("/api/predictions", {"at": "noon"}, 400, "RFC3339"),
            ("/api/predictions", {"at": "0001-01-01T00:00:00+05:00"}, 400, "1900"),
            ("/api/source", {"source": "pump", "span": "soon"}, 400, "length of time"),
            ("/api/source", {"source": "nobody"}, 404, "nobody"),
            ("/api/events", {"type": "alarm"}, 400, "prediction"),
            ("/source", {"source": "<b>"}, 404, "&lt;b&gt;"),
            ("/rejects", {"offset": 9}, 200, "Nothing matches"),
        ]:
            answer = client.get(route, **parameters)
            assert (answer[0], cause in answer[1]) == (status, True), answer


def test_without_a_token_only_loopback_names_are_answered():
    with served(recorded([])) as client:
        for host in ("localhost:6066", "127.0.0.1", "[::1]:80", "LOCALHOST"):
            assert client.get("/api/overview", {"Host": host})[0] == 200
        for host in ("plant.test", "127.0.0.1.plant.test:6066", "localhost.plant.test", "["):
            assert {client.get(route, {"Host": host})[0] for route in (*ROUTES, "/healthz")} == {403}


def test_without_a_token_another_interface_gets_only_the_probes():
    async def handler(request):
        return Mock(status=200)

    def status(path):
        transport = Mock(get_extra_info=lambda name, default=None: ("192.0.2.1", 6066) if name == "sockname" else None)
        request = make_mocked_request("GET", path, {"Host": "localhost"}, transport=transport)
        return asyncio.run(guard("")(request, handler)).status

    assert [status(path) for path in ("/", "/api/overview", "/readyz", "/metrics")] == [403, 403, 200, 200]


def test_with_a_token_all_but_the_probes_need_it():
    with served(recorded([]), web_token=TOKEN) as client:
        for headers in ({}, {"Authorization": f"Bearer {TOKEN}x"}, {"Authorization": "Bearer é"}):
            assert {client.get(route, headers)[0] for route in ROUTES} == {401}
        assert client.get("/api/overview", {"Authorization": f"Bearer {TOKEN}", "Host": "plant.test"})[0] == 200
        assert client.get("/healthz")[0] == 200


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"web_host": "0.0.0.0"}, "needs a token"),
        ({"web_host": ""}, "needs a token"),
        ({"web_token": "short"}, "at least 16"),
        ({"web_timezone": "Mars/Olympus"}, "not a time zone"),
    ],
)
def test_unsafe_or_bad_settings_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        ConsoleSettings(**options).check_exposure()


def test_a_worker_does_not_start_exposed_without_a_token():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        broker = f"127.0.0.1:{unused.getsockname()[1]}"
        refusal = forewarn("worker", "--broker", broker, "--web-host", "0.0.0.0", status=2).stderr
    assert "FOREWARN_WEB_TOKEN" in refusal and "--no-console" in refusal


def test_a_replay_announces_its_address_and_ends_on_ctrl_c_while_a_page_listens():
    program = "from tests.consoles import *; recorded([prediction('p', issued=999)]).serve(print)"
    with subprocess.Popen([sys.executable, "-uc", program], cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = re.fullmatch(r"http://127\.0\.0\.1:(\d+)/\n", server.stdout.readline())[1]
            events = Client(port).events(at=stamp(0))
            assert next(events)[0] == "tick"
            server.send_signal(signal.SIGINT)
            assert server.wait(30) == 0
        finally:
            server.kill()


def test_the_manual_names_every_route_and_parameter():
    manual = (ROOT / "docs" / "console.md").read_text()
    names = [*(route for route in ROUTES if route.startswith("/api")), *Query.__struct_fields__]
    assert [name for name in names if f"`{name}`" not in manual] == []
