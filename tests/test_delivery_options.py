import traceback
from pathlib import Path

import faust
import pytest

from stream_app.config import configured
from stream_app.delivery.agents import add_delivery
from stream_app.delivery.configuration import read_plan
from stream_app.errors import InputError
from stream_app.kafka.settings import Connection

ENTRIES = [
    "https://a.example/hook?ids=1,2 min-probability=.8 source=pump-*,fan-* alarm='SEAL LEAK,TRIP' repeat=false",
    "https://b.example name=b types=flood,health secret=own",
]


@pytest.mark.parametrize("way", ["text", "variable", "file"])
def test_several_receivers_each_have_their_own_filters(way, monkeypatch):
    monkeypatch.setenv("FOREWARN_WEBHOOK_SECRET", "shared")
    if way == "variable":
        monkeypatch.setenv("FOREWARN_WEBHOOK", ", ".join(ENTRIES))
    if way == "file":
        Path("forewarn.toml").write_text(f'[worker]\nwebhook = ["{ENTRIES[0]}", "{ENTRIES[1]}"]')
    first, second = read_plan(
        configured("worker") | ({"webhook": ",".join(ENTRIES)} if way == "text" else {})
    ).receivers
    assert (first.name, first.url, first.secret) == ("webhook", "https://a.example/hook?ids=1,2", "shared")
    assert (first.min_probability, first.source, first.repeat) == (0.8, ("pump-*", "fan-*"), False)
    assert (first.alarm, first.topics) == (("SEAL LEAK", "TRIP"), ["predictions"])
    assert (second.name, second.secret, second.source, second.topics) == ("b", "own", (), ["floods", "health"])


def test_secrets_are_found_wherever_they_are_given_and_never_shown(monkeypatch):
    monkeypatch.setenv("OPS_TOKEN", "hush, 1")
    plan = read_plan(
        {
            "webhook": "https://a.example/hush-2-path?hush=3 token=env:OPS_TOKEN secret=hush#4\\",
            "mqtt_alarms": "mqtts://me:hush%405@b.example/plant/#",
        }
    )
    assert set(plan.secrets()) == {"hush, 1", "/hush-2-path", "hush=3", "hush#4\\", "hush@5", "hush%405"}
    assert "hush" not in repr(plan)
    source = plan.sources[0][1]
    assert (source.host, source.port, source.topic) == ("b.example", 8883, "plant/#")


@pytest.mark.parametrize(
    ("option", "text", "advice"),
    [
        ("webhook", "a.example/hush", "http://host or https://host"),
        ("webhook", "https://me:hush/x@a.example", "goes in password="),
        ("webhook", "mqtt://a.example", "http://host"),
        ("webhook", "https://a.example hush", "The settings are name,"),
        ("webhook", "https://a.example secrte=hush", "Is it secret="),
        ("webhook", "https://a.example secret='hush", "not closed"),
        ("webhook", "https://a.example secret=whsec_hush!", "base64"),
        ("webhook", "https://a.example secret=env:hush", "not set"),
        ("webhook", "https://a.example token=hushé", "printable ASCII"),
        ("webhook", "https://a.example password=hush", "needs a username"),
        ("webhook", "https://me:hush@a.example token=hush", "not both"),
        ("webhook", "https://a.example source=", "Is it source="),
        ("webhook", "https://a.example source=a source=b", "given twice"),
        ("webhook", "https://a.example min-probability=80", "from 0 to 1"),
        ("webhook", "https://a.example types=outcome", "prediction, anomaly"),
        ("webhook", "https://a.example name=a/b", "Letters"),
        ("webhook", "https://a.example timeout=1h", "at most 2m"),
        ("webhook", "https://a.example backlog=all", "not a length of time"),
        ("webhook", "https://a.example ca=missing.pem", "No such file"),
        ("webhook", "http://a.example ca=missing.pem", "https://"),
        ("webhook", "https://a.example/hush,https://b.example/hush", "name="),
        ("webhook", "https://a.example,https://b.example name=b repeat=maybe", "number 2"),
        ("webhook", [{"url": "https://a.example/hush"}], "not as a table"),
        ("alertmanager", "http://a.example hold=0", "no alert would fire"),
        ("mqtt", "mqtt://a.example/plant/#", "cannot hold"),
        ("mqtt", "mqtt://a.example protocol=4", "3.1.1"),
        ("mqtt_alarms", "mqtt://a.example", "topic filter"),
        ("mqtt_alarms", "mqtt://a.example/#/alarms", "topic filter"),
        ("mqtt_readings", "mqtt://a.example/$share/group/readings", "shared"),
        ("mqtt_readings", "mqtt://a.example/a/+ source-level=3", "level"),
    ],
)
def test_a_bad_option_is_refused_with_its_cure_and_without_its_secrets(option, text, advice):
    with pytest.raises(InputError) as refusal:
        read_plan({option: text})
    assert advice in str(refusal.value)
    assert "hush" not in "".join(traceback.format_exception(refusal.value))


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ({"mqtt_alarms": "mqtt://127.0.0.1/alarms", "alarm_topics": "dcs.north"}, "Add it to --alarm-topics"),
        ({"mqtt_readings": "mqtt://127.0.0.1/readings", "reading_topics": "dcs.north"}, "Add it to --reading-topics"),
        ({"mqtt_alarms": "mqtt://127.0.0.1/+ source-level=1", "source_field": "@key"}, "Name a plain field"),
    ],
)
def test_nothing_is_taken_from_mqtt_to_where_nobody_reads_it(given, advice):
    with pytest.raises(InputError, match=advice):
        add_delivery(faust.App("test"), Connection(), given)


def test_nothing_is_added_unless_asked_for():
    app = faust.App("test")
    assert add_delivery(app, Connection(), {"webhook": "", "webhook_secret": "unused"}) == []
    assert not app._extra_services
