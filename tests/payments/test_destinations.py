"""These only classify text. Nothing here opens a connection."""

from ipaddress import ip_network

import pytest

from payments.destinations import check_url, may_reach
from payments.errors import Invalid

INTERNAL = (
    "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.1 100.64.0.1 224.0.0.1 ::1 ::"
    " fe80::1 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::"
)


@pytest.mark.parametrize("address", INTERNAL.split())
def test_internal_addresses_are_refused(address):
    assert not may_reach(address, [], tls=True)


@pytest.mark.parametrize("address", ["41.90.0.1", "2c0f:fe38::1", "64:ff9b::41.90.0.1"])
def test_public_addresses_need_tls(address):
    assert may_reach(address, [], tls=True)
    assert not may_reach(address, [ip_network("10.0.0.0/8")], tls=False)


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("http://shop.example/", "invalid_url"),
        ("shop.example/hooks", "invalid_url"),
        ("https://", "invalid_url"),
        ("https://shop.example:99999/", "invalid_url"),
        ("https://my shop.example/", "invalid_url"),
        ("https://user:secret@shop.example/", "invalid_url"),
        ("https://shop.example/" + "é" * 400, "invalid_url"),
        ("https://[::1]/", "address_not_allowed"),
    ],
)
def test_a_url_that_cannot_work_is_refused_by_name(url, code):
    with pytest.raises(Invalid) as refusal:
        check_url(url, [])
    assert refusal.value.code == code


def test_a_pasted_url_is_tidied():
    assert check_url(" HTTPS://Shop.Example/a b?k=1#top\n", []) == "https://shop.example/a%20b?k=1"
