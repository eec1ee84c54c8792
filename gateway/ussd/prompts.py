"""Pops a payment request up on the payer's phone, through whichever network can reach it."""

import asyncio
from collections.abc import Mapping
from typing import Protocol

import structlog

from gateway.ussd import metrics
from gateway.ussd.lines import Line
from sessions.store import StoreDown

_PUSH_TIMEOUT_S = 10
log = structlog.get_logger()


class PushFailed(Exception):
    """The network did not take the prompt."""


class Pusher(Protocol):
    line: Line

    def new_session_id(self) -> str: ...

    async def push(self, session_id: str, msisdn: str, text: str) -> None: ...


class Prompts:
    def __init__(self, pushers_by_prefix: Mapping[str, Pusher]) -> None:
        self._pushers = pushers_by_prefix
        self._prefixes = tuple(sorted(pushers_by_prefix, key=len, reverse=True))

    def can_push(self, msisdn: str) -> bool:
        return msisdn.startswith(self._prefixes)

    async def push(self, msisdn: str, request_id: str) -> bool:
        """False means that the SMS should go now.

        True means only that the network took the prompt, or that the request is settled. The phone
        may yet be found off, or be ignored, so the SMS must follow while the request is pending.
        """
        if not self.can_push(msisdn):
            return False
        pusher = self._pushers[next(filter(msisdn.startswith, self._prefixes))]
        name = pusher.line.name
        try:
            async with asyncio.timeout(_PUSH_TIMEOUT_S):
                outcome = await self._push_through(pusher, msisdn, request_id)
        except (PushFailed, StoreDown, TimeoutError) as error:
            log.info("ussd_prompt_not_pushed", connection=name, reason=repr(error))
            outcome = "failed"
        except Exception:
            # The SMS needs none of what a prompt does.
            log.exception("ussd_prompt_failed", connection=name)
            outcome = "failed"
        metrics.PROMPTS.labels(name, outcome).inc()
        return outcome != "failed"

    async def _push_through(self, pusher: Pusher, msisdn: str, request_id: str) -> str:
        session_id = pusher.new_session_id()
        # The dialogue is stored first, since its answer may reach another process at once.
        reply = await pusher.line.open_prompt(session_id, msisdn, request_id)
        if reply is None:
            return "settled"
        if reply.ends:
            raise PushFailed("there is nothing that this payer could answer")
        await pusher.push(session_id, msisdn, reply.text)
        pusher.line.count_screen(reply)
        return "pushed"
