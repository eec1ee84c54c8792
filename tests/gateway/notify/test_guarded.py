import socket
from ipaddress import ip_network

import pytest
from aiohttp import web
from aiohttp.abc import AbstractResolver

from gateway.notify.guarded import GuardedClient, NotAllowed
from gateway.notify.lanes import retry_after_s

LOOPBACK = [ip_network("127.0.0.1/32")]


class StubResolver(AbstractResolver):
    """Every name leads to the test's own listener."""

    async def resolve(self, host, port=0, family=socket.AF_INET):
        found = {"hostname": host, "host": "127.0.0.1", "port": port}
        return [found | {"family": socket.AF_INET, "proto": 0, "flags": 0}] * 2

    async def close(self):
        pass


@pytest.fixture
async def listener(aiohttp_server):
    calls = []

    async def answer(request):
        calls.append((request.path, request.headers.get("Cookie")))
        headers = {"Location": "/elsewhere", "Set-Cookie": "a=b"}
        return web.Response(status=307, headers=headers)

    app = web.Application()
    app.router.add_post("/{any}", answer)
    return (await aiohttp_server(app, host="127.0.0.1")).port, calls


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("host", ["shop.example", "127.0.0.1"])
async def test_an_internal_address_is_refused_when_it_is_dialled(listener, scheme, host):
    port, calls = listener
    client = GuardedClient([], StubResolver())
    with pytest.raises(NotAllowed):
        await client.post(f"{scheme}://{host}:{port}/hook", b"{}", {})
    await client.close()
    assert calls == []


async def test_an_allowed_network_is_reached_with_no_redirect_or_cookie(listener):
    port, calls = listener
    client = GuardedClient(LOOPBACK, StubResolver())
    for _ in range(2):
        status, _ = await client.post(f"http://shop.example:{port}/hook", b"{}", {})
    await client.close()
    assert (status, calls) == (307, [("/hook", None)] * 2)


@pytest.mark.parametrize(
    ("value", "wait_s"),
    [
        ("120", 120),
        ("9" * 30, 86_400),
        ("Fri, 31 Dec 2100 23:59:59 GMT", 86_400),
        ("Fri, 31 Dec 1999 23:59:59 GMT", 0),
        *((junk, 0) for junk in ("", "-5", "soon", "nan", "31 Dec 2100 23:59:59")),
    ],
)
def test_retry_after(value, wait_s):
    assert retry_after_s({"Retry-After": value}) == wait_s
