from ipaddress import ip_network
from unittest.mock import Mock

import pytest
from aiohttp.test_utils import make_mocked_request

from gateway.edge.addresses import client_address, subscriber_of


@pytest.mark.parametrize(
    ("peer", "forwarded", "client"),
    [
        ("198.51.100.7", "192.0.2.1", "198.51.100.7"),
        ("10.0.0.1", "192.0.2.1, 198.51.100.7", "198.51.100.7"),
        ("10.0.0.1", "192.0.2.1, 198.51.100.7, 10.0.0.2", "198.51.100.7"),
        ("10.0.0.1", "", "10.0.0.1"),
    ],
)
def test_only_trusted_proxies_are_believed(peer, forwarded, client):
    transport = Mock(get_extra_info={"peername": (peer, 1)}.get)
    request = make_mocked_request("GET", "/", {"X-Forwarded-For": forwarded}, transport=transport)
    assert client_address(request, [ip_network("10.0.0.0/8")]) == client


def test_an_ipv6_subscriber_is_one_caller():
    assert subscriber_of("2001:db8::1") == subscriber_of("2001:db8::2:1")
    assert subscriber_of("2001:db8::1") != subscriber_of("2001:db8:0:1::1")


async def test_metrics_are_private_by_default(start):
    stack = await start(works=False, http={"public_metrics": False, "metrics_token": "sesame"})
    assert (await stack.api.get("/metrics")).status == 401
    assert (await stack.client("sesame").get("/metrics")).status == 200


async def test_readiness_follows_the_stores_and_liveness_does_not(start):
    stack = await start(works=False, audited=False, database_url="postgresql://@/x?host=/missing")
    ready = await stack.api.get("/readyz")
    assert (ready.status, ready.json) == (503, {"postgresql": False, "redis": True})
    assert (await stack.api.get("/healthz")).status == 200
    refused = await stack.client("dp_merchant.x").get("/v1/balance")
    assert (refused.status, refused["category"]) == (503, "retryable")
