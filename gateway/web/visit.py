"""One browser request: its caller, form and cookies, and the page that answers it."""

import hmac
import secrets
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from aiohttp import web
from aiohttp.http import HttpProcessingError
from jinja2 import Environment
from multidict import MultiDict

from gateway.api.problems import Malformed, TooLarge
from gateway.edge.addresses import client_address, subscriber_of
from gateway.web.headers import Origins, security_headers
from menus.language import LANGUAGES
from payments.core import Core
from payments.errors import Forbidden, Invalid

Caller = TypeVar("Caller")

_CSRF = "csrf"
_LANGUAGE = "language"
_LANGUAGE_KEPT_S = 365 * 86_400


@dataclass
class Visit(Generic[Caller]):
    core: Core
    http: web.Request
    templates: Environment
    https: bool
    caller: Caller = field(init=False)
    form: MultiDict[str] = field(default_factory=MultiDict)
    uploads: dict[str, web.FileField] = field(default_factory=dict)
    # A handler adds the outside origins that its page needs.
    origins: Origins = field(default_factory=dict)
    _new_cookies: dict[str, tuple[str, int | None]] = field(default_factory=dict)

    @property
    def address(self) -> str:
        return subscriber_of(client_address(self.http, self.core.settings.http.trusted_proxies))

    def _cookie_name(self, name: str) -> str:
        # The prefix stops a neighbouring subdomain from planting the cookie.
        return f"__Host-dp_{name}" if self.https else f"dp_{name}"

    def cookie(self, name: str) -> str:
        """Empty if there is none."""
        if name in self._new_cookies:
            return self._new_cookies[name][0]
        value = self.http.cookies.get(self._cookie_name(name), "")
        return value if value.isascii() and value.isprintable() else ""

    def set_cookie(self, name: str, value: str, lifetime_s: int | None = None) -> None:
        """Without a lifetime it lasts until the browser closes."""
        self._new_cookies[name] = (value, lifetime_s)

    def forget_cookie(self, name: str) -> None:
        self.set_cookie(name, "", 0)

    def language(self) -> str:
        """The one last chosen with `?language=`, or else the browser's, or else the operator's."""
        if (chosen := self.http.query.get(_LANGUAGE, "")) in LANGUAGES:
            self.set_cookie(_LANGUAGE, chosen, _LANGUAGE_KEPT_S)
        # Browsers list their languages best first.
        accepted = self.http.headers.get("Accept-Language", "").lower().split(",")
        wanted = [self.cookie(_LANGUAGE), *(tag.strip()[:2] for tag in accepted)]
        default = self.core.settings.menus.default_language
        return next((code for code in wanted if code in LANGUAGES), default)

    def csrf_token(self) -> str:
        if not self.cookie(_CSRF):
            self.set_cookie(_CSRF, secrets.token_urlsafe(24))
        return self.cookie(_CSRF)

    def check_csrf(self) -> None:
        """The token covers the old browsers that do not say where a request came from."""
        expected = self.cookie(_CSRF)
        given = self.http.headers.get("X-CSRF-Token") or self.form.get(_CSRF, "")
        ours = self.http.headers.get("Sec-Fetch-Site", "same-origin") in ("same-origin", "none")
        if not (ours and expected and given.isascii() and hmac.compare_digest(expected, given)):
            raise Forbidden(
                "form_expired",
                "This form has expired, or cookies are off. Go back, reload it and try again.",
            )

    async def read_form(self, most_bytes: int) -> None:
        too_large = TooLarge("body_too_large", f"The form is over the limit of {most_bytes} bytes.")
        if (self.http.content_length or 0) > most_bytes:
            raise too_large
        try:
            fields = await self.http.clone(client_max_size=most_bytes).post()
        except web.HTTPRequestEntityTooLarge:
            raise too_large from None
        except (
            ValueError,
            LookupError,
            RuntimeError,
            ConnectionError,
            HttpProcessingError,
            web.HTTPUnsupportedMediaType,
            web.RequestPayloadError,
        ):
            raise Malformed("unreadable_body", "The form was cut short or badly encoded.") from None
        for name, value in fields.items():
            if isinstance(value, web.FileField):
                self.uploads[name] = value
            elif isinstance(value, str):
                if "\0" in value:
                    raise Invalid("nul_byte", "The form holds a NUL byte.")
                self.form.add(name, value)

    def render(self, template: str, /, status: int = 200, **values: Any) -> web.Response:
        page = self.templates.get_template(template).render(values, visit=self)
        return web.Response(
            body=page.encode(errors="replace"),
            status=status,
            content_type="text/html",
            charset="utf-8",
        )

    def finish(self, response: web.StreamResponse) -> None:
        """A handler that streams its answer calls this itself, before it starts."""
        for name, value in security_headers(self.https, self.origins).items():
            response.headers.setdefault(name, value)
        for name, (value, lifetime_s) in self._new_cookies.items():
            response.set_cookie(
                self._cookie_name(name),
                value,
                max_age=lifetime_s,
                httponly=True,
                samesite="Lax",
                secure=self.https,
            )


def redirect(path: str) -> web.Response:
    """After a form, so that a refresh does not send it again."""
    return web.Response(status=303, headers={"Location": path})
