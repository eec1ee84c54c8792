"""The reference page. It needs no script, and nothing from another host."""

from aiohttp import web

from gateway.api.openapi import describe_api
from gateway.web.pages import Pages, anyone
from gateway.web.reference.outline import fields_of, outline
from gateway.web.visit import Visit


def reference_pages() -> Pages[None]:
    pages = Pages("gateway.web.reference", anyone)
    # It is long, open to anyone and the same for all, so it is rendered once.
    rendered: bytes | None = None

    @pages.get("/docs")
    async def reference(visit: Visit[None]) -> web.Response:
        nonlocal rendered
        if rendered is None:
            document = describe_api(visit.core.settings.public_url)
            page = visit.templates.get_template("reference.html")
            rendered = page.render(
                document=document, realms=outline(document), fields_of=fields_of
            ).encode()
        return web.Response(body=rendered, content_type="text/html", charset="utf-8")

    return pages
