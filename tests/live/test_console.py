"""The console of real workers, and its reading of a real broker."""

import json
import time
from contextlib import closing, contextmanager

import msgspec
import pytest
from confluent_kafka import TopicPartition
from playwright.sync_api import expect

from stream_app.console import feed, live
from stream_app.console.live import LivePlant
from stream_app.kafka.clients import Record, deliver
from stream_app.kafka.following import Tail
from stream_app.kafka.registry import Registry
from stream_app.kafka.topics import INPUTS, OUTPUTS, OWN, ensure_topics
from tests.consoles import TOKEN, Client, anomaly, flood, health, outcome, prediction, served
from tests.live.harness import free_port, wait_for


def write(service, role, messages):
    records = [Record(service.name(role), msgspec.json.encode(m), m.source.encode()) for m in messages]
    deliver(service.clients.producer(), records)


def answering(client):
    wait_for(lambda: client.get("/api/overview")[0] == 200)
    return client


@contextmanager
def console_of(service, **options):
    """With no worker."""
    ensure_topics(service.clients, (*INPUTS, *OUTPUTS, *OWN))
    with closing(LivePlant(service.clients.connection, None, **options)) as plant, served(plant) as client:
        yield plant, client


def test_either_worker_shows_the_whole_plant(service, small_model):
    workers = [service.worker("--model", small_model).ready(), service.worker().ready()]
    clients = [answering(Client(worker.port)) for worker in workers]
    wait_for(lambda: all(client.api("overview")["lag"]["workers"] == 2 for client in clients))
    events = clients[1].events(type="outcome")
    assert next(events)[0] == "tick"

    start, sources = 1_500_000_000, {f"pump-{n}" for n in range(12)}
    service.send(*({"time": start, "source": source, "alarm": "A"} for source in sources), b"not JSON")
    service.send(*({"time": start + 12, "source": source, "alarm": "B"} for source in sources))
    hits = (data["source"] for name, data in events if name == "outcome" and data["result"] == "hit")
    assert {next(hits) for _ in sources} == sources

    for client in clients:
        wait_for(lambda: client.api("rules")["items"][0]["precision"]["hits"] == 12)  # noqa: B023
        wait_for(lambda: client.api("source", source="pump-7")["alarm_count"] == 2)  # noqa: B023
        assert set(client.ids("sources", "source")) == sources
        assert client.ids("rejects", "reason") == ["undecodable"]
        assert client.api("models")["models"][0]["active"]
        overview = client.api("overview")
        assert (overview["now"][:10], overview["predictions"], overview["problems"]) == ("2017-07-14", 0, [])
        wait_for(lambda: client.api("overview")["lag"]["intake"] == 0)  # noqa: B023
    workers[1].stop()  # with the stream still open


def test_a_token_guards_a_workers_console_but_not_its_probes(service):
    worker = service.worker(FOREWARN_WEB_TOKEN=TOKEN).ready()
    assert [worker.get(path)[0] for path in ("/", "/api/overview", "/healthz", "/metrics")] == [401, 401, 200, 200]
    wait_for(lambda: Client(worker.port).get("/api/overview", {"Authorization": f"Bearer {TOKEN}"})[0] == 200)
    assert TOKEN not in worker.log


def test_a_page_follows_the_plant_and_says_when_it_has_lost_it(service, page):
    now, port = time.time(), free_port()
    expect.set_options(timeout=60_000)
    ensure_topics(service.clients, (*INPUTS, *OUTPUTS, *OWN))
    with closing(LivePlant(service.clients.connection, None)) as plant:
        with served(plant, web_port=port) as client:
            page.goto(answering(client).url)
            expect(page.locator("#listing")).to_contain_text("No alarm is expected")
            write(service, "predictions", [made := prediction("p", "pump", "LEAK", now, (now + 7000, now + 8000))])
            write(service, "anomalies", [anomaly("pump", now)])
            write(service, "floods", [flood("hall", now)])
            write(service, "health", [health("pump", now, 10)])
            expect(page.locator("#listing")).to_contain_text("LEAK")
            expect(page.locator("nav .badge")).to_have_text(["1"] * 4)
        expect(page.locator("#stale")).to_be_visible()
        write(service, "outcomes", [outcome(made)])
        with served(plant, web_port=port):
            expect(page.locator("#listing")).to_contain_text("No alarm is expected")
            expect(page.locator("#stale")).to_be_hidden()


def test_reading_back_leaves_no_settled_prediction_open_and_skips_aborted_ones(service, monkeypatch):
    monkeypatch.setattr(feed, "LOOK_BACK", {"predictions": 10_000, "outcomes": 200})
    with console_of(service) as (_, client):
        for turn in range(10):
            made = [prediction(f"{turn} {n}", f"pump-{n}") for n in range(100)]
            write(service, "predictions", made)
            write(service, "outcomes", map(outcome, made))
        write(service, "predictions", [prediction("open")])
        service.send(b"\xff", b"{}", role="predictions")
        producer = service.clients.producer(transactional_id=service.name("test"))
        producer.init_transactions()
        producer.begin_transaction()
        producer.produce(service.name("predictions"), msgspec.json.encode(prediction("aborted")))
        producer.flush()
        producer.abort_transaction()
        assert answering(client).ids("predictions") == ["open"]
        assert client.api("overview")["since"]
        assert 100 <= client.api("outcomes")["total"] <= 300


def test_a_partition_that_retention_has_emptied_hides_no_open_prediction(service):
    with console_of(service) as (_, client):
        service.send(b"{}", role="outcomes")
        for deletion in service.clients.admin.delete_records([TopicPartition(service.name("outcomes"), 0, 1)]).values():
            deletion.result()
        write(service, "predictions", [prediction("open")])
        service.send(b"{}", role="outcomes")
        assert answering(client).ids("predictions") == ["open"]


def test_without_its_broker_it_says_that_it_is_out_of_date_and_then_recovers(own_broker, make_service):
    broker = own_broker().start()
    service = make_service(broker.address)
    with console_of(service) as (_, client):
        answering(client)
        broker.kill()
        wait_for(lambda: "Out of date" in " ".join(client.api("overview")["problems"]))
        broker.start()
        write(service, "predictions", [prediction("p")])
        wait_for(lambda: client.ids("predictions") == ["p"])
        assert "Out of date" not in " ".join(client.api("overview")["problems"])


def test_it_reads_only_while_somebody_looks_and_tells_the_lag(service):
    with console_of(service, idle_seconds=2) as (plant, client):
        service.send(*[{}] * 7)
        assert not plant.is_reading
        overview = answering(client).api("overview")
        assert (overview["lag"]["intake"], overview["lag"]["workers"]) == (7, 0)
        assert "No worker" in " ".join(overview["problems"])
        wait_for(lambda: not plant.is_reading)
        write(service, "predictions", [prediction("p")])
        assert answering(client).ids("predictions") == ["p"]


def test_far_behind_it_skips_ahead_and_tells_streams(service, monkeypatch):
    monkeypatch.setattr(live, "_HOPELESSLY_BEHIND", 1000)
    monkeypatch.setattr(feed, "LOOK_BACK", {"predictions": 500})
    monkeypatch.setattr(feed, "_CHUNK", 100)
    with console_of(service) as (_, client):
        events = answering(client).events()
        next(events)
        monkeypatch.setattr(live, "SHARE", 0.002)
        write(service, "predictions", [prediction(str(n), f"pump-{n}") for n in range(30_000)])
        assert next(data for name, data in events if name == "gap")["missed"] > 0
        assert client.ids("predictions", source="pump-29999") == ["29999"]


def test_before_the_topics_exist_it_says_so_and_shows_no_empty_plant(service):
    with closing(LivePlant(service.clients.connection, None)) as plant, served(plant) as client:
        status, body = client.get("/api/predictions")
        assert (status, "there is no topic" in body) == (503, True)
        ensure_topics(service.clients, (*INPUTS, *OUTPUTS, *OWN))
        assert answering(client).ids("predictions") == []


def test_a_sources_readings_come_from_the_end_of_the_input(service):
    now = int(time.time())
    with console_of(service) as (_, client):
        for partition, source in enumerate(["pümpe/1", "pümpe/10"]):
            readings = ({"time": now - 9 + n, "source": source, "values": {"heat": n + partition}} for n in range(5))
            service.send(*readings, b"mpe", role="readings", partition=partition)
        (sensor,) = answering(client).api("source", source="pümpe/1")["sensors"]
        assert (sensor["name"], sensor["values"]) == ("heat", [0, 1, 2, 3, 4])
        service.send({"time": now - 1, "source": "pümpe/1", "values": {"heat": 9}}, role="readings", partition=3)
        wait_for(lambda: client.api("source", source="pümpe/1")["sensors"][0]["values"][-1] == 9)


def test_readings_are_found_under_the_plants_own_topics_and_fields(service):
    service.create_topic(service.name("historian"), 1)
    given = {"reading_topics": service.name("historian"), "source_field": "@key", "channel_field": "tag"}
    with console_of(service) as (_, client), closing(Registry(service.clients)) as registry:
        answering(client)  # so the new topics have their leaders
        registry.change("set", lambda now: msgspec.structs.replace(now, settings=now.settings.updated(given)))
        service.send({"time": time.time(), "tag": "heat", "value": 7}, role="historian", key=b"pump")
        wait_for(lambda: client.get("/api/source", source="pump")[0] == 200)
        (sensor,) = client.api("source", source="pump")["sensors"]
        assert (sensor["name"], sensor["values"]) == ("heat", [7])


@pytest.mark.parametrize(("offsets", "size", "fewest", "most"), [(300, 10**6, 300, 300), (10**6, 20_000, 170, 200)])
def test_a_tail_is_bounded_and_gives_nothing_twice(service, offsets, size, fewest, most):
    ensure_topics(service.clients, ["readings"])
    service.send(*(b"%100d" % n for n in range(2000)), role="readings")
    with closing(Tail(service.clients, [service.name("readings")], offsets, size)) as tail:
        numbers = [json.loads(message.value()) for message in tail.read()]
        assert numbers == list(range(2000 - len(numbers), 2000))
        assert fewest <= len(numbers) <= most
        service.send(b"1", role="readings")
        assert [[message.value() for message in tail.read()] for _ in range(2)] == [[b"1"], []]
