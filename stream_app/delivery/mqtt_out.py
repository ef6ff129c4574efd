"""Alerts published to MQTT, as `TOPIC/TYPE/SOURCE`."""

import asyncio
import time
from typing import Any
from urllib.parse import quote

from paho.mqtt.reasoncodes import ReasonCode

from stream_app.delivery.endpoints import MqttReceiver
from stream_app.delivery.mqtt import Link
from stream_app.delivery.notices import Failed, Notice, Refused


class MqttSender:
    def __init__(self, receiver: MqttReceiver, prefix: str) -> None:
        self._receiver, self._root = receiver, receiver.topic.rstrip("/") or prefix
        self._connecting: asyncio.Task[_Publisher] | None = None

    async def send(self, notice: Notice) -> None:
        """All lanes share one connection, and one attempt to make it."""
        connecting = self._connecting = self._connecting or asyncio.create_task(_Publisher(self._receiver).opened())
        try:
            publisher = await connecting
            await publisher.publish(f"{self._root}/{notice.type}/{as_level(notice.message.source)}", notice.body)
        except Failed as failure:
            if connecting is self._connecting and not isinstance(failure, Refused):
                await self.close()
            raise

    async def close(self) -> None:
        connecting, self._connecting = self._connecting, None
        if connecting and connecting.done() and not connecting.cancelled() and not connecting.exception():
            await asyncio.to_thread(connecting.result().close)


class _Publisher(Link):
    def __init__(self, receiver: MqttReceiver) -> None:
        super().__init__(receiver)
        self._loop = asyncio.get_running_loop()
        self._awaited: dict[int, asyncio.Future[ReasonCode]] = {}
        self.client.on_publish = self._acknowledged

    async def opened(self) -> "_Publisher":
        try:
            await asyncio.to_thread(self.open)
        except Failed:
            await asyncio.to_thread(self.close)
            raise
        return self

    async def publish(self, topic: str, body: bytes) -> None:
        self.check()
        number, deadline = self.client.publish(topic, body, qos=1).mid, time.monotonic() + self._endpoint.patience
        answer = self._awaited[number] = self._loop.create_future()
        while not (await asyncio.wait([answer], timeout=0.2))[0]:
            self.check()
            if time.monotonic() > deadline:
                raise Failed(f"no answer from {self._endpoint.host} within {self._endpoint.timeout}")
        if (reason := answer.result()).is_failure:
            about_the_message = str(reason) in ("Not authorized", "Topic name invalid", "Payload format invalid")
            raise (Refused if about_the_message else Failed)(f"MQTT: {reason}")

    def _acknowledged(self, _client: Any, _data: Any, number: int, reason: ReasonCode, _properties: Any) -> None:
        self._loop.call_soon_threadsafe(lambda: self._awaited.pop(number).set_result(reason))


def as_level(name: str) -> str:
    """A name as one level of a topic: what MQTT reserves or forbids is percent-encoded."""
    return "".join(letter if letter.isprintable() and letter not in "/+#%" else quote(letter, "") for letter in name)
