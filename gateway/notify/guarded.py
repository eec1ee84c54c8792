"""Posts to URLs that users chose, without letting them reach inside the operator's network."""

import errno
import socket
from collections.abc import Mapping
from functools import partial

import aiohttp
from aiohttp.abc import AbstractResolver

from payments.destinations import Networks, may_reach


class NotAllowed(Exception):
    """Every address of the URL's host is internal."""


def _open_socket(allowed: Networks, tls: bool, info: aiohttp.AddrInfoType) -> socket.socket:
    """Judges the very address that is about to be dialled, so DNS has no second say."""
    family, kind, protocol, _, address = info
    if not may_reach(str(address[0]), allowed, tls=tls):
        raise OSError(errno.EACCES, "address not allowed")
    return socket.socket(family, kind, protocol)


class GuardedClient:
    def __init__(self, allowed: Networks, resolver: AbstractResolver | None = None) -> None:
        self._sessions = {
            tls: aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(
                    limit=0, resolver=resolver, socket_factory=partial(_open_socket, allowed, tls)
                ),
                cookie_jar=aiohttp.DummyCookieJar(),
                headers={"User-Agent": "Dialpay"},
                auto_decompress=False,
            )
            for tls in (True, False)
        }

    async def post(
        self, url: str, body: bytes, headers: Mapping[str, str]
    ) -> tuple[int, Mapping[str, str]]:
        """The answer's status and headers. Its body is not read, and no redirect is followed."""
        session = self._sessions[url.startswith("https:")]
        try:
            async with session.post(
                url, data=body, headers=headers, allow_redirects=False
            ) as reply:
                return reply.status, reply.headers
        except aiohttp.ClientConnectorError as error:
            if error.errno == errno.EACCES:
                raise NotAllowed from None
            raise

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()
