import asyncio
import ssl
from contextlib import closing
from types import SimpleNamespace

import msgspec
import pytest
from prometheus_client import CollectorRegistry

from stream_app.delivery import outbox as outbox_module
from stream_app.delivery.alertmanager import summary
from stream_app.delivery.endpoints import Webhook
from stream_app.delivery.metrics import DeliveryMetrics
from stream_app.delivery.notices import Failed, Notice, Refused
from stream_app.delivery.outbox import Outbox
from stream_app.delivery.webhook import WebhookSender
from stream_app.records.messages import Origin
from tests.delivery_support import anomaly, flood, health, prediction
from tests.live.receivers import Hook
from tests.support import self_signed


def notice(message, phase="begins"):
    return Notice(message, phase, msgspec.json.encode(message), Origin("predictions", 0, 0))


class Scene:
    """An outbox on a clock of its own, before a receiver that raises whatever `fault` gives."""

    def __init__(self, monkeypatch):
        self.now, self.fault, self.tries, self.taken, self.aside = 0, lambda id: None, [], [], []
        monkeypatch.setattr(outbox_module, "time", SimpleNamespace(monotonic=lambda: self.now))
        self.outbox = Outbox("test", self, self.set_aside, DeliveryMetrics(CollectorRegistry()).of("test"))

    async def send(self, notice):
        self.tries.append(self.now)
        if fault := self.fault(notice.key):
            raise fault
        self.taken.append(notice.key)

    async def set_aside(self, notice, reason):
        self.aside.append(notice.key)

    def run(self, seconds, *ids):
        async def passing():
            for _ in range(seconds * 20):
                await self.outbox.send_due()
                self.now += 0.05

        self.outbox.add(notice(prediction(id)) for id in ids)
        asyncio.run(passing())


@pytest.fixture
def scene(monkeypatch):
    return Scene(monkeypatch)


def test_pauses_double_up_to_half_a_minute_and_order_is_kept(scene):
    scene.fault = lambda id: Failed("down")
    scene.run(200, "a", "b")
    pauses = [later - earlier for earlier, later in zip(scene.tries, scene.tries[1:], strict=False)]
    for pause, longest in zip(pauses[:9], [0.5, 1, 2, 4, 8, 16, 30, 30, 30], strict=True):
        assert 0.75 * longest <= pause <= longest + 0.06
    assert not scene.outbox.has_room
    scene.fault = lambda id: None
    scene.run(31)
    assert (scene.taken, scene.aside, scene.outbox.has_room) == (["a", "b"], [], True)


def test_a_pause_that_the_receiver_asks_for_is_kept(scene):
    scene.fault = lambda id: Failed("busy", asked_pause=60)
    scene.run(59, "a")
    assert len(scene.tries) == 1


def test_nothing_is_set_aside_while_the_receiver_refuses_everything(scene):
    scene.fault = lambda id: Refused("bad signature")
    scene.run(100, "a", "b")
    scene.run(100, "c")
    scene.fault = lambda id: None
    scene.run(31)
    assert (sorted(scene.taken), scene.aside) == (["a", "b", "c"], [])


def test_only_what_is_refused_among_others_that_are_taken_is_set_aside(scene):
    scene.fault = lambda id: Refused("too large") if id == "b" else None
    scene.run(10, "a", "b", "c")
    assert (scene.taken, scene.aside, scene.outbox.waiting) == (["a", "c"], ["b"], [])


def post(url, message=None, phase="begins", **settings):
    async def sending():
        sender = WebhookSender(Webhook(url=url, **settings))
        try:
            await sender.send(notice(message or prediction("a"), phase))
        finally:
            await sender.close()

    asyncio.run(sending())


@pytest.mark.parametrize(("status", "failure"), [(302, Failed), (401, Failed), (500, Failed), (400, Refused)])
def test_only_a_success_counts_and_no_redirect_is_followed(status, failure):
    with closing(Hook(lambda body: status)) as hook, pytest.raises(Failed) as raised:
        post(hook.url)
    assert (raised.type, raised.value.asked_pause, len(hook.requests)) == (failure, 1, 1)


def test_a_login_in_the_url_is_sent_as_basic_and_the_rest_of_the_url_as_it_is():
    with closing(Hook()) as hook:
        post(hook.url.replace("//", "//me:p%40ss@") + "/a@b/c?sp=%2Ftriggers%2Frun&sig=x%2By%3D")
    (request,) = hook.requests
    assert (request.path, request.headers["Authorization"]) == (
        "/a@b/c?sp=%2Ftriggers%2Frun&sig=x%2By%3D",
        "Basic bWU6cEBzcw==",
    )
    assert "Webhook-Signature" not in request.headers


def test_a_follow_up_has_a_key_of_its_own():
    with closing(Hook()) as hook:
        post(hook.url, anomaly("an"))
        post(hook.url, anomaly("an", "closed", 3), "ends")
    assert hook.taken == ["an", "an-3"]


def test_a_secret_in_the_standard_form_is_decoded():
    assert Webhook(secret="whsec_b3BlbiBzZXNhbWU=").signing_key == b"open sesame"


def test_a_proxy_is_used_if_given():
    with closing(Hook()) as hook, closing(Hook()) as proxy:
        post(f"{hook.url}/hook", proxy=proxy.url)
    assert ([request.path for request in proxy.requests], hook.requests) == ([f"{hook.url}/hook"], [])


def test_a_certificate_must_be_trusted_and_the_clients_is_shown(tmp_path):
    self_signed(tmp_path)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="cert.pem")
    context.load_cert_chain("cert.pem", "key.pem")
    context.verify_mode = ssl.CERT_REQUIRED
    with closing(Hook(tls=context)) as hook:
        with pytest.raises(Failed, match=r"TLS failed.*self.signed"):
            post(hook.url)
        post(hook.url, ca="cert.pem", cert="cert.pem", key="key.pem")
    assert hook.taken == ["a"]


def test_each_kind_of_alert_has_a_sentence():
    assert [summary(message) for message in (anomaly("a"), flood("f"), health("h"))] == [
        "pump-3: anomaly with a score of 7.5 against a threshold of 3, mostly in vibration.",
        "north: flood of 12 alarms; expect TRIP.",
        "pump-3: about 12 cycles of life left.",
    ]
