"""The addresses of the gateway and its stores, checked without being quoted in an error."""

from typing import Annotated
from urllib.parse import SplitResult, urlsplit

from pydantic import AfterValidator, SecretStr


def _split(url: str, *schemes: str) -> SplitResult:
    if not url.startswith(tuple(f"{scheme}://" for scheme in schemes)):
        raise ValueError(f"must start with {' or '.join(f'{scheme}://' for scheme in schemes)}")
    try:
        parts = urlsplit(url)
        # PostgreSQL takes a list of hosts. Reading a port is what checks it.
        for host in parts.netloc.rpartition("@")[2].split(","):
            _ = urlsplit(f"//{host}").port
    except ValueError:
        raise ValueError("has a bad host or port; percent-encode / ? # @ in a password") from None
    return parts


def _store(*schemes: str) -> AfterValidator:
    def check(url: SecretStr) -> SecretStr:
        _split(stripped := url.get_secret_value().strip(), *schemes)
        return SecretStr(stripped)

    return AfterValidator(check)


def _origin(url: str) -> str:
    parts = _split(url := url.strip().rstrip("/"), "https", "http")
    if not parts.hostname or parts.username or url != f"{parts.scheme}://{parts.netloc}":
        raise ValueError("must be a host with no path, such as https://pay.example.com")
    return url


DatabaseUrl = Annotated[SecretStr, _store("postgresql", "postgres")]
RedisUrl = Annotated[SecretStr, _store("redis", "rediss", "unix")]
PublicUrl = Annotated[str, AfterValidator(_origin)]
