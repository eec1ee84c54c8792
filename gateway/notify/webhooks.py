"""Sends merchants their events, signed as Standard Webhooks specifies."""

from contextlib import suppress
from functools import lru_cache, partial

import msgspec
from msgspec import Struct
from standardwebhooks import Webhook

from gateway.notify.guarded import GuardedClient
from gateway.notify.lanes import HOUR, MINUTE, Lane, Verdict, retry_after_s
from payments import webhooks
from payments.core import Core
from payments.deliveries import Delivery
from payments.errors import NotFound
from payments.events import Event

# Three days in all, so an endpoint that breaks on a Friday evening loses nothing.
GAPS_S = (5, 30, 5 * MINUTE, 30 * MINUTE, *(hours * HOUR for hours in (2, 5, 10, 14, 20, 24)))


class _Target(Struct):
    url: str
    secrets: list[str]
    event: Event


def lane(core: Core, client: GuardedClient) -> Lane:
    unseal = lru_cache(maxsize=4_096)(partial(webhooks.unseal, core))

    async def send(delivery: Delivery) -> Verdict:
        target = msgspec.convert(delivery.target, _Target)
        event_id, body = target.event.id, msgspec.json.encode(target.event)
        # Merchants refuse a signature that is minutes off, and this machine's clock may be.
        now = delivery.leased_at
        signatures = (Webhook(unseal(key)).sign(event_id, now, body) for key in target.secrets)
        headers = {
            "Content-Type": "application/json",
            "webhook-id": event_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(signatures),
        }
        status, answer = await client.post(target.url, body, headers)
        if status == 410:
            with suppress(NotFound):
                await webhooks.set_enabled(core, delivery.queue, delivery.address, False, "system")
            return Verdict("refused", "HTTP 410: the endpoint is now disabled")
        if 200 <= status < 300:
            return Verdict("sent", f"HTTP {status}")
        return Verdict("retry", f"HTTP {status}", retry_after_s(answer))

    settings = core.settings.notify.webhooks
    return Lane("webhook", send, settings.concurrency, settings.per_merchant, GAPS_S)
