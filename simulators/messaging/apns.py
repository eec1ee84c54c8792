"""Apple's push service. It speaks HTTP/2, here without TLS, on a port of its own."""

import asyncio
import json
import time
from contextlib import suppress

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.exceptions import ProtocolError

from simulators.messaging.apps import LARGEST_PAYLOAD, Apps
from simulators.messaging.keys import pem_of
from simulators.world import World

_TEAM, _KEY_ID, _BUNDLE = "TEAM000001", "KEY0000001", "example.dialpay.app"


class Apns:
    def __init__(self, apps: Apps) -> None:
        # One per coming call: a status and its reason.
        self.refusals: list[tuple[int, str]] = []
        self._apps = apps
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.settings = {
            "team_id": _TEAM,
            "key_id": _KEY_ID,
            "bundle_id": _BUNDLE,
            "private_key": pem_of(self._key),
        }

    async def listen(self, world: World) -> None:
        server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        world.cleanup.callback(server.close)
        self.settings["url"] = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        link = H2Connection(H2Configuration(client_side=False, header_encoding="utf-8"))
        link.initiate_connection()
        calls: dict[int, tuple[dict[str, str], bytearray]] = {}
        with suppress(OSError, ProtocolError, asyncio.CancelledError):
            while received := await reader.read(65_536):
                for event in link.receive_data(received):
                    if isinstance(event, events.RequestReceived):
                        headers = {str(name): str(value) for name, value in event.headers}
                        calls[event.stream_id] = headers, bytearray()
                    elif isinstance(event, events.DataReceived):
                        calls[event.stream_id][1].extend(event.data)
                        link.acknowledge_received_data(len(event.data), event.stream_id)
                    elif isinstance(event, events.StreamEnded):
                        status, reason = self._judge(*calls.pop(event.stream_id))
                        link.send_headers(event.stream_id, [(":status", str(status))])
                        body = json.dumps({"reason": reason}).encode() if reason else b""
                        link.send_data(event.stream_id, body, end_stream=True)
                writer.write(link.data_to_send())
        writer.close()

    def _judge(self, headers: dict[str, str], body: bytearray) -> tuple[int, str]:
        if self.refusals:
            return self.refusals.pop(0)
        token = headers.get("authorization", "").removeprefix("bearer ")
        try:
            claims = jwt.decode(token, self._key.public_key(), ["ES256"], issuer=_TEAM)
        except jwt.InvalidTokenError:
            return 403, "InvalidProviderToken"
        if jwt.get_unverified_header(token).get("kid") != _KEY_ID:
            return 403, "InvalidProviderToken"
        if claims.get("iat", 0) < time.time() - 3_600:
            return 403, "ExpiredProviderToken"
        if headers.get("apns-topic") != _BUNDLE:
            return 400, "DeviceTokenNotForTopic"
        if len(replaces := headers.get("apns-collapse-id", "")) > 64:
            return 400, "BadCollapseId"
        if len(body) > LARGEST_PAYLOAD:
            return 413, "PayloadTooLarge"
        if not (phone := self._apps.phone_of(headers[":path"].removeprefix("/3/device/"))):
            return 410, "Unregistered"
        data = json.loads(body)
        del data["aps"]
        lifetime_s = int(headers["apns-expiration"]) - int(time.time())
        self._apps.show(phone, "apns", data, lifetime_s=lifetime_s, replaces=replaces)
        return 200, ""
