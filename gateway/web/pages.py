"""Groups of pages. A group is admitted by one function, so no handler checks a credential."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any, Generic, TypeVar

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from gateway.api.problems import Broken, status_of
from gateway.api.reading import check_url
from gateway.edge.admission import admission_of
from gateway.edge.rates import RateLimit
from gateway.web.assets import Assets
from gateway.web.headers import needs_https
from gateway.web.visit import Caller, Visit, redirect
from payments.core import Core
from payments.errors import Refusal, Unauthenticated
from payments.money import show_amount

PageHandler = TypeVar("PageHandler", bound=Callable[..., Awaitable[web.StreamResponse]])

_SHARED = "gateway.web"
log = structlog.get_logger(__name__)


@dataclass(frozen=True)
class PageRoute:
    method: str
    path: str
    # Takes the visit, then the names in its path.
    handler: Callable[..., Awaitable[web.StreamResponse]]
    takes_upload: bool = False


@dataclass
class Pages(Generic[Caller]):
    """`package` holds the group's `templates` and `static` folders; groups may share one.

    `admit` returns the caller or raises a refusal. With `sign_in_path`, a visitor whom it finds
    unauthenticated is sent there.
    """

    package: str
    admit: Callable[[Visit[Any]], Awaitable[Caller]]
    sign_in_path: str | None = None
    routes: list[PageRoute] = field(default_factory=list)

    def _add(self, method: str, path: str, upload: bool) -> Callable[[PageHandler], PageHandler]:
        def add(handler: PageHandler) -> PageHandler:
            self.routes.append(PageRoute(method, path, handler, upload))
            return handler

        return add

    def get(self, path: str) -> Callable[[PageHandler], PageHandler]:
        return self._add("GET", path, upload=False)

    def post(self, path: str, *, upload: bool = False) -> Callable[[PageHandler], PageHandler]:
        """The form is read and its CSRF token checked before the handler runs."""
        return self._add("POST", path, upload)


async def anyone(visit: Visit[Any]) -> None:
    """Admits every visitor."""


class _Site:
    def __init__(self, app: web.Application, core: Core) -> None:
        settings = core.settings
        self.groups: list[Pages[Any]] = []
        self._app = app
        self._admission = admission_of(app, core)
        self._core = self._admission.core
        self._https = needs_https(settings.public_url)
        self._by_address = RateLimit(settings.limits.calls_per_address_per_s, "address")
        self._shared_urls = self._mount_assets(_SHARED)
        self._templates: dict[str, Environment] = {}

    def _mount_assets(self, package: str) -> dict[str, str]:
        assets = Assets(package)
        self._app.router.add_get(assets.route, assets.serve)
        return assets.urls

    def _open(self, package: str) -> Environment:
        folders = [str(files(name) / "templates") for name in (package, _SHARED)]
        templates = Environment(
            loader=FileSystemLoader(folders),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        templates.globals |= {
            "assets": self._shared_urls | self._mount_assets(package),
            "operator_name": self._core.settings.operator_name,
            "show_amount": show_amount,
        }
        return templates

    def add(self, group: Pages[Any]) -> None:
        self.groups.append(group)
        if group.package not in self._templates:
            self._templates[group.package] = self._open(group.package)
        self._app.add_routes(
            web.route(route.method, route.path, self._handler(group, route))
            for route in group.routes
        )

    async def _answer(
        self, group: Pages[Any], route: PageRoute, visit: Visit[Any]
    ) -> web.StreamResponse:
        check_url(visit.http)
        self._by_address.count(visit.address)
        try:
            visit.caller = await group.admit(visit)
        except Unauthenticated:
            if group.sign_in_path is None:
                raise
            return redirect(group.sign_in_path)
        if route.method == "POST":
            limits = self._core.settings.limits
            await visit.read_form(
                limits.upload_bytes if route.takes_upload else limits.json_body_bytes
            )
            visit.check_csrf()
        with self._admission:
            return await route.handler(visit, **visit.http.match_info)

    def _handler(self, group: Pages[Any], route: PageRoute) -> Handler:
        templates = self._templates[group.package]

        async def handle(request: web.Request) -> web.StreamResponse:
            visit: Visit[Any] = Visit(self._core, request, templates, self._https)
            try:
                response = await self._answer(group, route, visit)
            except Refusal as refusal:
                response = _refuse(visit, refusal)
            except Exception:
                log.exception("page_failed", route=f"{route.method} {route.path}")
                response = _refuse(visit, Broken("internal_error", "Something went wrong here."))
            finally:
                for upload in visit.uploads.values():
                    upload.file.close()
            visit.finish(response)
            return response

        return handle


def _refuse(visit: Visit[Any], refusal: Refusal) -> web.Response:
    status = status_of(refusal)
    return visit.render("refusal.html", status, refusal=refusal, not_found=status == 404)


_SITE = web.AppKey("site", _Site)


def mount(app: web.Application, core: Core, *groups: Pages[Any]) -> None:
    if _SITE not in app:
        app[_SITE] = _Site(app, core)
    for group in groups:
        app[_SITE].add(group)


def mounted(app: web.Application) -> list[Pages[Any]]:
    return app[_SITE].groups
