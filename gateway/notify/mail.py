"""Collects the messages and events of one batch of notices, and routes each to its lane."""

from datetime import datetime, timedelta
from typing import Literal

import structlog
from prometheus_client import Counter

from gateway.notify import sms
from gateway.notify.ussd import Prompter
from menus.text import fold
from payments.core import Core
from payments.outbox import Message, NewEvent, Notice, Party
from payments.phones import country_of
from payments.requests import Request

log = structlog.get_logger(__name__)
_UNROUTED = Counter("dialpay_sms_unrouted", "SMS for a country that no service takes")
# A screen that pops up long after the payer left the till is a surprise, not a prompt.
_POP_UP_WITHIN = timedelta(minutes=5)


class Mail:
    def __init__(self, core: Core, prompter: Prompter | None) -> None:
        self.core = core
        self.messages: list[Message] = []
        self.events: list[NewEvent] = []
        self._prompter = prompter

    def language(self, party: Party | None) -> str:
        return (party and party.language) or self.core.settings.menus.default_language

    def tell(self, notice: Notice, party: Party, text: str, queue: str) -> None:
        """By SMS, and on every device."""
        self.sms(party.msisdn, text, queue)
        self.push(party, "notice", self.core.settings.operator_name, text, tag=notice.subject_id)

    def event(self, notice: Notice, party: Party, type: str, data: object) -> None:
        """For a merchant's webhooks and events list. A person has neither."""
        if party.is_merchant:
            self.events.append(NewEvent(party.id, type, notice.created_at, data))

    def sms(self, msisdn: str | None, text: str, queue: str, about: Request | None = None) -> None:
        """`queue` names whose doing it is, as a rule the merchant's. Queues take turns."""
        if msisdn and (lane := self._sms_lane(msisdn)):
            self._add(lane, queue, msisdn, {"text": fold(text)}, about)

    def sign_in_code(self, msisdn: str, code_id: str, language: str, until: datetime) -> None:
        if lane := self._sms_lane(msisdn):
            content = {"code_id": code_id, "language": language}
            self.messages.append(
                Message(
                    lane=sms.code_lane(lane),
                    queue="codes",
                    address=msisdn,
                    content=content,
                    expires_at=until,
                )
            )

    def prompt(self, notice: Notice, request: Request, text: str, *, pop_up: bool) -> None:
        """A network may take a USSD prompt and never show it, so the SMS is only held back."""
        # Apart from the merchant's receipts, which a bulk upload of requests must not delay.
        queue, msisdn, delay_s = f"{request.payee_id}:prompts", request.msisdn, 0
        if pop_up and self._prompter and self._prompter.can_push(msisdn):
            until = min(request.expires_at, notice.created_at + _POP_UP_WITHIN)
            self._add("ussd", queue, msisdn, {}, request, prompts_until=until)
            # A short-lived request still leaves time to read the SMS and dial.
            half_life_s = int((request.expires_at - notice.created_at).total_seconds() / 2)
            delay_s = max(0, min(self.core.settings.ussd.sms_after_prompt_s, half_life_s))
        if lane := self._sms_lane(msisdn):
            content = {"text": fold(text)}
            self._add(lane, queue, msisdn, content, request, request.expires_at, delay_s)

    def push(
        self,
        party: Party,
        type: Literal["prompt", "result", "notice"],
        title: str,
        body: str = "",
        *,
        tag: str,
        about: Request | None = None,
    ) -> None:
        """A later push with the same tag replaces this one on the device."""
        content = {"type": type, "title": title, "body": body, "tag": tag}
        if about:
            content |= {"request_id": about.id, "status": about.status}
        until = about.expires_at if about and type == "prompt" else None
        for device_id, service in party.devices.items():
            if getattr(self.core.settings.notify, service):
                # Queued by payer, since a Web Push endpoint is theirs and may be slow.
                self._add(service, party.id, device_id, content, about, until)

    def _sms_lane(self, msisdn: str) -> str | None:
        lane = sms.lane_for(self.core.settings.notify, msisdn)
        if lane is None:
            _UNROUTED.inc()
            log.warning("sms_unrouted", country=country_of(msisdn))
        return lane

    def _add(
        self,
        lane: str,
        queue: str,
        address: str,
        content: dict[str, str],
        about: Request | None,
        prompts_until: datetime | None = None,
        delay_s: int = 0,
    ) -> None:
        self.messages.append(
            Message(
                lane=lane,
                queue=queue,
                address=address,
                content=content,
                request_id=about.id if about else None,
                prompts=prompts_until is not None,
                delay_s=delay_s,
                expires_at=prompts_until,
            )
        )
