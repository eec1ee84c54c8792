"""Who is calling, seen through the proxies that the operator trusts."""

from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from aiohttp import web

Networks = Sequence[IPv4Network | IPv6Network]


def within(address: str, networks: Networks) -> bool:
    try:
        parsed = ip_address(address)
    except ValueError:
        return False
    if isinstance(parsed, IPv6Address) and parsed.ipv4_mapped:
        parsed = parsed.ipv4_mapped
    return any(parsed in network for network in networks)


def client_address(request: web.BaseRequest, trusted_proxies: Networks) -> str:
    """The nearest address that is not a trusted proxy's. Anything beyond it could be made up."""
    address = request.remote or ""
    if trusted_proxies:
        forwarded = ",".join(request.headers.getall("X-Forwarded-For", ())).split(",")
        while forwarded and forwarded[-1].strip() and within(address, trusted_proxies):
            address = forwarded.pop().strip()
    return address


def subscriber_of(address: str) -> str:
    """What per-address limits count by. One IPv6 subscriber holds a whole /64."""
    if ":" not in address or "." in address:
        return address
    try:
        return str(ip_network(f"{address}/64", strict=False))
    except ValueError:
        return "unknown"
