"""Where a URL that a user gave us may lead: the public internet, and what the operator allows."""

import re
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

from yarl import URL

from payments.errors import Invalid

Networks = Sequence[IPv4Network | IPv6Network]

LONGEST_URL = 2_000
_HOST = re.compile(r"[a-z0-9_.:-]+")
_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")


def may_reach(address: str, allowed: Networks, *, tls: bool) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address) and (ip.ipv4_mapped or ip in _NAT64):
        ip = IPv4Address(ip.packed[-4:])
    if any(ip in network for network in allowed):
        return True
    if isinstance(ip, IPv6Address) and (ip not in _GLOBAL_UNICAST or ip.sixtofour or ip.teredo):
        return False
    return tls and ip.is_global and not ip.is_multicast


def check_url(text: str, allowed: Networks) -> str:
    """Refuses early what can never work. A name is judged at each connection, by its address."""
    text = text.strip()
    try:
        url = URL(text)
        host, text = url.raw_host or "", str(url.with_fragment(None))
    except ValueError:
        raise Invalid("invalid_url", "The URL cannot be read.") from None
    if not _HOST.fullmatch(host) or url.scheme not in (
        ("https", "http") if allowed else ("https",)
    ):
        raise Invalid("invalid_url", "The URL must start with https:// and name a host.")
    if len(text) > LONGEST_URL:
        raise Invalid("invalid_url", f"The URL is over {LONGEST_URL} characters.")
    if url.user or url.password:
        raise Invalid("invalid_url", "The URL may not hold a user name or password.")
    try:
        reachable = may_reach(host, allowed, tls=url.scheme == "https")
    except ValueError:
        return text
    if not reachable:
        raise Invalid("address_not_allowed", "The URL must lead to a public address, over HTTPS.")
    return text
