"""One connection to an MQTT broker."""

import threading
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from stream_app.delivery.endpoints import MqttReceiver, MqttSource
from stream_app.delivery.notices import Failed

IN_FLIGHT = 150
"""The most messages that a broker is asked to send ahead of their acknowledgements. Mosquitto 2.0 sends more."""

_NEVER = 0xFFFFFFFF


class Link:
    """It never reconnects by itself, since an acknowledgement means something only on its own connection.

    With a `session`, the broker keeps the subscription and its messages under that name between connections.
    """

    def __init__(self, endpoint: MqttReceiver | MqttSource, session: str = "") -> None:
        self._endpoint, self._session, self._is_5 = endpoint, session, endpoint.protocol == "5"
        self.client = client = Client(
            CallbackAPIVersion.VERSION2,
            session,
            clean_session=None if self._is_5 else not session,
            protocol=MQTTProtocolVersion.MQTTv5 if self._is_5 else MQTTProtocolVersion.MQTTv311,
            reconnect_on_failure=False,
            manual_ack=True,
        )
        client.connect_timeout = endpoint.patience
        if endpoint.login[0]:
            client.username_pw_set(endpoint.login[0], endpoint.login[1] or None)
        if context := endpoint.tls():
            client.tls_set_context(context)
        client.on_connect, client.on_subscribe, client.on_disconnect = self._connected, self._subscribed, self._lost
        self._answered = threading.Event()
        self._fault = ""
        self.is_resumed = False  # whether the broker still had the session

    def open(self) -> None:
        options: dict[str, Any] = {}
        if self._is_5 and self._session:
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval, properties.ReceiveMaximum = _NEVER, IN_FLIGHT
            options = {"clean_start": False, "properties": properties}
        try:
            self.client.connect(self._endpoint.host, self._endpoint.port, keepalive=20, **options)
        except OSError as error:
            self._fault = error.strerror or "no answer"
            self.check()
        self.client.loop_start()
        self._await_answer()

    def subscribe(self) -> None:
        self.client.subscribe(self._endpoint.topic, qos=1)
        self._await_answer()

    def check(self) -> None:
        if self._fault:
            raise Failed(f"{self._endpoint.host}:{self._endpoint.port}: {self._fault}")

    def close(self) -> None:
        self.client.disconnect()
        self.client.loop_stop()

    def _await_answer(self) -> None:
        if not self._answered.wait(self._endpoint.patience):
            self._fault = self._fault or f"no answer within {self._endpoint.timeout}"
        self._answered.clear()
        self.check()

    def _connected(self, _client: Client, _data: Any, flags: Any, reason: ReasonCode, _properties: Any) -> None:
        self.is_resumed = flags.session_present
        self._answer(f"the connection was refused ({reason})" if reason.is_failure else "")

    def _subscribed(self, _client: Client, _data: Any, _id: int, reasons: list[ReasonCode], _properties: Any) -> None:
        self._answer(f"the subscription was refused ({reasons[0]})" if reasons[0].is_failure else "")

    def _lost(self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        self._answer(f"the connection was lost ({reason})")

    def _answer(self, fault: str) -> None:
        self._fault = self._fault or fault
        self._answered.set()
