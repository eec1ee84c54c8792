"""Pops a request up on the payer's phone. The SMS that backs it up is already queued."""

from collections.abc import Callable
from typing import Protocol

from gateway.notify.lanes import Lane, Verdict
from payments import deliveries
from payments.core import Core
from payments.deliveries import Delivery


class Prompter(Protocol):
    def can_push(self, msisdn: str) -> bool: ...

    async def push(self, msisdn: str, request_id: str) -> bool:
        """True means only that the network took it."""


def lane(core: Core, prompter: Callable[[], Prompter | None]) -> Lane:
    async def send(delivery: Delivery) -> Verdict:
        request_id, network = str(delivery.request_id), prompter()
        if network and await network.push(delivery.address, request_id):
            return Verdict("sent")
        await deliveries.hasten_prompts(core.db, request_id)
        return Verdict("refused", "the network did not take the prompt")

    concurrency = core.settings.notify.ussd.concurrency
    return Lane("ussd", send, concurrency, concurrency, gaps_s=())
