"""USSD over SMPP 3.4, dialled and pushed.

A hop is a deliver_sm and a screen is a submit_sm. Each carries ussd_service_op, and a session
number in one of two parameters. In its_session_info, the lowest bit marks the end.
"""

import asyncio
import random
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import gsm0338  # noqa: F401  Registers the "gsm03.38" codec.
import smpp34
import structlog

from config.ussd import SmppLink
from gateway.ussd import metrics
from gateway.ussd.dialects.base import Callback, Unreadable, as_dialled
from gateway.ussd.lines import Line
from gateway.ussd.prompts import PushFailed
from menus.engine.hops import Phase

_SERVICE_OP, _MESSAGE_PAYLOAD = 0x0501, 0x0424
_SESSION_TAGS = {"its_session_info": 0x1383, "user_message_reference": 0x0204}
_CODINGS = {0x01: "ascii", 0x03: "latin-1", 0x08: "utf-16-be", 0x48: "utf-16-be"}
_NOTICE_CONFIRMED = 19
_INTERNATIONAL = _E164 = 1
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.25, 30.0
_UNBIND_TIMEOUT_S = 2
_LONGEST_DIALOGUE_S = 180
_SUBMITS_AWAITING_RESPONSE = 256
log = structlog.get_logger()


class SmppConnection:
    def __init__(self, line: Line, link: SmppLink) -> None:
        self.line = line
        self._link = link
        self._session_tag = _SESSION_TAGS[link.session_tlv]
        self._end_bit = int(link.session_tlv == "its_session_info")
        ops = link.ops
        self._phases = dict.fromkeys((_NOTICE_CONFIRMED, *ops.aborts), Phase.END)
        self._phases |= {ops.dialled: Phase.BEGIN, ops.answer: Phase.ENTRY}
        self._smsc: smpp34.Smsc | None = None
        self._answering: set[asyncio.Task[None]] = set()
        # A pushed dialogue closes with another op than a dialled one.
        self._pushed: set[tuple[str, str]] = set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        keeper = asyncio.create_task(self._stay_bound())
        try:
            yield
        finally:
            if self._answering:
                await asyncio.wait(self._answering, timeout=self._link.deadline_s + 1)
            keeper.cancel()
            await asyncio.wait([keeper])

    def new_session_id(self) -> str:
        return str(secrets.randbits(15) << 1)

    async def push(self, session_id: str, msisdn: str, text: str) -> None:
        self._pushed.add(dialogue := (msisdn, session_id))
        asyncio.get_running_loop().call_later(_LONGEST_DIALOGUE_S, self._pushed.discard, dialogue)
        await self._submit(msisdn, int(session_id), self._link.ops.prompt, text)

    async def _stay_bound(self) -> None:
        loop, retry_s = asyncio.get_running_loop(), _FIRST_RETRY_S
        while True:
            started = loop.time()
            try:
                await self._bind_and_listen()
                reason = "the SMSC closed the connection"
            except Exception as error:
                reason = repr(error)
            log.warning("smpp_link_down", connection=self.line.name, reason=reason)
            # A link that drops as soon as it binds keeps backing off.
            if loop.time() - started > _LONGEST_RETRY_S:
                retry_s = _FIRST_RETRY_S
            await asyncio.sleep(retry_s * random.uniform(0.5, 1))
            retry_s = min(2 * retry_s, _LONGEST_RETRY_S)

    async def _bind_and_listen(self) -> None:
        link, bound = self._link, metrics.SMPP_BOUND.labels(self.line.name)
        client = smpp34.Client(
            link.host,
            link.port,
            link.system_id,
            link.password.get_secret_value(),
            bind_type="TRX",
            system_type=link.system_type,
            tls=link.tls,
            window_size=_SUBMITS_AWAITING_RESPONSE,
        )
        self._smsc = smsc = await client.connect()
        bound.set(1)
        try:
            while isinstance(event := await smsc.next(), smpp34.DeliverSmEvent):
                task = asyncio.create_task(self._answer(event))
                self._answering.add(task)
                task.add_done_callback(self._answering.discard)
        finally:
            self._smsc = None
            bound.set(0)
            # Stopping alone leaves the bind open, and the SMSC would go on sending hops to it.
            with suppress(smpp34.SmppError, TimeoutError):
                await asyncio.wait_for(smsc.unbind(), _UNBIND_TIMEOUT_S)
            await client.stop()

    def _read(self, event: smpp34.DeliverSmEvent) -> Callback:
        tlvs = {tlv.tag: tlv.value for tlv in event.tlvs}
        if _SERVICE_OP not in tlvs or len(tlvs.get(self._session_tag, b"")) != 2:
            raise Unreadable(f"ussd_service_op or {self._link.session_tlv} is missing")
        op, session = int.from_bytes(tlvs[_SERVICE_OP]), int.from_bytes(tlvs[self._session_tag])
        phase = Phase.END if session & self._end_bit else self._phases.get(op)
        if phase is None:
            raise Unreadable(f"ussd_service_op {op} is not among the link's ops")
        message = event.short_message or tlvs.get(_MESSAGE_PAYLOAD, b"")
        text = message.decode(_CODINGS.get(event.data_coding, self._link.alphabet), "replace")
        callback = Callback(phase, str(session & ~self._end_bit), event.source_addr)
        if phase is Phase.BEGIN:
            callback.dialled = as_dialled(text) or as_dialled(event.destination_addr)
        elif phase is Phase.ENTRY:
            callback.text = text
        return callback

    async def _answer(self, event: smpp34.DeliverSmEvent) -> None:
        try:
            hop = self.line.hop_for(self._read(event))
        except Unreadable as fault:
            self.line.count_trouble("unreadable")
            log.warning("smpp_hop_unreadable", connection=self.line.name, reason=str(fault))
            return
        reply = await self.line.answer(hop)
        if hop.phase is Phase.END:
            return
        ops, session = self._link.ops, int(hop.session_id)
        op = ops.prompt
        if reply.ends:
            pushed = hop.phase is Phase.ENTRY and (hop.msisdn, hop.session_id) in self._pushed
            op, session = ops.end_pushed if pushed else ops.end_dialled, session | self._end_bit
        try:
            await self._submit(hop.msisdn, session, op, reply.text)
        except PushFailed as error:
            self.line.count_trouble("failed")
            log.info("smpp_screen_not_sent", connection=self.line.name, reason=str(error))

    async def _submit(self, msisdn: str, session: int, op: int, text: str) -> None:
        if self._smsc is None:
            raise PushFailed("the link is not bound")
        try:
            response = await self._smsc.submit_sm(
                msisdn.removeprefix("+"),
                text.encode(self._link.alphabet, "replace"),
                source_addr=self.line.channel.service_code.strip("*#"),
                service_type="USSD",
                dest_addr_ton=_INTERNATIONAL,
                dest_addr_npi=_E164,
                tlvs=[
                    smpp34.Tlv(_SERVICE_OP, bytes([op])),
                    smpp34.Tlv(self._session_tag, session.to_bytes(2)),
                ],
            )
        except smpp34.SmppError as error:
            raise PushFailed(str(error)) from error
        if not response.is_success:
            raise PushFailed(f"command_status {response.command_status:#x}")
