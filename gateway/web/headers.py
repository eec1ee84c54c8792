"""What a browser is told to allow on a page."""

from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

# Further sources by directive, such as {"frame-src": ["https://js.stripe.com"]}.
Origins = Mapping[str, Sequence[str]]

_POLICY: Origins = {
    "default-src": (),
    "script-src": ("'self'",),
    "style-src": ("'self'",),
    "img-src": ("'self'",),
    "connect-src": ("'self'",),
    "manifest-src": ("'self'",),
    "form-action": ("'self'",),
    "base-uri": (),
    "frame-ancestors": (),
}
_NOTHING = ("'none'",)
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


def needs_https(public_url: str) -> bool:
    url = urlsplit(public_url)
    return url.scheme != "http" or url.hostname not in _LOOPBACK


def security_headers(https: bool, origins: Origins) -> dict[str, str]:
    sources = {
        name: (*_POLICY.get(name, ()), *origins.get(name, ())) for name in {**_POLICY, **origins}
    }
    headers = {
        "Content-Security-Policy": "; ".join(
            " ".join((name, *(allowed or _NOTHING))) for name, allowed in sources.items()
        ),
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
        "X-Frame-Options": "DENY",
        # A payment link's path is all that is needed to open it.
        "Referrer-Policy": "strict-origin",
        "Cross-Origin-Opener-Policy": "same-origin-allow-popups",
        "Permissions-Policy": "camera=(), microphone=(), geolocation=()",
    }
    if https:
        headers["Strict-Transport-Security"] = "max-age=31536000"
    return headers
