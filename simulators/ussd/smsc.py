"""A network's SMPP gateway for USSD.

Binds are handled here, not by the library's server, which admits any password and cannot cut
a connection.
"""

import asyncio
import itertools
import struct
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import gsm0338
import smpp34
from aiohttp import web

from simulators.ussd.network import Network, Prompt

_HEADER = struct.Struct(">IIII")
_SUBMIT, _UNBIND, _BIND_TRANSCEIVER, _ENQUIRE_LINK, _RESPONSE = 0x04, 0x06, 0x09, 0x15, 1 << 31
_OK, _BAD_DESTINATION, _BAD_PASSWORD, _SUBMIT_FAILED = 0x00, 0x0B, 0x0E, 0x45
_SERVICE_OP, ITS_SESSION_INFO, USER_MESSAGE_REFERENCE = 0x0501, 0x1383, 0x0204
_WAIT_S = 10
_GSM = gsm0338.Codec()


@dataclass(frozen=True)
class Profile:
    """The ways in which real gateways differ. The defaults are the standard's."""

    session_tag: int = ITS_SESSION_INFO
    dialled: int = 1
    prompt: int = 2
    answer: int = 18
    abort: int = 0x81
    end_dialled: int = 17
    end_pushed: int = 3


class Smsc:
    def __init__(self, network: Network, url: str, system_id: str, password: str) -> None:
        self.profile = Profile()
        self.binds = self.unbinds = 0
        self.ops_received: Counter[int | None] = Counter()
        self._network = network
        self._url = url
        self._credentials = [system_id.encode(), password.encode()]
        self._connections: set[asyncio.StreamWriter] = set()
        self._bound: list[asyncio.StreamWriter] = []
        self._any_bound = asyncio.Event()
        self._sequence = itertools.count(1)
        self._awaited: dict[tuple[str, int], list[asyncio.Future[tuple[str, bool]]]] = {}

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[int]:
        async with await asyncio.start_server(self._serve, "127.0.0.1", 0) as server:
            try:
                yield server.sockets[0].getsockname()[1]
            finally:
                self.cut()

    async def bound(self) -> None:
        await self._any_bound.wait()

    def cut(self) -> None:
        """Drop every connection without a word."""
        self._any_bound.clear()
        self._bound.clear()
        for writer in self._connections:
            writer.transport.abort()

    async def relay(self, request: web.Request) -> web.Response:
        """Carry a handset's hop to the gateway, and the gateway's screen back."""
        hop = await request.json()
        msisdn, session = hop["msisdn"].removeprefix("+"), int(hop["session"]) & 0xFFFE
        ops = {"dial": self.profile.dialled, "entry": self.profile.answer}
        reply = asyncio.get_running_loop().create_future()
        waiting = self._awaited.setdefault((msisdn, session), [])
        waiting.append(reply)
        try:
            async with asyncio.timeout(_WAIT_S):
                await self.bound()
                op = ops.get(hop["event"], self.profile.abort)
                self.deliver(msisdn, session, op, hop["text"])
                text, ends = await reply if hop["event"] in ops else ("", True)
        except TimeoutError:
            raise web.HTTPGatewayTimeout(text="No bound application answered.") from None
        finally:
            waiting.remove(reply)
            if not waiting:
                del self._awaited[msisdn, session]
        return web.json_response({"text": text, "ends": ends})

    def deliver(self, msisdn: str, session: int, op: int, text: str) -> None:
        try:
            message, coding = _GSM.encode(text)[0], 0
        except UnicodeEncodeError:
            message, coding = text.encode("utf-16-be"), 8
        sequence = next(self._sequence)
        tlvs = [
            smpp34.Tlv(_SERVICE_OP, bytes([op])),
            smpp34.Tlv(self.profile.session_tag, session.to_bytes(2)),
        ]
        pdu = smpp34.DeliverSm(
            msisdn, "", message[:254], data_coding=coding, tlvs=tlvs, sequence_number=sequence
        )
        # Hops of one dialogue go to different processes, as they may on a real network.
        self._bound[sequence % len(self._bound)].write(pdu.encode())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections.add(writer)
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            command = 0
            while command != _UNBIND:
                header = await reader.readexactly(_HEADER.size)
                length, command, _, sequence = _HEADER.unpack(header)
                body = await reader.readexactly(length - _HEADER.size)
                if command == _BIND_TRANSCEIVER:
                    status, answer = self._bind(body, writer), b"simulator\0"
                elif command == _SUBMIT and writer in self._bound:
                    status, answer = self._submit(header + body), b"%d\0" % sequence
                elif command in (_ENQUIRE_LINK, _UNBIND):
                    status, answer = _OK, b""
                    self.unbinds += command == _UNBIND
                else:
                    continue
                answer = answer if status == _OK else b""
                length = _HEADER.size + len(answer)
                writer.write(_HEADER.pack(length, command | _RESPONSE, status, sequence) + answer)
        self._connections.discard(writer)
        self._bound = [other for other in self._bound if other is not writer]
        if not self._bound:
            self._any_bound.clear()
        writer.close()

    def _bind(self, body: bytes, writer: asyncio.StreamWriter) -> int:
        if body.split(b"\0")[:2] != self._credentials:
            return _BAD_PASSWORD
        self.binds += 1
        self._bound.append(writer)
        self._any_bound.set()
        return _OK

    def _submit(self, data: bytes) -> int:
        pdu = smpp34.decode(data)
        if not isinstance(pdu, smpp34.SubmitSm):
            return _SUBMIT_FAILED
        tlvs = {tlv.tag: int.from_bytes(tlv.value) for tlv in pdu.tlvs}
        op, reference = tlvs.get(_SERVICE_OP), tlvs.get(self.profile.session_tag)
        self.ops_received[op] += 1
        closing = (self.profile.end_dialled, self.profile.end_pushed)
        if reference is None or op not in (self.profile.prompt, *closing):
            return _SUBMIT_FAILED
        msisdn, session = pdu.destination_addr, reference & 0xFFFE
        text, ends = _GSM.decode(pdu.short_message)[0], op in closing
        if self.profile.session_tag == ITS_SESSION_INFO:
            ends = bool(reference & 1)
        for reply in self._awaited.get((msisdn, session), ()):
            if not reply.done():
                reply.set_result((text, ends))
                return _OK
        prompt = Prompt("smpp", self._url, str(session), pdu.source_addr, text)
        return _OK if not ends and self._network.show(msisdn, prompt) else _BAD_DESTINATION
