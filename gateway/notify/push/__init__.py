"""Push services. Each is a module here, imported only when it is configured."""

from typing import Protocol

from gateway.notify.lanes import HOUR, MINUTE, Lane, Verdict
from payments import devices
from payments.core import Core
from payments.deliveries import Delivery

GONE = Verdict("refused", "the device is gone")
# FCM asks for ten seconds before a retry, and refuses a lifetime of over four weeks.
_GAPS_S = (10, MINUTE, 5 * MINUTE, 30 * MINUTE, 4 * HOUR)
_LONGEST_LIFETIME_S = 28 * 24 * HOUR
_PER_PAYER = 10


class Push:
    def __init__(self, delivery: Delivery) -> None:
        self.device: dict[str, str] = delivery.target or {}
        self.data = delivery.content
        self.tag = self.data["tag"]
        self.lifetime_s = min(int(delivery.left_s), _LONGEST_LIFETIME_S)
        # A result only takes its prompt's place; the payer already knows.
        self.quiet = self.data["type"] == "result"


class Sender(Protocol):
    async def send(self, push: Push) -> Verdict: ...


def lane(core: Core, name: str, concurrency: int, sender: Sender) -> Lane:
    async def send(delivery: Delivery) -> Verdict:
        verdict = await sender.send(Push(delivery))
        if verdict is GONE:
            await devices.drop(core.db, delivery.address)
        return verdict

    return Lane(name, send, concurrency, _PER_PAYER, _GAPS_S)
