"""Webhooks, signed as the Standard Webhooks specification says."""

import base64
import hmac
import time
from urllib.parse import quote

from stream_app.delivery.endpoints import Webhook
from stream_app.delivery.notices import Notice
from stream_app.delivery.posting import Poster


class WebhookSender(Poster):
    def __init__(self, webhook: Webhook) -> None:
        super().__init__(webhook, webhook.parts.path)
        self._key = webhook.signing_key

    async def send(self, notice: Notice) -> None:
        key, now = quote(notice.key, safe=":"), str(int(time.time()))
        headers = {"Idempotency-Key": key, "Webhook-Id": key, "Webhook-Timestamp": now}
        if self._key:
            headers["Webhook-Signature"] = signature(self._key, key, now, notice.body)
        await self.post(notice.body, headers)


def signature(secret: bytes, webhook_id: str, timestamp: str, body: bytes) -> str:
    digest = hmac.digest(secret, f"{webhook_id}.{timestamp}.".encode() + body, "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"
